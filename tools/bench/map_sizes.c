/*
 * The memory that the loader would set aside for the maps on larger hosts, on a kernel that has
 * them all preallocated. As root it also creates them, and prints what the kernel says that they
 * take.
 */
#include <bpf/bpf.h>
#include <string.h>

#include "base/file.h"
#include "collect/engines/engines.h"
#include "collect/host/topology.h"
#include "collect/sampler/loader.h"
#include "collect/sampler/map_sizes.h"

#define BRANCH_HISTORY (CONTENT_BRANCHES | CONTENT_PATHS | CONTENT_CALLERS)

static const struct run {
	const char *options;
	unsigned int cpu_count, contents;
	unsigned int target_mb;
} runs[] = {
	{ "", 2, CONTENT_CACHELINES, 16 },
	{ "", 64, CONTENT_CACHELINES, 64 },
	{ "", 256, CONTENT_CACHELINES, 64 },
	{ ", `--branch-history` with PEBS and the timer", 256,
	  CONTENT_CACHELINES | CONTENT_MEM_CLASSES | BRANCH_HISTORY, 128 },
	{ ", `branches --branch-history`", 256, BRANCH_HISTORY, 128 },
};

/* This host may have no PMU, so the hardware's part of the plan is filled in without asking it. */
static int configure(struct loader *loader, const struct run *run, bool preallocates)
{
	const struct collect_options options = { .engine = ENGINE_TIMER,
						 .contents = run->contents & CONTENT_CACHELINES };
	struct plan plan cleanup(plan_deinit) = {};

	if (loader_init(loader) || plan_init(&plan, &options, run->cpu_count, loader->bpf))
		return -1;
	plan.contents = run->contents;
	if (run->contents & CONTENT_MEM_CLASSES)
		plan.map_entries *= HARDWARE_ROWS_FACTOR;
	loader->cpu_count = run->cpu_count;
	loader->preallocates = preallocates;
	loader_configure(loader, &plan, &(struct target){ .scope = SCOPE_CPUS }, &options);
	return 0;
}

/* Before Linux 6.4, that figure is only the keys and values. */
static double kernels_bytes(const struct sampler *bpf)
{
	const struct bpf_map *map;
	double total = 0;

	bpf_object__for_each_map(map, bpf->obj) {
		autofree char *info = file_text("/proc/self/fdinfo/%d", bpf_map__fd(map));
		const char *line = info ? strstr(info, "memlock:") : NULL;

		total += line ? strtod(strchr(line, ':') + 1, NULL) : 0;
	}
	return total;
}

static int print_row(const struct run *run)
{
	struct loader whole cleanup(loader_deinit) = {}, growing cleanup(loader_deinit) = {};
	struct bpf_program *program;

	if (configure(&whole, run, true) || configure(&growing, run, false))
		return -1;

	double computed = map_bytes(whole.bpf, run->cpu_count), total = computed;

	printf("| Maps for %u CPUs%s | %.1f MB, or %.1f MB at the start from Linux 6.1",
	       run->cpu_count, run->options, computed / 1e6,
	       map_bytes(growing.bpf, run->cpu_count) / 1e6);
	bpf_object__for_each_program(program, whole.bpf->obj)
		bpf_program__set_autoload(program, false);
	if (!sampler__load(whole.bpf)) {
		/* The kernel makes its copies for the CPUs that it has; the others' are computed.
		 */
		double absent = computed - map_bytes(whole.bpf, possible_cpus());

		total = MAX(computed, kernels_bytes(whole.bpf) + absent);
		printf("; by the kernel's count %.1f MB",
		       (kernels_bytes(whole.bpf) + absent) / 1e6);
	}
	printf(" | %u MB | %s |\n", run->target_mb, total <= run->target_mb * 1e6 ? "yes" : "no");
	return 0;
}

int main(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		if (print_row(&runs[i]))
			return 1;
	return 0;
}
