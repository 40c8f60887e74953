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
	/* What is written by code that the first instruction stands in for. */
	VEC(struct memory_operand) skipped_stores;
};

/* `fell_in` says that no jump led to `ip`, even if some can. False if it has no instruction. */
bool block_init(struct block *block, const struct code_bytes *window,
		const struct boundaries *boundaries, uint64_t ip, bool fell_in);

/*
 * Or a block starts at the IP with a stand-in for the code that is passed to block_skip(), which
 * may run in any order and any number of times. The caller appends what follows that code.
 */
void block_begin(struct block *block, const struct arch *arch, uint64_t ip);
void block_skip(struct block *block, const struct instruction *instruction, uint64_t writes);
void block_end(struct block *block);

void block_deinit(struct block *block);

/* Whether the operand is in the running function's stack frame. */
bool operand_is_in_frame(const struct arch *arch, const struct memory_operand *memory);
/* Or else in thread-local or per-CPU data. */
bool operand_is_threads_own(const struct arch *arch, const struct memory_operand *memory);
/* Whether it is at a fixed place in the frame. */
bool operand_is_slot(const struct arch *arch, const struct memory_operand *memory);
/* Only an operand with the same base is taken to reach a slot. */
bool operands_may_alias(const struct arch *arch, const struct memory_operand *a,
			const struct memory_operand *b);

/* Whether the first operands of two instructions start at one address. */
bool block_same_address(const struct block *block, int a, int b);

/* Of the first operand. A load and a store of one address in one block are the halves of `x++`. */
uint8_t block_access_kind(const struct block *block, int index);

enum solve_flags {
	SOLVE_LOAD = 1 << 0,  /* steps may read stack slots and pointers */
	SOLVE_RANGE = 1 << 1, /* an index that is lost, but known to be small, may be left out */
};

/*
 * Appends the steps that compute the address of a memory operand of instruction `index`, and sets
 * the access's ip, address, size and range. False, with the recipe as it was, if that cannot be
 * done.
 */
bool solve_access(struct recipe *recipe, struct recipe_access *access, const struct block *block,
		  int index, int operand, unsigned int flags);
