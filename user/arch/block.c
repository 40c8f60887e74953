#include "arch/block.h"

#include <string.h>

/* -O0 code takes about this many steps from a stack slot to an array element. */
#define MOST_DEPTH 8

static bool decode_at(struct instruction *instruction, const struct code_bytes *window,
		      uint64_t address)
{
	uint64_t at = address - window->start;

	return at < window->size &&
	       instruction_decode(instruction, window->bytes + at, window->size - at, address);
}

/* The instruction that runs on into the one at `address`. */
static bool decode_previous(struct instruction *previous, const struct code_bytes *window,
			    const struct boundaries *boundaries, uint64_t address)
{
	for (int length = 1; length <= MAX_INSTRUCTION_SIZE; length++)
		if (boundaries_at(boundaries, address - length) & MARK_START)
			return decode_at(previous, window, address - length) &&
			       previous->length == length && instruction_falls_through(previous);
	return false;
}

bool block_init(struct block *block, const struct code_bytes *window,
		const struct boundaries *boundaries, uint64_t ip, bool fell_in)
{
	struct instruction *first = &block->at[BLOCK_BEFORE];

	if (!decode_at(first, window, ip))
		return false;
	for (; first > block->at; first--, fell_in = false)
		if ((!fell_in && boundaries_at(boundaries, first->address) & MARK_TARGET) ||
		    !decode_previous(first - 1, window, boundaries, first->address))
			break;
	block->current = &block->at[BLOCK_BEFORE] - first;
	block->count = block->current + 1;
	memmove(block->at, first, block->count * sizeof(*first));

	for (; block->count < block->current + BLOCK_AFTER; block->count++) {
		struct instruction *last = &block->at[block->count - 1];
		uint64_t next = last->address + last->length;

		if (last->flow != FLOW_NEXT || !decode_at(last + 1, window, next))
			break;
	}
	return true;
}

int block_last_write(const struct block *block, uint8_t reg, int before)
{
	while (--before >= 0 && !(block->at[before].writes & 1U << reg))
		;
	return before;
}

static bool same_operand(const struct block *block, int a, int b, int depth);

/* Whether one register before instruction `a`, and another before `b`, were computed alike. */
static bool same_value(const struct block *block, uint8_t reg_a, int a, uint8_t reg_b, int b,
		       int depth)
{
	a = block_last_write(block, reg_a, a);
	b = block_last_write(block, reg_b, b);
	if (a == b || a < 0 || b < 0 || depth > MOST_DEPTH)
		return a == b && reg_a == reg_b;

	const struct instruction *x = &block->at[a], *y = &block->at[b];

	if (x->operation != y->operation || x->immediate != y->immediate ||
	    x->source_size != y->source_size || x->destination_size != y->destination_size)
		return false;
	switch (x->operation) {
	case OPERATION_LOAD:
	case OPERATION_ADDRESS:
		return same_operand(block, a, b, depth + 1);
	case OPERATION_ADD:
	case OPERATION_SUBTRACT:
		return same_value(block, reg_a, a, reg_b, b, depth + 1) &&
		       same_value(block, x->source, a, y->source, b, depth + 1);
	case OPERATION_MOVE:
	case OPERATION_MULTIPLY:
		return same_value(block, x->source, a, y->source, b, depth + 1);
	default:
		return false;
	}
}

static bool same_operand(const struct block *block, int a, int b, int depth)
{
	const struct memory_operand *x = &block->at[a].memory[0], *y = &block->at[b].memory[0];

	return x->displacement == y->displacement && x->scale == y->scale &&
	       x->segment == y->segment && same_value(block, x->base, a, y->base, b, depth) &&
	       same_value(block, x->index, a, y->index, b, depth);
}

bool block_same_address(const struct block *block, int a, int b)
{
	return same_operand(block, a, b, 0);
}
