#include "collect/meter.h"

#include "collect/budget.h"

void meter_init(struct meter *meter, const struct loader *loader, bool measure_cost)
{
	*meter = (struct meter){
		.interrupt_ns = measure_cost ? measure_interrupt_ns() : 0,
		.cpu_cost = xcalloc(loader->cpu_count, sizeof(*meter->cpu_cost)),
	};
	meter->own_ns = own_cpu_ns();
}

void meter_deinit(struct meter *meter)
{
	free(take(meter->cpu_cost));
}

uint64_t counted_samples(const struct counters *counters)
{
	uint64_t samples = 0;

	for (int fate = 0; fate < FATE_COUNT; fate++)
		samples += counters->fates[fate];
	return samples;
}

static uint64_t cost_of(const struct meter *meter, const struct counters *counters)
{
	return counted_samples(counters) * meter->interrupt_ns + counters->busy_ns;
}

double meter_read(struct meter *meter, const struct loader *loader, unsigned int cpu_count)
{
	uint64_t own = own_cpu_ns() - meter->own_ns, worst = 0;

	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++) {
		uint64_t added = -meter->cpu_cost[cpu];

		for (unsigned int generation = 0; generation < GENERATIONS; generation++)
			added += cost_of(meter, loader_counters(loader, cpu, generation));
		meter->cpu_cost[cpu] += added;
		meter->cost_ns += added;
		worst = MAX(worst, added);
	}
	meter->own_ns += own;
	meter->cost_ns += own;
	return worst + (double)own / cpu_count;
}

void meter_retire(struct meter *meter, const struct loader *loader, unsigned int generation)
{
	/* This may wrap, by what has not been read yet; the next reading then includes that. */
	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++)
		meter->cpu_cost[cpu] -= cost_of(meter, loader_counters(loader, cpu, generation));
}
