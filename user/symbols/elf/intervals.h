/* Ranges of addresses that may nest or overlap, looked up in logarithmic time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct interval {
	uint64_t start, end;
	uint64_t value;
};

/* All zeros is empty. Add every range, seal, then look up. */
struct intervals {
	VEC(struct interval) list;
};

/* An empty range is ignored. */
void intervals_add(struct intervals *intervals, uint64_t start, uint64_t end, uint64_t value);

/* Where ranges overlap, the one that starts last wins, then the shortest, then the higher value. */
void intervals_seal(struct intervals *intervals);

bool intervals_find(const struct intervals *intervals, uint64_t address, uint64_t *value);
void intervals_deinit(struct intervals *intervals);
