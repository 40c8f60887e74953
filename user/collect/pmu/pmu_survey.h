/* Whether this host's PMU can really do a job, and if not, why. Nothing here prints. */
#pragma once

#include "collect/pmu/pmu_plan.h"

struct survey {
	struct pmu_plan plan; /* ready to open, if `problem` is empty */
	char problem[128];    /* "this VM has no memory sampling" */
	const char *remedy;   /* a sentence */
	bool bad_option;      /* the hardware would do, but not with these options */
	int error;	      /* the errno, if the kernel refused an event */
};

/* Each plans from sysfs, and tries the plan on the calling thread. False if there is a problem. */
bool survey_memory(struct survey *survey, const struct collect_options *options);
bool survey_branches(struct survey *survey, const struct collect_options *options);

/* The mean time in a PMU interrupt above which the kernel lowers its rate limit; 0 if none. */
uint64_t interrupt_allowance_ns(void);
