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
	block->skipped_stores = (typeof(block->skipped_stores)){};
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
	block_end(block);
	return true;
}

void block_begin(struct block *block, const struct arch *arch, uint64_t ip)
{
	*block = (struct block){
		.arch = arch,
		.at[0] = { .address = ip, .destination = REGISTER_NONE },
		.count = 1,
	};
}

void block_skip(struct block *block, const struct instruction *instruction, uint64_t writes)
{
	const struct memory_operand *written = instruction_writes_to(instruction);

	block->at[0].writes |= writes;
	if (written)
		vec_push(&block->skipped_stores, *written);
}

void block_end(struct block *block)
{
	block->flow = dataflow_create_exact(block->arch, block->at, block->count);
}

void block_deinit(struct block *block)
{
	dataflow_destroy(block->flow);
	vec_free(&block->skipped_stores);
}

bool operand_is_in_frame(const struct arch *arch, const struct memory_operand *memory)
{
	return memory->base == arch->stack_register ||
	       (memory->base == arch->frame_register && memory->displacement < 0);
}

bool operand_is_threads_own(const struct arch *arch, const struct memory_operand *memory)
{
	return operand_is_in_frame(arch, memory) || memory->segment != SEGMENT_NONE;
}

bool operand_is_slot(const struct arch *arch, const struct memory_operand *memory)
{
	return memory->index == REGISTER_NONE && operand_is_in_frame(arch, memory);
}

bool operands_may_alias(const struct arch *arch, const struct memory_operand *a,
			const struct memory_operand *b)
{
	if (a->base == b->base && a->index == REGISTER_NONE && b->index == REGISTER_NONE)
		return a->displacement < b->displacement + b->size &&
		       b->displacement < a->displacement + a->size;
	return !operand_is_slot(arch, a) && !operand_is_slot(arch, b);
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
		       x.size == y.size && x.sign_extends == y.sign_extends &&
		       x.operands[0].constant == y.operands[0].constant;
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
	struct sum first = dataflow_register(flow, a, x->base);
	struct sum second = dataflow_register(flow, b, y->base);

	first.constant += x->displacement;
	second.constant += y->displacement;
	return x->scale == y->scale && x->segment == y->segment && x->index_size == y->index_size &&
	       same_value(block, first, second, depth) &&
	       same_value(block, dataflow_register(flow, a, x->index),
			  dataflow_register(flow, b, y->index), depth);
}

bool block_same_address(const struct block *block, int a, int b)
{
	return same_operand(block, a, b, 0);
}

uint8_t block_access_kind(const struct block *block, int index)
{
	uint8_t kind = block->at[index].memory[0].kind;
	int step = kind == ACCESS_LOAD ? 1 : -1;

	for (int i = index + step; kind != ACCESS_RMW && i >= 0 && i < block->count; i += step) {
		const struct instruction *other = &block->at[i];

		if (other->memory_count && other->memory[0].kind & ~kind &&
		    same_operand(block, index, i, 0))
			return ACCESS_RMW;
	}
	return kind;
}
