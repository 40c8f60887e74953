/*
 * Times the BPF code of the hardware engines on a host with no PMU, and prints one row for each
 * figure: work, result, target, met. Needs root and Linux 6.8, which skips functions that never
 * run.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <sched.h>
#include <string.h>

#include "base/alloc.h"

#include "bpf_time.skel.h"

#define ROUNDS 10000
#define BATCHES 101
#define ROWS 65536
#define PATH_ROWS 8192

static void size_maps(struct bpf_time *bpf, int cpus)
{
	bpf_map__set_max_entries(bpf->maps.cpu_counters, cpus * GENERATIONS);
	bpf_map__set_max_entries(bpf->maps.cpu_states, cpus);
	bpf_map__set_max_entries(bpf->maps.slots, ROWS);
	bpf_map__set_max_entries(bpf->maps.tags, ROWS);
	bpf_map__set_max_entries(bpf->maps.accesses_0, ROWS);
	bpf_map__set_max_entries(bpf->maps.runner_rows, PATH_ROWS);
	bpf_map__set_max_entries(bpf->maps.pair_rows, ROWS);
	bpf_map__set_max_entries(bpf->maps.path_rows, PATH_ROWS);
}

static struct bpf_time *load(const char *name, bool paths)
{
	struct bpf_time *bpf = bpf_time__open();
	struct bpf_program *program;

	if (!bpf)
		err(1, "cannot open the BPF object");
	bpf->rodata->settings = (struct settings){
		.page_size = getpagesize(),
		.period_ns = 250000,
		.slot_mask = ROWS - 1,
		.tag_mask = ROWS - 1,
		.rows_per_cpu = ROWS,
	};
	bpf->rodata->branch_settings = (struct branch_settings){
		.runners = PATH_ROWS,
		.pairs = ROWS,
		.paths = paths ? PATH_ROWS : 0,
	};
	size_maps(bpf, libbpf_num_possible_cpus());
	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, !strcmp(bpf_program__name(program), name));
	if (bpf_time__load(bpf))
		err(1, "cannot load the BPF programs");
	bpf->bss->rounds = ROUNDS;
	/* Pacing is on, as in a real run, but must drop nothing. */
	bpf->bss->pace_budget_ns = UINT32_MAX;
	return bpf;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A figure for samples that were dropped, or never counted, would flatter us. */
static void check_counted(struct bpf_time *bpf, enum fate fate)
{
	uint32_t index = sched_getcpu() * GENERATIONS;
	struct counters counters;

	if (bpf_map_lookup_elem(bpf_map__fd(bpf->maps.cpu_counters), &index, &counters) ||
	    counters.fates[fate] != ROUNDS * BATCHES || counters.unplaced || counters.bad_stacks)
		errx(1, "not every sample was counted");
}

static void measure(const char *work, bool branches, bool paths, int target_ns)
{
	struct bpf_time *bpf = load(branches ? "time_branches" : "time_memory", paths);
	int program = bpf_program__fd(branches ? bpf->progs.time_branches : bpf->progs.time_memory);
	uint64_t times[BATCHES];

	for (int i = 0; i < BATCHES; i++) {
		LIBBPF_OPTS(bpf_test_run_opts, run);

		if (bpf_prog_test_run_opts(program, &run))
			err(1, "cannot run the BPF program");
		times[i] = bpf->bss->elapsed_ns / ROUNDS;
	}
	check_counted(bpf, branches ? FATE_CODE : FATE_SHARED);
	qsort(times, BATCHES, sizeof(*times), compare_times);

	int median = times[BATCHES / 2];

	printf("| %s | %d ns | %d ns | %s |\n", work, median, target_ns,
	       median <= target_ns ? "yes" : "no");
	bpf_time__destroy(bpf);
}

int main(void)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		err(1, "cannot stay on one CPU");
	measure("BPF time per memory sample", false, false, 400);
	measure("BPF time per 32-entry branch stack", true, false, 2000);
	measure("BPF time per 32-entry branch stack, with its path", true, true, 2000);
	return 0;
}
