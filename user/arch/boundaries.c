#include "arch/boundaries.h"

#include <string.h>

#include "base/table.h"

#define OPEN_TARGET (MARK_TARGET | MARK_OPEN)

#define VOTERS 32
/* Decoding from a wrong start falls into step within a few instructions. */
#define SETTLING_BYTES 24
#define MOST_TABLE_ENTRIES 4096
#define MOST_TABLE_READS 65536
/* Instructions outside the function that are followed: from one jump, and from all. */
#define MOST_DETOUR 256
#define MOST_DETOURS 8192
#define DETOUR_READ_BYTES 128

/* Its entries are added to an origin, perhaps after scaling. */
struct jump_table {
	uint64_t address, origin;
	size_t count;
	int32_t scale;
	uint8_t entry_size;
	bool is_signed;
};

struct scan {
	struct boundaries *boundaries;
	const struct code_bytes *code;
	table_reader *read;
	void *context;
	size_t table_reads;
	size_t detoured;
	TABLE(uint64_t) outside;	   /* the addresses that detours have been to */
	uint64_t constants[MAX_REGISTERS]; /* the last PC-relative address put in each register */
	struct jump_table table;	   /* the last of those to be indexed */
	uint8_t entry_register;		   /* which took its entry */
	uint64_t limit;			   /* the last constant that was compared with */
	uint64_t limits[MAX_REGISTERS];	   /* the same for each register; 0 once it has changed */
	uint64_t intact;  /* a mask of the registers that still hold their constant */
	uint64_t written; /* a mask of the registers that have changed */
};

static bool mark(struct boundaries *boundaries, uint64_t address, uint8_t marks)
{
	uint64_t at = address - boundaries->start;

	if (at < boundaries->size)
		boundaries->marks[at] |= marks;
	return at < boundaries->size;
}

/* A table's length is not recorded: it ends where an entry leads out of the function. */
static void mark_table(struct scan *scan, struct jump_table table)
{
	size_t size = table.entry_size, spare = 64 - size * 8;

	for (size_t i = 0; i < table.count && scan->table_reads++ < MOST_TABLE_READS; i++) {
		uint64_t entry = 0;

		if (!scan->read(scan->context, table.address + i * size, &entry, size))
			return;
		if (table.is_signed)
			entry = (int64_t)(entry << spare) >> spare;
		/* A default case may have been moved to a cold section, and come first. */
		if (!mark(scan->boundaries, table.origin + entry * table.scale, OPEN_TARGET) &&
		    i >= 8)
			return;
	}
}

static void follow_tables(struct scan *scan, const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory[0];
	bool indexed = instruction->memory_count && memory->index != REGISTER_NONE;
	bool sums = instruction->operation == OPERATION_ADDRESS;
	uint64_t base = memory->base < MAX_REGISTERS ? scan->constants[memory->base] : 0;
	uint64_t address = base + memory->displacement;
	struct jump_table *table = &scan->table;
	bool is_constant =
		memory->base == REGISTER_PC || (base && scan->intact >> memory->base & 1);
	uint64_t limit =
		(memory->index < MAX_REGISTERS ? scan->limits[memory->index] : 0) ?: scan->limit;

	scan->intact &= ~instruction->writes;
	for (uint64_t rest = instruction->writes; rest; rest &= rest - 1)
		scan->limits[__builtin_ctzll(rest) % MAX_REGISTERS] = 0;
	if (instruction->comparison == COMPARISON_SUBTRACT &&
	    instruction->source == REGISTER_NONE) {
		scan->limit = instruction->immediate;
		if (instruction->destination < MAX_REGISTERS)
			scan->limits[instruction->destination] = scan->limit;
	}
	if (sums && memory->index == REGISTER_NONE && is_constant) {
		scan->constants[instruction->destination] = address;
		scan->intact |= 1ULL << instruction->destination;
	} else if (sums && base && table->address && memory->index == scan->entry_register) {
		table->origin = base;
		table->scale = memory->scale;
		table->is_signed |= memory->index_signed;
	} else if (indexed && (base || memory->base == REGISTER_NONE) &&
		   memory->scale == memory->size && memory->size <= WORD_SIZE &&
		   (instruction->operation == OPERATION_LOAD || instruction->flow == FLOW_JUMP)) {
		bool absolute = memory->size == WORD_SIZE, narrow = memory->size < 4;

		/* Any narrow entry leads into the function, so only the range check tells the end.
		 */
		*table = (struct jump_table){
			.address = address,
			.origin = absolute ? 0 : address,
			.count = narrow ? MIN(limit + 1, MOST_TABLE_ENTRIES) : MOST_TABLE_ENTRIES,
			.scale = 1,
			.entry_size = memory->size,
			.is_signed = !narrow || instruction->sign_extends,
		};
		scan->entry_register = instruction->destination;
	}
	if (instruction->flow == FLOW_JUMP && !instruction->target && table->address)
		mark_table(scan, take_or(*table, (struct jump_table){}));
}

/* A register is saved by a push, or by a store to the stack before anything has changed it. */
static void note_saves(struct scan *scan, const struct instruction *instruction)
{
	const struct arch *arch = scan->code->arch;
	uint64_t *saved = &scan->boundaries->saved;

	if (instruction->operation == OPERATION_PUSH && instruction->destination < MAX_REGISTERS)
		*saved |= 1ULL << instruction->destination;
	if (!arch->call_pushes && instruction->operation == OPERATION_STORE &&
	    instruction->memory->base == arch->stack_register)
		*saved |= (1ULL << instruction->source | 1ULL << instruction->second) &
			  ~scan->written;
	scan->written |= instruction->writes;
}

/* `held` has the bytes that were last read. Near the end of a segment only fewer can be. */
static bool decode_outside(struct scan *scan, struct instruction *instruction, uint64_t address,
			   struct code_bytes *held, uint8_t bytes[DETOUR_READ_BYTES])
{
	if (instruction_decode(instruction, held, address))
		return true;
	*held = (struct code_bytes){ address, DETOUR_READ_BYTES, bytes, scan->code->arch };
	while (held->size && !scan->read(scan->context, address, bytes, held->size))
		held->size =
			held->size > MAX_INSTRUCTION_SIZE ? MAX_INSTRUCTION_SIZE : held->size - 1;
	return instruction_decode(instruction, held, address);
}

/* Compilers move a function's unlikely paths to a cold part, far away, which jumps back. */
static void follow_detour(struct scan *scan, uint64_t start)
{
	autofree VEC(uint64_t) stack = {};
	uint8_t bytes[DETOUR_READ_BYTES];
	struct code_bytes held = {};
	struct instruction next;

	vec_push(&stack, start);
	for (int i = 0; stack.count && i < MOST_DETOUR && scan->detoured++ < MOST_DETOURS; i++) {
		uint64_t address = stack.items[--stack.count];

		if (mark(scan->boundaries, address, OPEN_TARGET) ||
		    table_find(&scan->outside.table, &address) ||
		    !decode_outside(scan, &next, address, &held, bytes))
			continue;
		table_intern(&scan->outside.table, &address);
		if (next.target && next.flow != FLOW_CALL)
			vec_push(&stack, next.target);
		if (next.flow != FLOW_JUMP && next.flow != FLOW_RETURN)
			vec_push(&stack, address + next.length);
	}
}

static bool is_atomic(const struct scan *scan, const struct instruction *instruction)
{
	return (instruction->drains_stores && instruction->memory_count) ||
	       (scan->read &&
		called_atomic(instruction, scan->code->arch, scan->read, scan->context));
}

static void sweep(struct scan *scan, size_t at)
{
	const struct code_bytes *code = scan->code;
	struct instruction instruction;

	while (at < code->size) {
		uint64_t address = code->start + at;

		if (!instruction_decode(&instruction, code, address)) {
			at++;
			continue;
		}
		mark(scan->boundaries, address,
		     MARK_START | (instruction.landing ? OPEN_TARGET : 0));
		if (instruction.target && mark(scan->boundaries, instruction.target, MARK_TARGET))
			vec_push(&scan->boundaries->jumps,
				 (struct jump){ at, instruction.target - code->start,
						instruction.comparison ? ANY_FLAGS
								       : instruction.taken_if });
		else if (instruction.target && instruction.flow != FLOW_CALL && scan->read)
			follow_detour(scan, instruction.target);
		note_saves(scan, &instruction);
		if (!scan->boundaries->has_atomic)
			scan->boundaries->has_atomic = is_atomic(scan, &instruction);
		if (scan->read)
			follow_tables(scan, &instruction);
		at += instruction.length;
	}
}

static void allocate(struct boundaries *boundaries, const struct code_bytes *code)
{
	*boundaries = (struct boundaries){
		.start = code->start,
		.size = code->size,
		.marks = xcalloc(code->size, 1),
	};
}

void boundaries_init(struct boundaries *boundaries, const struct code_bytes *function,
		     table_reader *read, void *context)
{
	struct scan scan = {
		.boundaries = boundaries,
		.code = function,
		.read = read,
		.context = context,
	};

	allocate(boundaries, function);
	mark(boundaries, function->start, OPEN_TARGET);
	table_init(&scan.outside.table, sizeof(uint64_t), sizeof(uint64_t));
	sweep(&scan, 0);
	table_deinit(&scan.outside.table);
}

/* The first start whose decoding ends, as most do, in one same instruction just before `end`. */
static size_t elect_start(const struct code_bytes *window, size_t end)
{
	/* For each start, the length of the last instruction on its way; 0 if it misses `end`. */
	autofree uint8_t *last_length = xcalloc(end, 1);
	size_t votes[MAX_INSTRUCTION_SIZE + 1] = {}, voters = MIN(VOTERS, end), winner = 1;
	struct instruction instruction;

	for (size_t at = end; at-- > 0;) {
		if (!instruction_decode(&instruction, window, window->start + at) ||
		    at + instruction.length > end)
			continue;
		last_length[at] = at + instruction.length == end
					  ? instruction.length
					  : last_length[at + instruction.length];
	}
	for (size_t at = 0; at < voters; at++)
		votes[last_length[at]]++;
	for (size_t length = 1; length <= MAX_INSTRUCTION_SIZE; length++)
		if (votes[length] > votes[winner])
			winner = length;
	for (size_t at = 0; at < voters; at++)
		if (last_length[at] == winner)
			return at;
	return end;
}

void boundaries_guess(struct boundaries *boundaries, const struct code_bytes *window, uint64_t ip)
{
	struct scan scan = { .boundaries = boundaries, .code = window };
	size_t end = ip - window->start, start = elect_start(window, end);

	allocate(boundaries, window);
	sweep(&scan, start);
	memset(boundaries->marks, 0,
	       MIN(start + SETTLING_BYTES, end - MIN(end, MAX_INSTRUCTION_SIZE)));
}

void boundaries_deinit(struct boundaries *boundaries)
{
	free(take(boundaries->marks));
	vec_free(&boundaries->jumps);
	boundaries->size = 0;
}

uint32_t boundaries_jumped_if(const struct boundaries *boundaries, uint64_t ip)
{
	uint32_t at = ip - boundaries->start, loop_start = 0, states = 0;

	if (boundaries_at(boundaries, ip) & MARK_OPEN)
		return ANY_FLAGS;
	/* Compilers put a loop's test last, and enter the loop by a jump to it: find that loop. */
	vec_for_each(jump, &boundaries->jumps)
		if (jump->from >= at && jump->to < at && jump->taken_if != ANY_FLAGS)
			loop_start = MAX(loop_start, jump->to);
	vec_for_each(jump, &boundaries->jumps)
		if (jump->to == at && jump->from >= loop_start)
			states |= jump->taken_if;
	return states;
}
