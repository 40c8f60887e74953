/* Which hardware events to open for memory samples and for branch records, with what attributes. */
#pragma once

#include "collect/collector.h"
#include "collect/pmu.h"

#define PMU_DEFAULT_FREQUENCY 4000
#define PMU_DEFAULT_LOAD_LATENCY 30

struct pmu_event {
	char name[64]; /* as perf would spell it */
	struct perf_event_attr attr;
	bool has_leader; /* it opens only in the group of `leader`, which takes no samples */
	struct perf_event_attr leader;
	bool some_cpus; /* it opens only on `cpus` */
	struct cpulist cpus;
};

struct pmu_plan {
	const char *engine; /* "pebs", "ibs" or "lbr" */
	struct pmu_event events[2 * MAX_CORE_PMUS];
	size_t count;
	unsigned int depth; /* of the events' branch stacks; 0 if they carry none */
};

enum pmu_plan_result {
	PLAN_READY,
	PLAN_NO_PMU,
	PLAN_NO_FEATURE,  /* there is a PMU, but it cannot do this */
	PLAN_BAD_LATENCY, /* the PMU cannot take this -l */
	PLAN_BAD_FILTER,  /* nor this -j */
};

/*
 * Each plans from the sysfs folder `root`, and reports nothing. The events start disabled.
 * Memory samples carry branch stacks if the options ask for paths and the hardware has both.
 */
enum pmu_plan_result pmu_plan_memory(struct pmu_plan *plan, const char *root,
				     const struct collect_options *options);
enum pmu_plan_result pmu_plan_branches(struct pmu_plan *plan, const char *root,
				       const struct collect_options *options);
