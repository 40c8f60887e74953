/*
 * The dataflow gives a wanted value, and each register at the interrupt, as sums of unknowns.
 * Taking multiples of registers away removes unknowns from the value, until a constant is left.
 */
#include <string.h>

#include "arch/block.h"

/* Bounds the search, which may try every register for each unknown. */
#define MOST_VISITS 200

struct solver {
	struct recipe *recipe;
	const struct block *block;
	int access; /* the instruction whose address is wanted */
	unsigned int flags;
	int visits;
	uint64_t used; /* a mask of the registers on the search's present path */
};

/* A step that has not been added yet, so that more can be folded into it. */
struct formula {
	bool known;
	uint8_t base, index;
	int64_t scale;
	uint64_t displacement;
	uint64_t slack; /* the true value may be greater by up to this */
};

static const struct formula unsolved;

static struct formula formula_of(uint8_t value, uint64_t displacement)
{
	return (struct formula){ true, value, REGISTER_NONE, 0, displacement, 0 };
}

static struct formula emit(struct solver *s, struct formula f, struct recipe_step step)
{
	step.base = f.base;
	step.index = f.index;
	step.scale = f.scale;
	step.displacement = f.displacement;
	if (!f.known || s->recipe->step_count == RECIPE_STEPS || step.scale != f.scale ||
	    step.displacement != (int64_t)f.displacement ||
	    (f.slack && (step.load || step.size != WORD_SIZE)))
		return unsolved;
	s->recipe->step[s->recipe->step_count] = step;

	struct formula result = formula_of(FIRST_STEP_VALUE + s->recipe->step_count++, 0);

	result.slack = f.slack;
	return result;
}

static struct formula without_index(struct solver *s, struct formula f)
{
	return f.index == REGISTER_NONE ? f : emit(s, f, (struct recipe_step){ .size = WORD_SIZE });
}

/* a + b * scale */
static struct formula combine(struct solver *s, struct formula a, struct formula b, int64_t scale)
{
	b = without_index(s, b);
	if (b.known && b.base != REGISTER_NONE) {
		if (a.base == REGISTER_NONE && scale == 1) {
			a.base = b.base;
		} else {
			a = without_index(s, a);
			a.index = b.base;
			a.scale = scale;
		}
	}
	a.displacement += b.displacement * scale;
	a.slack += b.slack * scale;
	if (b.slack && ((uint64_t)scale >= MAX_LINE_SIZE || a.slack >= MAX_LINE_SIZE))
		return unsolved;
	return a.known && b.known ? a : unsolved;
}

/* Whether reading `index`'s operand at the interrupt gives what it gets, and is harmless. */
static bool may_reload(const struct solver *s, int index)
{
	const struct block *block = s->block;
	const struct memory_operand *memory = &block->at[index].memory[0];
	/* In the kernel, a pointer of unknown origin may lead to a device. */
	bool pointer = memory->size >> block->at[index].paired == WORD_SIZE &&
		       !is_kernel_address(block->arch, block->at[index].address);

	for (int i = MIN(index + 1, block->current); i < MAX(index, block->current); i++) {
		const struct memory_operand *written = instruction_writes_to(&block->at[i]);

		if (i != s->access && written && operands_may_alias(block->arch, memory, written))
			return false;
	}
	vec_for_each(written, &block->skipped_stores)
		if (operands_may_alias(block->arch, memory, written))
			return false;
	return s->flags & SOLVE_LOAD && index != s->access &&
	       (operand_is_slot(block->arch, memory) || memory->base == REGISTER_PC || pointer);
}

static struct sum at_interrupt(const struct block *block, uint8_t reg)
{
	struct sum value = dataflow_register(block->flow, block->current, reg);

	value.constant += reg == REGISTER_PC ? block->at[block->current].address : 0;
	return value;
}

static struct formula solve(struct solver *s, struct sum wanted);

/* An intact register is right even if a jump that we did not see led into the block. */
static struct formula register_before(struct solver *s, uint8_t reg, int index)
{
	struct sum then = dataflow_register(s->block->flow, index, reg);
	struct sum now = at_interrupt(s->block, reg);

	if (memcmp(then.terms, now.terms, sizeof(now.terms)) != 0 ||
	    (!now.terms[0].factor && then.constant != now.constant))
		return solve(s, then);
	return formula_of(reg, then.constant - now.constant);
}

static struct formula index_before(struct solver *s, const struct memory_operand *memory, int index)
{
	struct formula f = register_before(s, memory->index, index);
	bool small = f.base == REGISTER_NONE && f.index == REGISTER_NONE &&
		     f.displacement < MAX_LINE_SIZE;

	if (!memory->index_size || small)
		return f;
	return emit(s, f,
		    (struct recipe_step){ .size = memory->index_size,
					  .sign_extends = memory->index_signed });
}

static struct formula address_before(struct solver *s, const struct memory_operand *memory,
				     int index)
{
	if (memory->opaque || memory->segment == SEGMENT_CPU)
		return unsolved;

	struct formula f = register_before(s, memory->base, index);

	f.displacement += memory->displacement;
	f = combine(s, f, index_before(s, memory, index), memory->scale);
	return memory->segment ? combine(s, f, formula_of(REGISTER_THREAD, 0), 1) : f;
}

/* Works an unknown out again, from what it was made of. */
static struct formula recompute(struct solver *s, uint32_t id)
{
	struct unknown unknown = dataflow_unknown(s->block->flow, id);
	struct recipe_step step = { .size = unknown.size,
				    .load = unknown.origin == ORIGIN_LOAD,
				    .sign_extends = unknown.sign_extends };
	int index = unknown.vertex;

	if (step.load && may_reload(s, index)) {
		struct formula f = address_before(s, s->block->at[index].memory, index);

		f.displacement += unknown.operands[0].constant;
		return emit(s, f, step);
	}
	return unknown.origin == ORIGIN_EXTEND ? emit(s, solve(s, unknown.operands[0]), step)
					       : unsolved;
}

/* The greatest value of an unknown, if it is less than a line's size; else MAX_LINE_SIZE. */
static uint64_t small_bound(const struct block *block, uint32_t id)
{
	struct unknown unknown = dataflow_unknown(block->flow, id);
	uint64_t bound = unknown.operands[0].constant;

	/* What the registers came in with belongs to no instruction. */
	if (unknown.vertex >= (uint32_t)block->count || id <= UNKNOWN_THREAD)
		return MAX_LINE_SIZE;

	const struct instruction *instruction = &block->at[unknown.vertex];
	uint64_t mask = instruction->immediate;

	if (unknown.origin == ORIGIN_OTHER && instruction->operation == OPERATION_MASK)
		return MIN(mask / (mask & -mask), MAX_LINE_SIZE);
	if (unknown.origin != ORIGIN_EXTEND || bound >= MAX_LINE_SIZE)
		return MAX_LINE_SIZE;
	sum_for_each(term, &unknown.operands[0])
		bound += MIN(term->factor, MAX_LINE_SIZE) * small_bound(block, term->unknown);
	return MIN(bound, MAX_LINE_SIZE);
}

/* By a register that holds the term's unknown; with `alone`, one that leaves no other. */
static struct formula eliminate(struct solver *s, struct sum rest, struct term term, uint8_t reg,
				bool alone)
{
	struct sum held = at_interrupt(s->block, reg);
	int64_t factor = sum_factor(&held, term.unknown);
	uint64_t scale = factor ? (__int128)(int64_t)term.factor / factor : 0;

	if (s->used >> reg & 1 || scale * factor != term.factor || !sum_add(&rest, &held, -scale) ||
	    alone != !rest.terms[0].factor)
		return unsolved;
	s->used ^= 1ULL << reg;

	struct formula f = combine(s, solve(s, rest), formula_of(reg, 0), scale);

	s->used ^= 1ULL << reg;
	return f;
}

static struct formula solve(struct solver *s, struct sum wanted)
{
	uint8_t step_count = s->recipe->step_count;
	struct term newest = {};
	struct formula f;

	sum_for_each(term, &wanted)
		newest = *term;
	if (!newest.factor)
		return formula_of(REGISTER_NONE, wanted.constant);
	if (s->visits++ > MOST_VISITS)
		return unsolved;
	for (int alone = 1; alone >= 0; alone--) {
		for (uint8_t reg = REGISTER_PC + 1; reg--; s->recipe->step_count = step_count) {
			f = eliminate(s, wanted, newest, reg, alone);
			if (f.known)
				return f;
		}
	}
	f = recompute(s, newest.unknown);
	if (!f.known && s->flags & SOLVE_RANGE) {
		s->recipe->step_count = step_count;
		f = formula_of(REGISTER_NONE, 0);
		f.slack = small_bound(s->block, newest.unknown);
	}
	return f.known ? combine(s, solve(s, sum_without(wanted, newest.unknown)), f, newest.factor)
		       : f;
}

bool solve_access(struct recipe *recipe, struct recipe_access *access, const struct block *block,
		  int index, int operand, unsigned int flags)
{
	struct solver s = { recipe, block, .access = index, .flags = flags };
	const struct memory_operand *memory = &block->at[index].memory[operand];
	/* A string instruction that has run has left its pointer just past its last access. */
	bool walked = block->at[index].walks && index < block->current;
	uint8_t step_count = recipe->step_count;
	struct formula f = address_before(&s, memory, index + walked);

	f.displacement -= walked ? memory->size : 0;
	if (f.index != REGISTER_NONE || f.displacement)
		f = emit(&s, f, (struct recipe_step){ .size = WORD_SIZE });
	if (!f.known || (f.slack && f.slack + memory->size > block->arch->line_size)) {
		recipe->step_count = step_count;
		return false;
	}
	access->ip = block->at[index].address - block->at[block->current].address;
	access->address = f.base;
	access->size = memory->size + f.slack;
	access->range = f.slack != 0;
	return true;
}
