/*
 * An event that opens may still be useless: a VM's PEBS gives no addresses, and another user may
 * hold the counter. So a plan is first tried on the calling thread, which disturbs nobody else.
 */
#pragma once

#include "collect/pmu/pmu_plan.h"

/* Worst first. */
enum trial_outcome {
	TRIAL_REFUSED,
	TRIAL_UNSCHEDULED,
	TRIAL_NO_SAMPLES,
	TRIAL_EMPTY_SAMPLES, /* they had no address, or no branches */
	TRIAL_PASSED,
};

struct trial {
	enum trial_outcome outcome;
	int error; /* the errno of a refusal */
};

/* Takes a few milliseconds if it passes, and at most 100 ms of CPU time. Reports nothing. */
struct trial pmu_trial(const struct pmu_plan *plan);
