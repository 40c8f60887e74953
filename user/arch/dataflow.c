/* Runs a function on symbols, not numbers, until what each instruction sees stops changing. */
#include "arch/dataflow.h"

#include <string.h>

#include "arch/slots.h"

#define PLACE_COUNT (MAX_REGISTERS + MAX_SLOTS)
#define PLACE_TEMPORARY PLACE_COUNT    /* of a loaded value that is only an operand */
#define PLACE_SECOND (PLACE_COUNT + 1) /* of the second value of a pair */
#define MAX_PASSES 32

/* Ids in the table of sums; 0 is "not known", which a register never is once it was reached. */
struct state {
	uint32_t values[PLACE_COUNT];
};

struct dataflow {
	const struct arch *arch;
	const struct flowgraph *graph;
	const struct instruction *block; /* in place of the graph, in an exact dataflow */
	unsigned int flags;
	TABLE(struct sum) sums;
	TABLE(struct unknown) unknowns;
	struct state *before; /* for each vertex */
	struct slots slots;
};

static const struct instruction *instruction_at(const struct dataflow *flow, uint32_t vertex)
{
	return flow->block ? &flow->block[vertex]
			   : &flow->graph->vertices.items[vertex].instruction;
}

static uint32_t intern(struct dataflow *flow, struct sum sum)
{
	return table_intern(&flow->sums.table, &sum);
}

static uint32_t add_unknown(struct dataflow *flow, uint32_t vertex, unsigned int place,
			    enum unknown_origin origin)
{
	return table_id(&flow->unknowns, .vertex = vertex, .place = place, .origin = origin);
}

static struct sum fresh(struct dataflow *flow, uint32_t vertex, unsigned int place,
			enum unknown_origin origin)
{
	return sum_of(add_unknown(flow, vertex, place, origin), 1);
}

static struct sum held(const struct dataflow *flow, const struct state *state, unsigned int place)
{
	return flow->sums.rows[state->values[place]];
}

static struct sum in_register(const struct dataflow *flow, const struct state *state,
			      unsigned int number)
{
	if (number == REGISTER_PC)
		return sum_of(UNKNOWN_IMAGE, 1);
	return number < MAX_REGISTERS ? held(flow, state, number) : (struct sum){};
}

static bool as_slot(const struct dataflow *flow, const struct sum *address, struct slot *slot)
{
	*slot = (struct slot){ address->terms[0].unknown, address->constant };
	return address->terms[0].factor == 1 && !address->terms[1].factor &&
	       flow->unknowns.rows[slot->base].origin == ORIGIN_STACK;
}

/* The value in the slot at `address`, or 0. */
static uint32_t stored(const struct dataflow *flow, const struct state *state,
		       const struct sum *address)
{
	struct slot slot;
	int index = as_slot(flow, address, &slot) ? slots_find(&flow->slots, slot) : -1;

	return index < 0 ? 0 : state->values[MAX_REGISTERS + index];
}

/* `value` is 0 unless a whole register is stored. */
static void store(struct dataflow *flow, struct state *state, const struct sum *address,
		  unsigned int size, uint32_t value)
{
	struct slot slot;

	if (!as_slot(flow, address, &slot))
		return;
	for (int i = 0; i < flow->slots.count; i++)
		if (slot_overlaps(flow->slots.items[i], slot, size))
			state->values[MAX_REGISTERS + i] = 0;

	int index = value ? slots_add(&flow->slots, slot) : -1;

	if (index >= 0)
		state->values[MAX_REGISTERS + index] = value;
}

static bool sum_with_index(const struct dataflow *flow, const struct state *state,
			   const struct memory_operand *memory, struct sum index, uint64_t scale,
			   struct sum *address)
{
	struct sum base = in_register(flow, state, memory->base);
	struct sum segment = sum_of(UNKNOWN_THREAD, 1);

	*address = (struct sum){ .constant = memory->displacement };
	return sum_add(address, &base, 1) && sum_add(address, &index, scale) &&
	       sum_add(address, &segment, memory->segment != SEGMENT_NONE);
}

/* If a narrow index does not overflow. */
static bool address_of(const struct dataflow *flow, const struct state *state,
		       const struct memory_operand *memory, struct sum *address)
{
	return sum_with_index(flow, state, memory, in_register(flow, state, memory->index),
			      memory->scale, address);
}

/* An unknown for a load or a narrow value: the instruction's source, or its result at `place`. */
static struct sum extended(struct dataflow *flow, uint32_t vertex, unsigned int place,
			   enum unknown_origin origin, struct sum value)
{
	const struct instruction *instruction = instruction_at(flow, vertex);
	bool source = place >= PLACE_TEMPORARY;
	uint8_t size = source ? instruction->source_size : instruction->destination_size;

	if (size == WORD_SIZE && origin == ORIGIN_EXTEND)
		return value;
	return sum_of(table_id(&flow->unknowns, vertex, place, origin, { value }, size,
			       source && instruction->sign_extends),
		      1);
}

static struct sum load(struct dataflow *flow, const struct state *state, uint32_t vertex,
		       unsigned int place)
{
	const struct instruction *instruction = instruction_at(flow, vertex);
	const struct memory_operand *memory = instruction->memory;
	unsigned int size = memory->size >> instruction->paired;
	uint64_t offset = place == PLACE_SECOND ? size : 0;
	struct sum address, thread = sum_of(UNKNOWN_THREAD, 1);

	if (flow->block && instruction->operation == OPERATION_LOAD)
		return extended(flow, vertex, place, ORIGIN_LOAD,
				(struct sum){ .constant = offset });
	if (flow->block || size != WORD_SIZE || memory->opaque ||
	    !address_of(flow, state, memory, &address))
		return fresh(flow, vertex, place, ORIGIN_OTHER);
	address.constant += offset;
	/* The word at the thread pointer is the thread pointer. */
	if (memory->segment == SEGMENT_THREAD && !memcmp(&address, &thread, sizeof(thread)))
		return thread;

	uint32_t value = stored(flow, state, &address);

	if (value)
		return flow->sums.rows[value];

	uint32_t unknown = add_unknown(flow, vertex, place, ORIGIN_LOAD);

	flow->unknowns.rows[unknown].operands[0] = address;
	return sum_of(unknown, 1);
}

static struct sum source_of(struct dataflow *flow, const struct state *state, uint32_t vertex)
{
	const struct instruction *instruction = instruction_at(flow, vertex);

	if (instruction->memory_count)
		return load(flow, state, vertex, PLACE_TEMPORARY);
	if (instruction->source < MAX_REGISTERS)
		return held(flow, state, instruction->source);
	return (struct sum){ .constant = instruction->immediate };
}

static struct sum either(struct dataflow *flow, uint32_t vertex, struct sum a, struct sum b)
{
	uint32_t unknown = add_unknown(flow, vertex, 0, ORIGIN_SELECT);

	flow->unknowns.rows[unknown].operands[0] = a;
	flow->unknowns.rows[unknown].operands[1] = b;
	return sum_of(unknown, 1);
}

static bool is_flag(const struct dataflow *flow, const struct sum *value)
{
	const struct unknown *unknown = &flow->unknowns.rows[value->terms[0].unknown];

	return instruction_at(flow, unknown->vertex)->operation == OPERATION_FLAG &&
	       !value->terms[1].factor;
}

/* The sum of an ADDRESS or a MULTIPLY_ADD, one of whose factors must be a constant. */
static bool compute_sum(struct dataflow *flow, const struct state *state, uint32_t vertex,
			struct sum *value)
{
	const struct instruction *instruction = instruction_at(flow, vertex);
	const struct memory_operand *memory = instruction->memory;
	struct sum index = in_register(flow, state, memory->index);
	struct sum factor = { .constant = 1 };

	if (instruction->operation == OPERATION_MULTIPLY_ADD) {
		struct sum source = in_register(flow, state, instruction->source);

		factor = source.terms[0].factor ? index : source;
		index = source.terms[0].factor ? source : index;
	}
	if (factor.terms[0].factor || factor.constant > INT32_MAX)
		return false;
	if (memory->index_size && flow->block)
		index = sum_of(table_id(&flow->unknowns, vertex, PLACE_TEMPORARY, ORIGIN_EXTEND,
					{ index }, memory->index_size, memory->index_signed),
			       1);
	else if (memory->index_size && memory->index_size < 4 && !is_flag(flow, &index))
		index = fresh(flow, vertex, PLACE_TEMPORARY, ORIGIN_OTHER);
	return sum_with_index(flow, state, memory, index, memory->scale * factor.constant, value);
}

/* The new value of the destination, if arithmetic on 32 bits does not overflow. */
static bool compute(struct dataflow *flow, const struct state *state, uint32_t vertex,
		    struct sum *value)
{
	const struct instruction *instruction = instruction_at(flow, vertex);
	unsigned int place = instruction->destination;
	uint64_t mask = instruction->immediate;
	struct sum source;

	*value = held(flow, state, place);
	switch (instruction->operation) {
	case OPERATION_MOVE:
	case OPERATION_LOAD:
		*value = source_of(flow, state, vertex);
		return flow->block || instruction->source_size >= 4 || is_flag(flow, value);
	case OPERATION_ADDRESS:
	case OPERATION_MULTIPLY_ADD:
		return compute_sum(flow, state, vertex, value);
	case OPERATION_INSERT:
		value->constant =
			(value->constant & ~(0xffffULL << instruction->inserts_at)) | mask;
		return !value->terms[0].factor;
	case OPERATION_ADD:
	case OPERATION_SUBTRACT:
		source = source_of(flow, state, vertex);
		return sum_add(value, &source, instruction->operation == OPERATION_ADD ? 1 : -1);
	case OPERATION_MULTIPLY:
		source = source_of(flow, state, vertex);
		*value = (struct sum){};
		return sum_add(value, &source, instruction->immediate);
	case OPERATION_MASK:
		*value = place == flow->arch->stack_register
				 ? fresh(flow, vertex, place, ORIGIN_STACK)
				 : sum_of(add_unknown(flow, vertex, place, ORIGIN_OTHER),
					  mask & -mask);
		return true;
	case OPERATION_CLEAR:
		*value = (struct sum){};
		return true;
	case OPERATION_SELECT:
		*value = either(flow, vertex, in_register(flow, state, instruction->second),
				source_of(flow, state, vertex));
		return true;
	case OPERATION_FLAG:
		*value = either(flow, vertex, (struct sum){}, (struct sum){ .constant = 1 });
		return true;
	default:
		return false;
	}
}

/* Cuts what compute() gave to the widths of the instruction's operands. */
static struct sum cut_to_size(struct dataflow *flow, uint32_t vertex, struct sum value)
{
	const struct instruction *instruction = instruction_at(flow, vertex);
	bool moves = instruction->operation == OPERATION_MOVE;

	if (moves)
		value = extended(flow, vertex, PLACE_TEMPORARY, ORIGIN_EXTEND, value);
	if ((moves || instruction->operation == OPERATION_LOAD) && !instruction->sign_extends &&
	    instruction->source_size <= instruction->destination_size)
		return value;
	return extended(flow, vertex, instruction->destination, ORIGIN_EXTEND, value);
}

static void write_memory(struct dataflow *flow, struct state *state,
			 const struct instruction *instruction)
{
	const struct memory_operand *memory = instruction->memory;
	unsigned int size = memory->size >> instruction->paired;
	bool whole = instruction->operation == OPERATION_STORE && size == WORD_SIZE;
	struct sum address, constant = { .constant = instruction->immediate };

	if (!instruction->memory_count || !(memory->kind & ACCESS_STORE) ||
	    !address_of(flow, state, memory, &address))
		return;
	for (int half = 0; half <= instruction->paired; half++, address.constant += size) {
		uint8_t source = half ? instruction->second : instruction->source;
		uint32_t value = 0;

		if (whole)
			value = source < MAX_REGISTERS ? state->values[source]
						       : intern(flow, constant);
		store(flow, state, &address, size, value);
	}
}

/* Sets the base that an access moves, and the second register of a pair; gives a mask of them. */
static uint64_t write_others(struct dataflow *flow, struct state *state, uint32_t vertex)
{
	const struct instruction *instruction = instruction_at(flow, vertex);
	const struct state *before = &flow->before[vertex];
	uint8_t base = instruction->memory->base, second = instruction->second;
	uint64_t written = 0;

	if (instruction->advance) {
		struct sum moved = held(flow, before, base);

		moved.constant += instruction->advance;
		state->values[base] = intern(flow, moved);
		written |= 1ULL << base;
	}
	if (instruction->paired && instruction->operation == OPERATION_LOAD &&
	    second < MAX_REGISTERS) {
		state->values[second] = intern(flow, load(flow, before, vertex, PLACE_SECOND));
		written |= 1ULL << second;
	}
	return written;
}

/* Whether the register is one that a function finds its own frame by, and passes to no other. */
static bool holds_frame(const struct arch *arch, unsigned int number)
{
	return number == arch->stack_register ||
	       (number == arch->frame_register && !arch->call_pushes);
}

/* Gives the registers that the call changes. */
static uint64_t call(struct dataflow *flow, struct state *state, uint64_t writes)
{
	for (int i = 0; i < flow->slots.count; i++)
		if (flow->slots.escaped[i])
			state->values[MAX_REGISTERS + i] = 0;
	if (flow->flags & DATAFLOW_CALLER_SAVES)
		writes = ~(1ULL << flow->arch->frame_register);
	return writes & ~(1ULL << flow->arch->stack_register);
}

static void move_stack(struct dataflow *flow, struct state *state, bool pushes)
{
	struct sum top = held(flow, state, flow->arch->stack_register);

	top.constant += pushes ? -WORD_SIZE : WORD_SIZE;
	state->values[flow->arch->stack_register] = intern(flow, top);
	if (pushes)
		store(flow, state, &top, WORD_SIZE, 0);
}

static struct state execute(struct dataflow *flow, uint32_t id)
{
	const struct instruction *instruction = instruction_at(flow, id);
	bool pushes = instruction->operation == OPERATION_PUSH;
	unsigned int destination = instruction->destination;
	bool calls = instruction->flow == FLOW_CALL;
	struct state state = flow->before[id];
	uint64_t writes = instruction->writes;
	struct slot slot;
	struct sum value;

	write_memory(flow, &state, instruction);
	if (calls) {
		writes = call(flow, &state, writes);
	} else if (!flow->block && (pushes || instruction->operation == OPERATION_POP)) {
		move_stack(flow, &state, pushes);
		writes &= ~(1ULL << flow->arch->stack_register);
	} else if (destination < MAX_REGISTERS && writes >> destination & 1 &&
		   compute(flow, &state, id, &value)) {
		state.values[destination] =
			intern(flow, flow->block ? cut_to_size(flow, id, value) : value);
		writes &= ~(1ULL << destination);
		if (!holds_frame(flow->arch, destination) && as_slot(flow, &value, &slot))
			slots_escape(&flow->slots, slot);
	}
	if (instruction->advance || instruction->paired)
		writes &= ~write_others(flow, &state, id);
	for (unsigned int i = 0; i < flow->arch->register_count; i++) {
		enum unknown_origin origin =
			calls && i == flow->arch->result_register ? ORIGIN_CALL : ORIGIN_OTHER;

		if (writes >> i & 1)
			state.values[i] = intern(flow, fresh(flow, id, i, origin));
	}
	return state;
}

static bool is_join(const struct dataflow *flow, uint32_t value, uint32_t vertex,
		    unsigned int place)
{
	const struct sum *sum = &flow->sums.rows[value];
	const struct unknown *unknown = &flow->unknowns.rows[sum->terms[0].unknown];

	return unknown->origin == ORIGIN_JOIN && unknown->vertex == vertex &&
	       unknown->place == place;
}

/* A place that was once found to differ stays a join, so that the passes come to an end. */
static struct state merge_predecessors(struct dataflow *flow, uint32_t id)
{
	const vertex_list *predecessors = &flow->graph->vertices.items[id].predecessors;
	struct state merged = execute(flow, predecessors->items[0]);

	for (size_t i = 1; i < predecessors->count; i++) {
		if (!flow->before[predecessors->items[i]].values[0])
			continue;

		struct state other = execute(flow, predecessors->items[i]);

		for (unsigned int place = 0; place < PLACE_COUNT; place++) {
			uint32_t *value = &merged.values[place];

			/* Only a call that never returns makes stack pointers seem to differ. */
			if (place == flow->arch->stack_register)
				continue;
			if (!*value || !other.values[place])
				*value = 0;
			else if (*value != other.values[place] ||
				 is_join(flow, flow->before[id].values[place], id, place))
				*value = intern(flow, fresh(flow, id, place, ORIGIN_JOIN));
		}
	}
	return merged;
}

static bool run_pass(struct dataflow *flow)
{
	bool changed = false;

	for (size_t i = 1; i < flow->graph->order.count; i++) {
		uint32_t id = flow->graph->order.items[i];
		struct state state = merge_predecessors(flow, id);

		changed |= memcmp(&state, &flow->before[id], sizeof(state)) != 0;
		flow->before[id] = state;
	}
	return changed;
}

/* Nothing is known on the way in to the entry, nor to code that only an exception reaches. */
static void enter(struct dataflow *flow, uint32_t vertex)
{
	for (unsigned int i = 0; i < flow->arch->register_count; i++) {
		enum unknown_origin origin =
			i == flow->arch->stack_register ? ORIGIN_STACK : ORIGIN_OTHER;

		flow->before[vertex].values[i] = intern(flow, fresh(flow, vertex, i, origin));
	}
}

static struct dataflow *allocate(const struct arch *arch, uint32_t vertex_count)
{
	struct dataflow *flow = xcalloc(1, sizeof(*flow));

	flow->arch = arch;
	flow->before = xcalloc(vertex_count, sizeof(*flow->before));
	table_init(&flow->sums.table, sizeof(struct sum), sizeof(struct sum));
	slots_init(&flow->slots);
	table_init(&flow->unknowns.table, sizeof(struct unknown),
		   offsetof(struct unknown, operands));
	for (unsigned int id = UNKNOWN_FRAME; id <= UNKNOWN_THREAD; id++)
		add_unknown(flow, 0, PLACE_SECOND + id,
			    id == UNKNOWN_FRAME ? ORIGIN_STACK : ORIGIN_OTHER);
	return flow;
}

struct dataflow *dataflow_create_exact(const struct arch *arch, const struct instruction *block,
				       uint32_t count)
{
	struct dataflow *flow = allocate(arch, count + 1);

	flow->block = block;
	/* What the registers came in with must not be taken for what an instruction writes. */
	enter(flow, count);
	flow->before[0] = flow->before[count];
	for (uint32_t id = 1; id < count; id++)
		flow->before[id] = execute(flow, id - 1);
	return flow;
}

struct dataflow *dataflow_create(const struct flowgraph *graph, unsigned int flags)
{
	struct dataflow *flow = allocate(graph->arch, graph->vertices.count);
	struct sum top = sum_of(UNKNOWN_FRAME, 1);

	flow->graph = graph;
	flow->flags = flags;
	for (uint32_t id = 0; id < graph->vertices.count; id++)
		if (!id || !graph->vertices.items[id].rank)
			enter(flow, id);
	top.constant = -graph->arch->call_pushes;
	if (!(flags & DATAFLOW_FRAGMENT))
		flow->before[0].values[flow->arch->stack_register] = intern(flow, top);

	for (int pass = 0; pass < MAX_PASSES; pass++)
		if (!run_pass(flow))
			return flow;
	dataflow_destroy(flow);
	return NULL;
}

void dataflow_destroy(struct dataflow *flow)
{
	if (!flow)
		return;
	table_deinit(&flow->sums.table);
	table_deinit(&flow->unknowns.table);
	slots_deinit(&flow->slots);
	free(flow->before);
	free(flow);
}

struct sum dataflow_register(const struct dataflow *flow, uint32_t vertex, unsigned int number)
{
	return in_register(flow, &flow->before[vertex], number);
}

bool dataflow_slot(const struct dataflow *flow, uint32_t vertex, const struct sum *address,
		   struct sum *value)
{
	uint32_t id = stored(flow, &flow->before[vertex], address);

	*value = flow->sums.rows[id];
	return id;
}

bool dataflow_address(const struct dataflow *flow, uint32_t vertex, struct sum *address)
{
	const struct instruction *instruction = instruction_at(flow, vertex);

	return instruction->memory_count == 1 && !instruction->memory->opaque &&
	       !instruction->walks &&
	       address_of(flow, &flow->before[vertex], instruction->memory, address);
}

struct unknown dataflow_unknown(const struct dataflow *flow, uint32_t unknown)
{
	return flow->unknowns.rows[unknown];
}

void dataflow_choices(struct dataflow *flow, uint32_t id, choice_list *choices)
{
	struct unknown unknown = dataflow_unknown(flow, id);

	if (unknown.origin == ORIGIN_SELECT) {
		vec_push(choices, ((struct choice){ unknown.operands[0], unknown.vertex }));
		vec_push(choices, ((struct choice){ unknown.operands[1], unknown.vertex }));
	} else if (unknown.origin == ORIGIN_JOIN) {
		vec_for_each(from, &flow->graph->vertices.items[unknown.vertex].predecessors) {
			struct state after = execute(flow, *from);

			vec_push(choices,
				 ((struct choice){ held(flow, &after, unknown.place), *from }));
		}
	}
}
