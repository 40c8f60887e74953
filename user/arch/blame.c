#include "arch/blame.h"

#include "arch/block.h"

/* A CPU retires several instructions at once, so the interrupt can come this many late. */
#define MOST_SKID 3
#define SPACING_INSTRUCTIONS 128
#define USUAL_STORE_SPACING 10

static bool add_access(struct recipe *recipe, const struct block *block, int index, int operand)
{
	const struct instruction *instruction = &block->at[index];
	bool repeats = instruction->walks && instruction->repeats;
	/* Such a store, like arm64's `dc zva`, goes to the line that holds its address. */
	bool fills_line = !operand && instruction->bypasses_cache &&
			  instruction->memory->kind == ACCESS_STORE &&
			  instruction->memory->size == block->arch->line_size;
	struct recipe_access access = {
		.kind = operand ? instruction->memory[operand].kind
				: block_access_kind(block, index),
		/* A long repeat may bypass the cache, and an empty one touches nothing. */
		.done = index < block->current && !instruction->bypasses_cache && !repeats,
		/* In the kernel no probe shows which bytes a repeat writes, and most fill the line.
		 */
		.whole_line = (repeats && is_kernel_address(block->arch, instruction->address)) ||
			      fills_line,
	};
	/* Only the first access is worth failing for, as a load fails for a late sample. */
	unsigned int flags =
		recipe->access_count && !block->arch->may_interrupt_stall ? 0 : SOLVE_LOAD;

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

/* Where an interrupt is known to follow the instruction that stalled. Gives that instruction. */
static int blame_previous(struct recipe *recipe, const struct block *block)
{
	int slow = stalled(block), first = nearest_access(block, slow);
	int store = block->at[slow].drains_stores ? pending_store(block, slow) : -1;

	if (store >= 0 && !block->at[slow].memory_count) {
		first = store;
		store = -1;
	}
	recipe->fate = block->at[slow].uses_stack ? FATE_PRIVATE : FATE_NO_ACCESS;
	if (first < 0)
		return slow;
	if (store < 0)
		store = imminent_store(block, first);
	if (block->at[first].memory[0].segment == SEGMENT_CPU)
		recipe->fate = FATE_PRIVATE;
	else if (!add_access(recipe, block, first, 0))
		recipe->fate = FATE_ADDRESS_LOST;
	else if (block->at[first].memory_count > 1)
		add_access(recipe, block, first, 1);
	else if (store >= 0)
		add_access(recipe, block, store, 0);
	return slow;
}

/* An exclusive store and its load are one update, which is known by the load. */
static int start_of_update(const struct block *block, int index)
{
	for (int i = index - 1; i >= 0 && block->at[index].exclusive == EXCLUSIVE_STORE; i--)
		if (block->at[i].exclusive == EXCLUSIVE_LOAD)
			return i;
	return index;
}

/*
 * Where it may as well land at that instruction, those on both sides of the IP are suspects. So an
 * access that stalls is counted alike, whichever side the processor takes. Gives the likelier one.
 */
static int blame_both_sides(struct recipe *recipe, const struct block *block)
{
	int before = stalled(block), at = block->current, added = -1;
	const struct instruction *code = block->at;
	bool at_first =
		!code[before].drains_stores &&
		(code[at].drains_stores || code[at].memory_count > code[before].memory_count);
	int slow = at_first ? at : before, other = at_first ? before : at;
	int suspects[] = {
		slow,
		other,
		code[slow].drains_stores ? pending_store(block, slow) : -1,
		nearest_access(block, slow),
	};

	recipe->fate = FATE_NO_ACCESS;
	for (size_t i = 0; i < ARRAY_SIZE(suspects) && recipe->access_count < RECIPE_ACCESSES;
	     i++) {
		/* The last may only have retired with the one that stalled. */
		if (suspects[i] < 0 || !code[suspects[i]].memory_count ||
		    (i == ARRAY_SIZE(suspects) - 1 && added >= 0))
			continue;

		int index = start_of_update(block, suspects[i]);

		if (added >= 0 && block_same_address(block, added, index))
			continue;
		if (add_access(recipe, block, index, 0))
			added = index;
		else
			recipe->fate = FATE_ADDRESS_LOST;
	}
	return slow;
}

/*
 * All of an outlined atomic, once it has chosen between its two forms, is that one access. Each
 * form ends in a return, and neither changes the register that holds the address.
 */
static bool blame_outlined(struct recipe *recipe, const struct code_bytes *window, uint64_t ip)
{
	struct instruction atomic, passed, current;
	int returns = 0;

	if (!window->arch->outlined_atomic || !instruction_decode(&current, window, ip))
		return false;
	for (uint64_t at = ip; !window->arch->outlined_atomic(&atomic, window, at);) {
		at -= current.length;
		if (!instruction_decode(&passed, window, at) ||
		    (passed.flow == FLOW_RETURN && returns++))
			return false;
	}
	if (ip < atomic.address)
		return false;
	*recipe = (struct recipe){
		.fate = FATE_NO_ACCESS,
		.blame = current.flow == FLOW_RETURN ? -current.length : 0,
		.access_count = 1,
		.access[0] = { .address = atomic.memory[0].base,
			       .size = atomic.memory[0].size,
			       .kind = ACCESS_RMW,
			       .done = current.flow == FLOW_RETURN,
			       .outlined = true },
	};
	return true;
}

void recipe_build(struct recipe *recipe, const struct code_bytes *window,
		  const struct boundaries *boundaries, uint64_t ip, bool fell_in)
{
	if (blame_outlined(recipe, window, ip))
		return;

	cleanup(block_deinit) struct block block;
	uint32_t jumped_if = fell_in ? 0 : boundaries_jumped_if(boundaries, ip);

	*recipe =
		(struct recipe){ .fate = FATE_UNDECODED, .fell_in_if = jumped_if ? ~jumped_if : 0 };
	if (!block_init(&block, window, boundaries, ip, !jumped_if))
		return;

	int slow = block.arch->may_interrupt_stall ? blame_both_sides(recipe, &block)
						   : blame_previous(recipe, &block);

	recipe->blame = block.at[slow].address - ip;
	recipe->store_spacing = block.at[slow].drains_stores ? 0 : store_spacing(window, ip);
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
	int32_t slot = rule->return_slot ? rule->return_slot * WORD_SIZE : -arch->call_pushes;
	uint8_t base = rule->kind == UNWIND_STACK ? arch->stack_register : arch->frame_register;

	if (rule->kind != UNWIND_STACK && rule->kind != UNWIND_FRAME)
		return;
	if (recipe->access[0].outlined)
		load_caller(recipe, arch->frame_register, WORD_SIZE);
	else if (!slot)
		recipe->caller = arch->link_register;
	else if (rule->offset >= -slot)
		load_caller(recipe, base, rule->offset + slot);
}

void recipe_add_method(struct recipe *recipe, const struct arch *arch, int32_t slot)
{
	load_caller(recipe, arch->frame_register, slot);
}
