/* The instructions that are certain to have run just before an IP, and those that run next. */
#pragma once

#include "arch/boundaries.h"
#include "arch/dataflow.h"
#include "recipe.h"

#define BLOCK_BEFORE 24
#define BLOCK_AFTER 16

struct block {
	const struct arch *arch;
	struct instruction at[BLOCK_BEFORE + BLOCK_AFTER];
	int count;
	int current; /* the one at the IP, which has not run yet */
	struct dataflow *flow;
};

/* `fell_in` says that no jump led to `ip`, even if some can. False if it has no instruction. */
bool block_init(struct block *block, const struct code_bytes *window,
		const struct boundaries *boundaries, uint64_t ip, bool fell_in);
void block_deinit(struct block *block);

/* Whether the operand is in the running function's stack frame. */
bool block_is_in_frame(const struct block *block, const struct memory_operand *memory);

/* Whether the first memory operands of two instructions are at one address. */
bool block_same_address(const struct block *block, int a, int b);

/*
 * Appends the steps that compute the address of a memory operand of instruction `index`, and gives
 * the value that holds it. Gives -1, and leaves the recipe as it was, if that cannot be done.
 * With `may_load`, steps may read stack slots and pointers again.
 */
int solve_address(struct recipe *recipe, const struct block *block, int index, int operand,
		  bool may_load);
