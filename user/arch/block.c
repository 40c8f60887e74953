#include "arch/block.h"

#include <string.h>

/* -O0 code takes about this many steps from a stack slot to an array element. */
#define MOST_DEPTH 8

/* The instruction that runs on into the one at `address`. */
static bool decode_previous(struct instruction *previous, const struct code_bytes *window,
			    const struct boundaries *boundaries, uint64_t address)
{
	for (int length = 1; length <= MAX_INSTRUCTION_SIZE; length++)
		if (boundaries_at(boundaries, address - length) & MARK_START)
			return instruction_decode(previous, window, address - length) &&
			       previous->length == length && instruction_falls_through(previous);
	return false;
}

bool block_init(struct block *block, const struct code_bytes *window,
		const struct boundaries *boundaries, uint64_t ip, bool fell_in)
{
	struct instruction *first = &block->at[BLOCK_BEFORE];

	block->arch = window->arch;
	block->flow = NULL;
	if (!instruction_decode(first, window, ip))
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

		if (last->flow != FLOW_NEXT || !instruction_decode(last + 1, window, next))
			break;
	}
	block->flow = dataflow_create_exact(block->arch, block->at, block->count);
	return true;
}

void block_deinit(struct block *block)
{
	dataflow_destroy(block->flow);
}

bool block_is_in_frame(const struct block *block, const struct memory_operand *memory)
{
	return memory->base == block->arch->stack_register ||
	       (memory->base == block->arch->frame_register && memory->displacement < 0);
}

static bool same_operand(const struct block *block, int a, int b, int depth);

/* Whether two values are equal, if loading one address twice gives the same. */
static bool same_value(const struct block *block, struct sum a, struct sum b, int depth)
{
	bool same = a.constant == b.constant && depth <= MOST_DEPTH;

	for (int i = 0; same && i < MAX_TERMS; i++) {
		struct unknown x = dataflow_unknown(block->flow, a.terms[i].unknown);
		struct unknown y = dataflow_unknown(block->flow, b.terms[i].unknown);

		same = a.terms[i].factor == b.terms[i].factor && x.origin == y.origin &&
		       x.size == y.size && x.sign_extends == y.sign_extends;
		if (same && a.terms[i].unknown != b.terms[i].unknown)
			same = x.origin == ORIGIN_EXTEND
				       ? same_value(block, x.operands[0], y.operands[0], depth + 1)
				       : x.origin == ORIGIN_LOAD &&
						 same_operand(block, x.vertex, y.vertex, depth + 1);
	}
	return same;
}

static bool same_operand(const struct block *block, int a, int b, int depth)
{
	const struct memory_operand *x = &block->at[a].memory[0], *y = &block->at[b].memory[0];
	const struct dataflow *flow = block->flow;

	return x->displacement == y->displacement && x->scale == y->scale &&
	       x->segment == y->segment &&
	       same_value(block, dataflow_register(flow, a, x->base),
			  dataflow_register(flow, b, y->base), depth) &&
	       same_value(block, dataflow_register(flow, a, x->index),
			  dataflow_register(flow, b, y->index), depth);
}

bool block_same_address(const struct block *block, int a, int b)
{
	return same_operand(block, a, b, 0);
}
