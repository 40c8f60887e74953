/*
 * Measures the queue in which a core's stores wait for their lines. Two cache misses overlap,
 * unless the stores between them fill that queue.
 */
#pragma once

#include "arch/arch.h"

#define STORE_QUEUE_STEP 8
#define STORE_QUEUE_STEPS (MOST_TIMED_STORES / STORE_QUEUE_STEP)

/* Sums of nanoseconds, over all rounds so far. Start it as zero. */
struct store_timings {
	uint64_t apart[STORE_QUEUE_STEPS + 1]; /* by the number of stores, in steps */
	uint64_t same_line;		       /* of the most stores */
	uint32_t cycle_ps;		       /* not a sum, but the least */
};

struct store_queue {
	uint32_t size; /* 0 if the timings do not show it */
	bool merges;   /* stores in a row to one line leave the queue before that line has come */
};

/* Takes some tens of microseconds, and twenty times as long at first. */
void store_timings_add(struct store_timings *timings);
struct store_queue store_queue_of(const struct store_timings *timings);
