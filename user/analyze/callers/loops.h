/* Loop removal: in a sequence, repeats of a body collapse to one copy and a count. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct loop {
	uint32_t start, length; /* of its body, among the kept items */
	uint32_t iterations;	/* 2 or more */
};

struct collapsed {
	VEC(uint32_t) kept;	/* indexes into the sequence */
	VEC(struct loop) loops; /* by start, and an outer loop before those in its body */
};

/*
 * At each position, takes the repeat that covers most items, and of those the shortest body; a
 * body is then collapsed in turn. Items are compared whole, never by a hash, so expanding the
 * result gives back the sequence. The time is at worst cubic: this is for branch stacks.
 */
void collapse_loops(struct collapsed *result, const uint64_t *items, uint32_t count);
void collapsed_deinit(struct collapsed *result);
