/* The maps of hosts larger than any at hand: their memory, and whether they are emptied in time. */
#include "unit.h"

#include "base/clock.h"
#include "collect/engines/engines.h"
#include "collect/sampler/map_sizes.h"
#include "collect/sampler/row_gauge.h"

#define BRANCH_HISTORY (CONTENT_BRANCHES | CONTENT_PATHS | CONTENT_CALLERS)
#define TICK_NS (50 * NS_PER_MS)

/* Its maps are sized but not created, so its counters are plain memory. */
struct host {
	struct loader loader;
	struct plan plan;
};

static void host_init(struct host *host, unsigned int cpus, unsigned int contents,
		      unsigned int map_entries)
{
	const struct collect_options options = {
		.engine = ENGINE_TIMER,
		.contents = contents & (CONTENT_CACHELINES | CONTENT_HITS),
		.frequency = 999,
		.map_entries = map_entries,
	};
	size_t size = sizeof(struct counters) * cpus * GENERATIONS;

	assert_int_equal(loader_init(&host->loader), 0);
	assert_int_equal(plan_init(&host->plan, &options, cpus, host->loader.bpf), 0);
	host->plan.contents = contents;
	host->loader.cpu_count = cpus;
	host->loader.preallocates = true;
	host->loader.counters = memset(aligned_alloc(MAX_LINE_SIZE, size), 0, size);
	loader_configure(&host->loader, &host->plan, &(struct target){ .scope = SCOPE_CPUS },
			 &options);
}

static void host_deinit(struct host *host)
{
	free(take(host->loader.counters));
	plan_deinit(&host->plan);
	loader_deinit(&host->loader);
}

static uint64_t bytes_for(unsigned int cpus, unsigned int contents)
{
	struct host host cleanup(host_deinit);

	host_init(&host, cpus, contents, 0);
	return map_bytes(host.loader.bpf, cpus);
}

static unsigned int rows_for(unsigned int cpus, unsigned int map_entries)
{
	struct host host cleanup(host_deinit);

	host_init(&host, cpus, CONTENT_CACHELINES, map_entries);
	return bpf_map__max_entries(host.loader.bpf->maps.accesses_0);
}

static void memory_is_bounded(void **state)
{
	assert_in_range(bytes_for(2, CONTENT_CACHELINES), 1, 16000000);
	for (unsigned int cpus = 64; cpus <= 256; cpus += 64) {
		assert_in_range(bytes_for(cpus, CONTENT_CACHELINES), 1, 64000000);
		assert_in_range(bytes_for(cpus, BRANCH_HISTORY), 1, 128000000);
		assert_in_range(bytes_for(cpus, CONTENT_CACHELINES | CONTENT_HITS | BRANCH_HISTORY),
				1, 128000000);
	}
}

static void only_large_hosts_get_fewer_rows(void **state)
{
	assert_int_equal(rows_for(2, 0), 4096 + 2 * 512);
	assert_int_equal(rows_for(64, 0), 4096 + 64 * 512);
	assert_in_range(rows_for(1024, 0), 1024 * 128, 1024 * 512);
	assert_int_equal(rows_for(256, 1000000), 1000000);
}

/* Gives the rows that `busy` CPUs add in that time. */
static uint64_t add_rows(struct host *host, unsigned int busy, unsigned int per_sample, uint64_t ns)
{
	uint64_t each = per_sample * host->plan.rate * ns / NS_PER_S;

	for (unsigned int cpu = 0; cpu < busy; cpu++)
		loader_counters(&host->loader, cpu, 0)->rows += each;
	return each * busy;
}

/* The rows in the maps when the gauge first asks for a drain. */
static uint64_t rows_at_switch(struct host *host, unsigned int busy, unsigned int per_sample)
{
	uint64_t wait = rows_watch_ns(&host->plan, TICK_NS), rows = 0;
	struct row_gauge gauge = {};

	memset(host->loader.counters, 0,
	       sizeof(struct counters) * host->loader.cpu_count * GENERATIONS);
	do {
		rows_share(&gauge, &host->loader, &host->plan);
		rows += add_rows(host, busy, per_sample, wait);
	} while (!rows_run_short(&gauge, &host->loader, &host->plan, wait));
	return rows;
}

static void maps_are_switched_in_time(void **state)
{
	struct host host cleanup(host_deinit);

	host_init(&host, 256, CONTENT_CACHELINES, 0);

	unsigned int rows = host.plan.map_entries;

	for (unsigned int busy = 1; busy <= 256; busy *= 4) {
		/* Past half, rows would no longer name their threads. */
		assert_in_range(rows_at_switch(&host, busy, 1), rows / 3, rows / 2);
		assert_in_range(rows_at_switch(&host, busy, 4), rows / 3, rows - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(memory_is_bounded),
		cmocka_unit_test(only_large_hosts_get_fewer_rows),
		cmocka_unit_test(maps_are_switched_in_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
