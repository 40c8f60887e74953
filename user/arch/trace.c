#include "arch/trace.h"

/* Bounds the search, which tries up to three ways at each register. */
#define MOST_VISITS 200

struct tracer {
	struct recipe *recipe;
	const struct block *block;
	int access; /* the instruction whose address is wanted */
	bool may_load;
	int visits;
};

/* A step that has not been added yet, so that more can be folded into it. */
struct sum {
	bool known;
	uint8_t base, index;
	int64_t scale;
	uint64_t displacement;
};

static const struct sum unknown;

static struct sum value_sum(uint8_t value)
{
	return (struct sum){ .known = true, .base = value, .index = REGISTER_NONE };
}

static struct sum constant(uint64_t number)
{
	struct sum sum = value_sum(REGISTER_NONE);

	sum.displacement = number;
	return sum;
}

static struct sum emit(struct tracer *t, struct sum sum, uint8_t size, bool sign_extends, bool load)
{
	struct recipe *recipe = t->recipe;

	if (!sum.known || recipe->step_count == RECIPE_STEPS || sum.scale != (int32_t)sum.scale ||
	    (int64_t)sum.displacement != (int32_t)sum.displacement)
		return unknown;
	recipe->step[recipe->step_count] = (struct recipe_step){
		.displacement = sum.displacement,
		.scale = sum.scale,
		.base = sum.base,
		.index = sum.index,
		.size = size,
		.load = load,
		.sign_extends = sign_extends,
	};
	return value_sum(FIRST_STEP_VALUE + recipe->step_count++);
}

static struct sum extend(struct tracer *t, struct sum sum, uint8_t size, bool sign_extends)
{
	return size == 8 ? sum : emit(t, sum, size, sign_extends, false);
}

static struct sum without_index(struct tracer *t, struct sum sum)
{
	return sum.index == REGISTER_NONE ? sum : emit(t, sum, 8, false, false);
}

/* a + b * scale */
static struct sum combine(struct tracer *t, struct sum a, struct sum b, int64_t scale)
{
	b = without_index(t, b);
	if (b.known && b.base != REGISTER_NONE) {
		a = without_index(t, a);
		if (a.base == REGISTER_NONE && scale == 1) {
			a.base = b.base;
		} else {
			a.index = b.base;
			a.scale = scale;
		}
	}
	a.displacement += b.displacement * scale;
	return a.known && b.known ? a : unknown;
}

static struct sum value_before(struct tracer *t, uint8_t reg, int index);

static struct sum address_before(struct tracer *t, const struct memory_operand *memory, int index)
{
	struct sum sum = value_before(t, memory->base, index);

	if (memory->opaque || memory->segment == SEGMENT_CPU)
		return unknown;
	sum.displacement += memory->displacement;
	if (memory->base == REGISTER_PC)
		sum.displacement -= t->block->at[t->block->current].address;
	sum = combine(t, sum, value_before(t, memory->index, index), memory->scale);
	if (memory->segment == SEGMENT_THREAD)
		sum = combine(t, sum, value_sum(REGISTER_THREAD), 1);
	return sum;
}

static bool is_stack_slot(const struct memory_operand *memory)
{
	return memory->index == REGISTER_NONE &&
	       (memory->base == REGISTER_STACK ||
		(memory->base == REGISTER_FRAME && memory->displacement < 0));
}

static bool may_alias(const struct memory_operand *a, const struct memory_operand *b)
{
	if (a->base == b->base && a->index == REGISTER_NONE && b->index == REGISTER_NONE)
		return a->displacement < b->displacement + b->size &&
		       b->displacement < a->displacement + a->size;
	return !is_stack_slot(a) && !is_stack_slot(b);
}

/* Whether reading instruction `index`'s operand again gives what it gave, and is harmless. */
static bool may_reload(const struct tracer *t, int index)
{
	const struct block *block = t->block;
	const struct memory_operand *memory = &block->at[index].memory[0];
	/* In the kernel, a pointer of unknown origin may lead to a device. */
	bool pointer = memory->size == 8 && !is_kernel_address(block->at[index].address);

	if (!t->may_load || !(is_stack_slot(memory) || memory->base == REGISTER_PC || pointer))
		return false;
	for (int i = index + 1; i < block->current; i++) {
		const struct instruction *later = &block->at[i];

		if (i != t->access && later->memory_count && later->memory[0].kind & ACCESS_STORE &&
		    may_alias(memory, &later->memory[0]))
			return false;
	}
	return true;
}

static struct sum source_before(struct tracer *t, int index)
{
	const struct instruction *instruction = &t->block->at[index];

	if (instruction->source == REGISTER_NONE)
		return constant(instruction->immediate);
	return value_before(t, instruction->source, index);
}

/* What instruction `index` put in its destination, computed again from its inputs. */
static struct sum redo(struct tracer *t, int index)
{
	const struct instruction *instruction = &t->block->at[index];
	uint8_t size = instruction->source_size;
	bool sign = instruction->sign_extends;
	struct sum sum;

	switch (instruction->operation) {
	case OPERATION_MOVE:
		sum = extend(t, source_before(t, index), size, sign);
		break;
	case OPERATION_LOAD:
		if (!may_reload(t, index))
			return unknown;
		sum = emit(t, address_before(t, &instruction->memory[0], index), size, sign, true);
		break;
	case OPERATION_ADDRESS:
		return extend(t, address_before(t, &instruction->memory[0], index),
			      instruction->destination_size, false);
	case OPERATION_ADD:
	case OPERATION_SUBTRACT:
		sum = value_before(t, instruction->destination, index);
		sum = combine(t, sum, source_before(t, index),
			      instruction->operation == OPERATION_ADD ? 1 : -1);
		return extend(t, sum, instruction->destination_size, false);
	case OPERATION_MULTIPLY:
		sum = combine(t, constant(0), source_before(t, index), instruction->immediate);
		return extend(t, sum, instruction->destination_size, false);
	default:
		return unknown;
	}
	return size <= 4 && !sign ? sum : extend(t, sum, instruction->destination_size, false);
}

/* What the register held before instruction `index` changed it, by taking the change back. */
static struct sum undo(struct tracer *t, uint8_t reg, int index)
{
	const struct instruction *instruction = &t->block->at[index];
	const struct memory_operand *memory = &instruction->memory[0];
	struct sum change;

	if (!instruction->walks &&
	    (instruction->destination != reg || instruction->destination_size != 8))
		return unknown;
	if (instruction->walks)
		change = constant(memory->size);
	else if (instruction->operation == OPERATION_ADD && instruction->source != reg)
		change = source_before(t, index);
	else if (instruction->operation == OPERATION_ADDRESS && memory->base == reg &&
		 memory->index == REGISTER_NONE)
		change = constant(memory->displacement);
	else
		return unknown;
	if (instruction->walks && reg != memory->base && reg != instruction->memory[1].base)
		return unknown;
	return combine(t, value_before(t, reg, index + 1), change, -1);
}

/* A copy of the register, made by instruction `index`, that is still intact at the interrupt. */
static struct sum surviving_copy(const struct tracer *t, uint8_t reg, int index)
{
	const struct instruction *instruction = &t->block->at[index];

	if (instruction->operation != OPERATION_MOVE || instruction->source != reg ||
	    instruction->source_size != 8 ||
	    block_last_write(t->block, instruction->destination, t->block->current) != index)
		return unknown;
	return value_sum(instruction->destination);
}

/* What a register held just before instruction `index`. */
static struct sum value_before(struct tracer *t, uint8_t reg, int index)
{
	const struct block *block = t->block;
	int set = block_last_write(block, reg, index), changed = index;
	uint8_t step_count = t->recipe->step_count;
	struct sum sum = unknown;

	while (changed < block->current && !(block->at[changed].writes & 1U << reg))
		changed++;
	if (changed >= block->current)
		return value_sum(reg);
	if (t->visits++ > MOST_VISITS)
		return unknown;

	for (int i = set + 1; i < changed && !sum.known; i++)
		sum = surviving_copy(t, reg, i);
	if (!sum.known)
		sum = undo(t, reg, changed);
	if (!sum.known && set >= 0 && block->at[set].destination == reg) {
		t->recipe->step_count = step_count;
		sum = redo(t, set);
	}
	return sum;
}

int trace_address(struct recipe *recipe, const struct block *block, int index, int operand,
		  bool may_load)
{
	struct tracer t = {
		.recipe = recipe, .block = block, .access = index, .may_load = may_load
	};
	uint8_t step_count = recipe->step_count;
	struct sum sum = address_before(&t, &block->at[index].memory[operand], index);

	if (sum.index != REGISTER_NONE || sum.displacement)
		sum = emit(&t, sum, 8, false, false);
	if (!sum.known)
		recipe->step_count = step_count;
	return sum.known ? sum.base : -1;
}
