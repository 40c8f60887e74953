/* Recovering an address from the registers at an interrupt, though later code changed them. */
#pragma once

#include "arch/block.h"
#include "recipe.h"

/*
 * Appends the steps that compute the address of a memory operand of instruction `index`, and gives
 * the value that holds it. Gives -1, and leaves the recipe as it was, if that cannot be done.
 * With `may_load`, steps may read stack slots and pointers again.
 */
int trace_address(struct recipe *recipe, const struct block *block, int index, int operand,
		  bool may_load);
