/* Running the parsers of other people's files in a child that can do no harm, and may fail. */
#pragma once

#include "symbols/machine/machine_private.h"

struct worker_job {
	struct machine *machine;
	struct profile *profile;
	VEC(struct image *) images; /* what it may read: open binaries, and JIT maps */
	uint64_t memory;	    /* 0 here and below: the default */
	unsigned int limit_ms;
	void (*run)(struct machine *machine, struct profile *profile);
};

struct worker_failure {
	const char *cause;   /* "it took too long" */
	struct image *image; /* the one that was being parsed, or NULL */
};

/* Replaces the profile with what the child made of it. If that fails, the profile is unchanged. */
bool worker_run(const struct worker_job *job, struct worker_failure *failure);
