/* A simulated PMU: models.c decides which events open, and sampling.c delivers their samples. */
#pragma once

#include <linux/version.h>

#include "script.h"

/* Before this, a task had one hardware context, and IBS was not part of it. */
#define ONE_HARDWARE_CONTEXT (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0))

struct sim_pmu {
	struct pmu pmu;
	const char *name;
	int only_cpu;	   /* on a hybrid; else -1 */
	u64 loads, stores; /* configs; 0 if it has none */
	bool needs_aux, is_ibs, is_brs;
	bool stores_as_loads; /* its driver has one table of sources, in which all are loads */
};

/* The sources that an event samples, as a mask of enum sim_source. */
#define sim_sources(event) ((event)->hw.config)

static inline struct sim_pmu *sim_pmu_of(struct pmu *pmu)
{
	return container_of(pmu, struct sim_pmu, pmu);
}

/* Fills in the operations that schedule events. */
void sim_adopt(struct pmu *pmu);

int sim_sampling_init(void);
void sim_sampling_exit(void);
