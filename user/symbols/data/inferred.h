/* The outcome of inference, which only the samples on a line can settle. */
#pragma once

#include "symbols/types/route.h"

/* What an instruction accesses: one field, or either of two. The access's first byte is at 0. */
struct inferred {
	int count;
	struct route routes[2];
};

/*
 * The route of an access at `position` on a line, or NULL if in doubt. `positions` has a bit for
 * each place on that line where the instruction's accesses start.
 */
const struct route *inferred_route(const struct inferred *inferred, int64_t position,
				   uint64_t positions);
