/*
 * Where the two arms of an `if` meet, one runs on into the IP and the other jumps there. The flags
 * that the `if` tested tell which it was: they may still stand, or its comparison can be made
 * again.
 */
#pragma once

#include "arch/region.h"
#include "recipe.h"

/* Sets the recipe's fell_in_if and comparison, if they then leave no doubt. */
void recipe_tell_arms_apart(struct recipe *recipe, const struct region *region);
