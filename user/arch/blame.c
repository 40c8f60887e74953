#include "arch/blame.h"

#include "arch/block.h"

/* A CPU retires several instructions at once, so the interrupt can come this many late. */
#define MOST_SKID 3
/* In bytes. The largest in glibc, pthread_mutex_trylock(), has about 1,500. */
#define LARGEST_LOCK_FUNCTION 2048
#define SPACING_INSTRUCTIONS 128
#define USUAL_STORE_SPACING 10

static bool add_access(struct recipe *recipe, const struct block *block, int index, int operand)
{
	const struct instruction *instruction = &block->at[index];
	bool repeats = instruction->walks && instruction->repeats;
	struct recipe_access access = {
		.kind = operand ? instruction->memory[operand].kind
				: block_access_kind(block, index),
		/* A long repeat may bypass the cache, and an empty one touches nothing. */
		.done = index < block->current && !instruction->bypasses_cache && !repeats,
		/* In the kernel no probe shows which bytes a repeat writes, and most fill the line.
		 */
		.whole_line = repeats && is_kernel_address(block->arch, instruction->address),
	};
	/* Only the first access is worth failing for, as a load fails for a late sample. */
	unsigned int flags = recipe->access_count ? 0 : SOLVE_LOAD;

	if (!solve_access(recipe, &access, block, index, operand, flags) &&
	    !solve_access(recipe, &access, block, index, operand, flags | SOLVE_RANGE))
		return false;
	if (access.whole_line)
		access.size = block->arch->line_size;
	recipe->access[recipe->access_count++] = access;
	return true;
}

/* The instruction that the time went to. */
static int stalled(const struct block *block)
{
	const struct instruction *current = &block->at[block->current];

	return !block->current || (current->walks && current->repeats) ? block->current
								       : block->current - 1;
}

/* The access nearest to the instruction that stalled, or -1. */
static int nearest_access(const struct block *block, int index)
{
	if (block->at[index].memory_count)
		return index;
	if (block->at[block->current].memory_count)
		return block->current;
	for (int i = index - 1; i >= 0 && i >= block->current - MOST_SKID; i--)
		if (block->at[i].memory_count)
			return i;
	return -1;
}

/*
 * A plain store seldom stalls by itself: it fills the store queue, and some other access waits. So
 * where the time went to the thread's own data, a store that is about to run is a suspect too.
 */
static int imminent_store(const struct block *block, int first)
{
	const struct instruction *current = &block->at[block->current];

	if (!current->memory_count || current->memory[0].kind != ACCESS_STORE ||
	    operand_is_threads_own(block->arch, &current->memory[0]))
		return -1;
	return operand_is_threads_own(block->arch, &block->at[first].memory[0]) ? block->current
										: -1;
}

/* A store retires before it lands, so the next atomic or fence waits in its place. */
static int pending_store(const struct block *block, int fence)
{
	for (int i = fence - 1; i >= 0 && !block->at[i].drains_stores; i--) {
		const struct instruction *store = &block->at[i];
		const struct memory_operand *memory = &store->memory[0];

		if (store->memory_count && memory->kind & ACCESS_STORE &&
		    !operand_is_in_frame(block->arch, memory))
			return i;
	}
	return -1;
}

/* Along the likely path, on which a branch is taken only if it closes a loop. */
static uint8_t store_spacing(const struct code_bytes *window, uint64_t ip)
{
	/* A path that soon leaves the window says little, so the count starts as in usual code. */
	unsigned int count = USUAL_STORE_SPACING, stores = 1;

	for (struct instruction next;
	     count < SPACING_INSTRUCTIONS && instruction_decode(&next, window, ip); count++) {
		bool jumps =
			next.flow == FLOW_JUMP || (next.flow == FLOW_BRANCH && next.target <= ip);

		if (next.flow == FLOW_RETURN)
			break;
		stores += instruction_writes_to(&next) || next.operation == OPERATION_PUSH;
		ip = jumps ? next.target : ip + next.length;
	}
	return (count + stores / 2) / stores;
}

void recipe_build(struct recipe *recipe, const struct code_bytes *window,
		  const struct boundaries *boundaries, uint64_t ip, bool fell_in)
{
	cleanup(block_deinit) struct block block;
	uint32_t jumped_if = fell_in ? 0 : boundaries_jumped_if(boundaries, ip);

	*recipe =
		(struct recipe){ .fate = FATE_UNDECODED, .fell_in_if = jumped_if ? ~jumped_if : 0 };
	if (!block_init(&block, window, boundaries, ip, !jumped_if))
		return;

	int slow = stalled(&block), first = nearest_access(&block, slow);
	int store = block.at[slow].drains_stores ? pending_store(&block, slow) : -1;

	if (store >= 0 && !block.at[slow].memory_count) {
		first = store;
		store = -1;
	}
	recipe->blame = block.at[slow].address - ip;
	recipe->store_spacing = block.at[slow].drains_stores ? 0 : store_spacing(window, ip);
	recipe->fate = block.at[slow].uses_stack ? FATE_PRIVATE : FATE_NO_ACCESS;
	if (first < 0)
		return;
	if (store < 0)
		store = imminent_store(&block, first);
	if (block.at[first].memory[0].segment == SEGMENT_CPU)
		recipe->fate = FATE_PRIVATE;
	else if (!add_access(recipe, &block, first, 0))
		recipe->fate = FATE_ADDRESS_LOST;
	else if (block.at[first].memory_count > 1)
		add_access(recipe, &block, first, 1);
	else if (store >= 0)
		add_access(recipe, &block, store, 0);
}

bool may_be_lock_function(const struct boundaries *function)
{
	return function->has_atomic && function->size <= LARGEST_LOCK_FUNCTION;
}

static void load_caller(struct recipe *recipe, uint8_t base, int32_t displacement)
{
	if (recipe->step_count == RECIPE_STEPS)
		return;
	recipe->caller = FIRST_STEP_VALUE + recipe->step_count;
	recipe->step[recipe->step_count++] = (struct recipe_step){
		.base = base,
		.index = REGISTER_NONE,
		.displacement = displacement,
		.size = WORD_SIZE,
		.load = true,
	};
}

void recipe_add_caller(struct recipe *recipe, const struct arch *arch,
		       const struct unwind_rule *rule)
{
	if ((rule->kind == UNWIND_STACK || rule->kind == UNWIND_FRAME) && rule->offset >= WORD_SIZE)
		load_caller(recipe,
			    rule->kind == UNWIND_STACK ? arch->stack_register
						       : arch->frame_register,
			    rule->offset - WORD_SIZE);
}

void recipe_add_method(struct recipe *recipe, const struct arch *arch, int32_t slot)
{
	load_caller(recipe, arch->frame_register, slot);
}
