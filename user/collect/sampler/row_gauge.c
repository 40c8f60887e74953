#include "collect/sampler/row_gauge.h"

#include "base/clock.h"

#define SHORTEST_WATCH_NS (5 * NS_PER_MS)
#define WATCHES_PER_MAP 8

/* If every sample adds one. */
static double rows_per_ns(const struct plan *plan)
{
	return (double)MAX(plan->rate, 1) * plan->cpu_count / NS_PER_S;
}

uint64_t rows_watch_ns(const struct plan *plan, uint64_t longest_ns)
{
	double time = plan->map_entries / rows_per_ns(plan) / WATCHES_PER_MAP;

	return MIN(MAX(time, SHORTEST_WATCH_NS), longest_ns);
}

static __u64 *rows_of(const struct loader *loader, unsigned int cpu)
{
	return &loader_counters(loader, cpu, loader->bpf->bss->generation)->rows;
}

static uint64_t rows_in_use(const struct row_gauge *gauge, const struct loader *loader)
{
	uint64_t rows = gauge->forgiven;

	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++)
		rows += __atomic_load_n(rows_of(loader, cpu), __ATOMIC_RELAXED);
	return rows;
}

bool rows_run_short(const struct row_gauge *gauge, const struct loader *loader,
		    const struct plan *plan, uint64_t wait_ns)
{
	uint64_t coming = rows_per_ns(plan) * wait_ns;

	return rows_in_use(gauge, loader) + MIN(coming, plan->map_entries / WATCHES_PER_MAP) >
	       plan->map_entries / 2;
}

void rows_share(struct row_gauge *gauge, struct loader *loader, const struct plan *plan)
{
	uint64_t mean = rows_in_use(gauge, loader) / plan->cpu_count;

	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++) {
		uint64_t count = __atomic_load_n(rows_of(loader, cpu), __ATOMIC_RELAXED);

		if (count <= mean)
			continue;
		__atomic_fetch_sub(rows_of(loader, cpu), count - mean, __ATOMIC_RELAXED);
		gauge->forgiven += count - mean;
	}
}
