/* Follows the members that leave the target's cgroup, and forgets those that have ended. */
#pragma once

#include "collect/target/processes.h"

/* Call it often: until then, one that has left the cgroup or lost its events is not sampled. */
void strays_review(struct processes *processes, struct events *events,
		   const struct cpulist *online);
