/*
 * Unwinds the copy of a user stack that `perf record --call-graph dwarf` puts in a sample. It
 * follows the rules that a live run gives to BPF, which a worker takes from the unwind tables.
 */
#pragma once

#include "perfdata/placed_sample.h"

enum stack_state {
	STACK_GOES_ON,
	STACK_ENDED,
	STACK_CUT,	/* the next step would be a guess */
	STACK_TOO_DEEP, /* the next frame was not copied */
};

struct stack_walk {
	struct threads *threads;
	const struct placed_sample *sample;
	enum stack_state state;
	uint64_t copied_from;
	/* Of the frame that has been reached. A caller's `ip` lies within its call. */
	uint64_t ip, sp, fp;
	uint64_t link; /* the link register, in the innermost frame; else 0 */
	struct cached_rule here;
};

/* Starts at the innermost user frame. False if the sample has no registers for that. */
bool stack_walk_begin(struct stack_walk *walk, struct threads *threads,
		      const struct placed_sample *sample);

/* Moves to the caller. If it does not, `state` says why. */
bool stack_walk_next(struct stack_walk *walk);
