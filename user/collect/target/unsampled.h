/*
 * Without --with-children, -p leaves out the children that a process has already, and a run ends
 * with its command. This notices when the work is done in the processes that are left out.
 */
#pragma once

#include <time.h>

#include "collect/target/target.h"

struct unsampled_child {
	clockid_t clock;
	uint64_t cpu_ns; /* when last read */
	bool ran;	 /* in this period */
};

/* All zeros watches none. */
struct unsampled {
	VEC(struct unsampled_child) children;
	uint64_t cpu_ns;   /* that they have used in this period */
	unsigned int busy; /* how many of them ran in it */
};

void unsampled_init(struct unsampled *unsampled, const struct target *target);
void unsampled_deinit(struct unsampled *unsampled);

/* Call it now and then: what a child has used since the last call is lost when it exits. */
void unsampled_read(struct unsampled *unsampled);

/* Ends a period, whose profile has its duration. */
void unsampled_add_caveat(struct unsampled *unsampled, const struct target *target,
			  struct profile *profile);
