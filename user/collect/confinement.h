/* Cachelines move only between CPUs, so a run that is held to one CPU cannot rule out sharing. */
#pragma once

#include "collect/sampler/loader.h"

/* A period's samples count half as much in each later one. */
struct confinement {
	VEC(uint64_t) samples; /* for each CPU, of threads that may run on no other */
	uint64_t total;
};

/* Call it before the generation's counters are drained. */
void confinement_count(struct confinement *confinement, const struct loader *loader,
		       unsigned int generation);

/* Ends a period. `online` are the CPUs that could be sampled. */
void confinement_add_caveat(struct confinement *confinement, const struct target *target,
			    const struct cpulist *online, struct profile *profile);
