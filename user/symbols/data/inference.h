/* What an instruction accesses, judged from its function's code and variables alone. */
#pragma once

#include "symbols/data/inferred.h"
#include "symbols/types/program.h"

struct inference;

/* For the function around `address`; NULL if it is not described, or cannot be followed. */
struct inference *inference_create(struct program *program, uint64_t address);
void inference_destroy(struct inference *inference);

bool inference_covers(const struct inference *inference, uint64_t address);

/* False if in doubt, and for an ordinary global, which its address names better. */
bool infer_access(struct inference *inference, uint64_t address, struct inferred *inferred);
