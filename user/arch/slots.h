/* The words of a stack frame that a function stores registers in. */
#pragma once

#include <stdbool.h>

#include "base/table.h"

#define MAX_SLOTS 112

struct slot {
	uint64_t base; /* an unknown: the frame's address, or the stack pointer once realigned */
	uint64_t offset;
};

struct slots {
	struct slot items[MAX_SLOTS];
	bool escaped[MAX_SLOTS]; /* a callee may have its address */
	int count;
	TABLE(struct slot) escapes;
};

void slots_init(struct slots *slots);
void slots_deinit(struct slots *slots);

/* Each gives the slot's index, or -1 if it is not there or there is no room. */
int slots_find(const struct slots *slots, struct slot slot);
int slots_add(struct slots *slots, struct slot slot);

/* Notes that an address in the frame was put in a register. */
void slots_escape(struct slots *slots, struct slot address);

/* Whether `size` bytes at `address` overlap the slot. */
bool slot_overlaps(struct slot slot, struct slot address, unsigned int size);
