#include "collect/meter.h"

#include "base/clock.h"
#include "symbols/sandbox/query.h"
#include "symbols/worker.h"

static uint64_t own_cpu_ns(void)
{
	struct rusage ended;

	getrusage(RUSAGE_CHILDREN, &ended);
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + query_workers_cpu_ns() + workers_cpu_ns() +
	       usage_ns(&ended);
}

int meter_init(struct meter *meter, const struct loader *loader, bool measure_cost)
{
	*meter = (struct meter){ .cpu_cost = xcalloc(loader->cpu_count, sizeof(*meter->cpu_cost)) };
	return measure_cost ? prices_measure(&meter->prices) : 0;
}

void meter_start(struct meter *meter)
{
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
	return counted_samples(counters) * (uint64_t)meter->prices.interrupt_ns + counters->busy_ns;
}

/* How far a total has grown since `last`, which follows it. */
static uint64_t growth(uint64_t *last, uint64_t total)
{
	uint64_t before = take_or(*last, total);

	return total - MIN(total, before);
}

struct meter_reading meter_read(struct meter *meter, const struct loader *loader,
				const struct plan *plan, const struct events *events,
				uint64_t elapsed_ns)
{
	uint64_t own = growth(&meter->own_ns, own_cpu_ns() - events->target->child.reaped_ns);
	uint64_t switches = growth(&meter->switches, events_switches(events));
	uint64_t worst = 0, samples = -meter->samples;

	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++) {
		uint64_t added = -meter->cpu_cost[cpu];

		for (unsigned int generation = 0; generation < GENERATIONS; generation++) {
			added += cost_of(meter, loader_counters(loader, cpu, generation));
			samples += counted_samples(loader_counters(loader, cpu, generation));
		}
		meter->cpu_cost[cpu] += added;
		meter->cost_ns += added;
		worst = MAX(worst, added);
	}
	meter->samples += samples;

	/*
	 * Two threads that wait for each other feel the switches of both. So the switches are
	 * shared out among pairs of busy CPUs.
	 */
	if (events->enabled && elapsed_ns)
		meter->busy_cpus = (double)samples * NS_PER_S / plan->rate / elapsed_ns;

	const struct prices *prices = &meter->prices;
	double price = events->enabled ? prices->sampling_switch_ns : prices->resting_switch_ns;
	double each = switches / MAX(MIN(meter->busy_cpus, plan->cpu_count) / 2, 1);

	meter->cost_ns += own + switches * price;
	return (struct meter_reading){
		.sampling = worst + each * price,
		.own = (double)own / plan->cpu_count,
		.resting = each * prices->resting_switch_ns,
	};
}

void meter_retire(struct meter *meter, const struct loader *loader, unsigned int generation)
{
	/* This may wrap, by what has not been read yet; the next reading then includes that. */
	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++) {
		const struct counters *counters = loader_counters(loader, cpu, generation);

		meter->cpu_cost[cpu] -= cost_of(meter, counters);
		meter->samples -= counted_samples(counters);
	}
}
