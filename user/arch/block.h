/* The instructions that are certain to have run just before an IP, and those that run next. */
#pragma once

#include "arch/boundaries.h"
#include "arch/instruction.h"

#define BLOCK_BEFORE 24
#define BLOCK_AFTER 16

struct block {
	struct instruction at[BLOCK_BEFORE + BLOCK_AFTER];
	int count;
	int current; /* the one at the IP, which has not run yet */
};

/* `fell_in` says that no jump led to `ip`, even if some can. False if it has no instruction. */
bool block_init(struct block *block, const struct code_bytes *window,
		const struct boundaries *boundaries, uint64_t ip, bool fell_in);

/* The last instruction before `before` that changes the register, or -1. */
int block_last_write(const struct block *block, uint8_t reg, int before);

/* Whether the first memory operands of two instructions are at one address. */
bool block_same_address(const struct block *block, int a, int b);
