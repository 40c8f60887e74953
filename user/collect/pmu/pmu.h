/* A performance monitoring unit, as sysfs describes it. Nothing here opens an event. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#include "base/cpulist.h"

#define PMU_SYSFS "/sys/bus/event_source/devices"

struct pmu {
	const char *root, *name; /* borrowed */
	uint32_t type;
	bool some_cpus; /* it belongs to one kind of core of a hybrid CPU: those in `cpus` */
	struct cpulist cpus;
};

/* False if the folder `root` has no such PMU. */
bool pmu_find(struct pmu *pmu, const char *root, const char *name);

/* The most kinds of core in one CPU. */
#define MAX_CORE_PMUS 3

/* Finds the PMU of each kind of core that has a CPU online, and returns how many there are. */
size_t pmu_find_cores(struct pmu cores[MAX_CORE_PMUS], const char *root);

/* Sets the type and config of one of the PMU's named events. False if it has no such event. */
bool pmu_set_event(const struct pmu *pmu, const char *event, struct perf_event_attr *attr);

/* Replaces a field of the config. False if there is no such field, or the value does not fit. */
bool pmu_set_field(const struct pmu *pmu, const char *field, uint64_t value,
		   struct perf_event_attr *attr);

/* A number in the PMU's caps/ folder; 0 if it is not there. */
unsigned long pmu_capability(const struct pmu *pmu, const char *name);
