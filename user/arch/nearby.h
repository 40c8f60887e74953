/*
 * A plain store retires at once, and its cost shows at some later instruction, so it is seldom
 * sampled. This finds the stores that sampled code is certain to run.
 */
#pragma once

#include "arch/boundaries.h"
#include "recipe.h"

/* Adds the stores around `ip` to a recipe of user code. The boundaries are the whole function's. */
void recipe_add_nearby(struct recipe *recipe, const struct code_bytes *function,
		       const struct boundaries *boundaries, uint64_t ip);
