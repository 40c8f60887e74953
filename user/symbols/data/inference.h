/* What an instruction accesses, judged from its function's code and variables alone. */
#pragma once

#include "symbols/data/program.h"

struct inference;

/* For the function around `address`; NULL if it is not described, or cannot be followed. */
struct inference *inference_create(struct program *program, uint64_t address);
void inference_destroy(struct inference *inference);

bool inference_covers(const struct inference *inference, uint64_t address);

/* What an instruction accesses: one field, or either of two. The access's first byte is at 0. */
struct inferred {
	int count;
	struct route routes[2];
};

/* False if in doubt, and for an ordinary global, which its address names better. */
bool infer_access(struct inference *inference, uint64_t address, struct inferred *inferred);

/*
 * The route of an access at `position` on a line, or NULL if in doubt. `positions` has a bit for
 * each place on that line where the instruction's accesses start.
 */
const struct route *inferred_route(const struct inferred *inferred, int64_t position,
				   uint64_t positions);
