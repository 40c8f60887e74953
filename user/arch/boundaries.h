/* Where instructions start, and which of them can be reached by a jump. */
#pragma once

#include "arch/instruction.h"
#include "base/vec.h"

enum {
	MARK_START = 1,
	MARK_TARGET = 2,
	MARK_OPEN = 4, /* a target of jumps that are not all known */
};

struct jump {
	uint32_t from, to; /* from the start of the code */
	uint32_t taken_if;
};

struct boundaries {
	uint64_t start;
	size_t size;
	uint8_t *marks; /* one for each byte */
	VEC(struct jump) jumps;
	uint64_t saved; /* a mask of the registers that the code saves for its caller */
	bool has_atomic;
};

/* Scans a whole function. `read` may be NULL. */
void boundaries_init(struct boundaries *boundaries, const struct code_bytes *function,
		     table_reader *read, void *context);

/*
 * For code whose function is unknown: decodes towards `ip` from many places and takes the majority.
 * Only the jumps inside the window are seen.
 */
void boundaries_guess(struct boundaries *boundaries, const struct code_bytes *window, uint64_t ip);

void boundaries_deinit(struct boundaries *boundaries);

/*
 * A mask of the flag states in which a jump may have led to `ip`. In the others, the instruction
 * before it has just run. A jump that only enters a loop is left out, as it runs once for all
 * turns.
 */
uint32_t boundaries_jumped_if(const struct boundaries *boundaries, uint64_t ip);

static inline uint8_t boundaries_at(const struct boundaries *boundaries, uint64_t address)
{
	uint64_t at = address - boundaries->start;

	return at < boundaries->size ? boundaries->marks[at] : 0;
}
