/* The part of a finding's samples that is time spent waiting for other CPUs. */
#pragma once

#include "analyze/findings/gather.h"

/* A cost is worked out three times, from assumptions that make it small, likely and large. */
enum bound {
	BOUND_LOW,
	BOUND_LIKELY,
	BOUND_HIGH,
	BOUND_COUNT,
};

/* In percent of the target's CPU time. */
struct loss {
	double at[BOUND_COUNT];
};

/* What a run sets for the costs of all its findings. */
struct cost_scale {
	const struct profile *profile;
	double cpu_ns; /* the target's CPU time; 0 if unknown */
	double sample; /* one due timer sample, in percent of that: see access_due() */
	double due_per_sample;
	double transfer_ns; /* the mean over all lines; 0 if none was timed */
};

static inline double part(double some, double all)
{
	return all > 0 ? MIN(some / all, 1) : 0;
}

/* Each gives the loss of one line or group. The first also sets its basis. */
struct loss timer_loss(const struct cost_scale *scale, struct finding *finding);
struct loss hardware_loss(const struct cost_scale *scale, const struct finding *finding);
