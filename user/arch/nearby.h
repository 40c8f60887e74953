/*
 * A plain store retires at once, and its cost shows at some later instruction, so it is seldom
 * sampled. This finds the stores that sampled code is certain to run.
 */
#pragma once

#include "arch/region.h"
#include "recipe.h"

/* Adds the stores around the IP to a recipe of user code. */
void recipe_add_nearby(struct recipe *recipe, const struct region *region);
