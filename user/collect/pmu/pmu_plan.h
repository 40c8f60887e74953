/* Which hardware events to open for memory samples and for branch records, with what attributes. */
#pragma once

#include "collect/pmu/pmu.h"
#include "collect/target/events.h"

#define PMU_DEFAULT_FREQUENCY 4000
#define PMU_DEFAULT_LOAD_LATENCY 30

struct pmu_plan {
	const char *engine;			     /* "pebs", "ibs" or "lbr" */
	struct event_spec events[2 * MAX_CORE_PMUS]; /* as yet without programs */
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

/* What -g needs of an event whose IP comes from the hardware. Set its precision first. */
void pmu_allow_callers(struct perf_event_attr *attr);
