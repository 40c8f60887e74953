/* Runs a function on symbols, not numbers, until what each instruction sees stops changing. */
#include "arch/dataflow.h"

#include <string.h>

#include "arch/slots.h"

#define PLACE_COUNT (REGISTER_COUNT + MAX_SLOTS)
#define PLACE_TEMPORARY PLACE_COUNT /* of a loaded value that is only an operand */
#define MAX_PASSES 32

/* Ids in the table of sums; 0 is "not known", which a register never is once it was reached. */
struct state {
	uint32_t values[PLACE_COUNT];
};

struct dataflow {
	const struct flowgraph *graph;
	unsigned int flags;
	TABLE(struct sum) sums;
	TABLE(struct unknown) unknowns;
	struct state *before; /* for each vertex */
	struct slots slots;
};

static uint32_t intern(struct dataflow *flow, struct sum sum)
{
	return table_intern(&flow->sums.table, &sum);
}

static uint32_t add_unknown(struct dataflow *flow, uint32_t vertex, unsigned int place,
			    enum origin origin)
{
	return table_id(&flow->unknowns, .vertex = vertex, .place = place, .origin = origin);
}

static struct sum fresh(struct dataflow *flow, uint32_t vertex, unsigned int place,
			enum origin origin)
{
	return sum_of(add_unknown(flow, vertex, place, origin), 1);
}

static struct sum held(const struct dataflow *flow, const struct state *state, unsigned int place)
{
	return flow->sums.rows[state->values[place]];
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

	return index < 0 ? 0 : state->values[REGISTER_COUNT + index];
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
			state->values[REGISTER_COUNT + i] = 0;

	int index = value ? slots_add(&flow->slots, slot) : -1;

	if (index >= 0)
		state->values[REGISTER_COUNT + index] = value;
}

static bool address_of(const struct dataflow *flow, const struct state *state,
		       const struct memory_operand *memory, struct sum *address)
{
	struct sum base = {}, index = {}, segment = {};

	if (memory->base < REGISTER_COUNT)
		base = held(flow, state, memory->base);
	else if (memory->base == REGISTER_PC)
		base = sum_of(UNKNOWN_IMAGE, 1);
	if (memory->index < REGISTER_COUNT)
		index = held(flow, state, memory->index);
	if (memory->segment != SEGMENT_NONE)
		segment = sum_of(UNKNOWN_THREAD, 1);
	*address = (struct sum){ .constant = memory->displacement };
	return sum_add(address, &base, 1) && sum_add(address, &index, memory->scale) &&
	       sum_add(address, &segment, 1);
}

static struct sum load(struct dataflow *flow, const struct state *state, uint32_t vertex)
{
	const struct memory_operand *memory =
		flow->graph->vertices.items[vertex].instruction.memory;
	struct sum address, thread = sum_of(UNKNOWN_THREAD, 1);

	if (memory->size != WORD_SIZE || memory->opaque ||
	    !address_of(flow, state, memory, &address))
		return fresh(flow, vertex, PLACE_TEMPORARY, ORIGIN_OTHER);
	/* The word at the thread pointer is the thread pointer. */
	if (memory->segment == SEGMENT_THREAD && !memcmp(&address, &thread, sizeof(thread)))
		return thread;

	uint32_t value = stored(flow, state, &address);

	if (value)
		return flow->sums.rows[value];

	uint32_t unknown = add_unknown(flow, vertex, PLACE_TEMPORARY, ORIGIN_LOAD);

	flow->unknowns.rows[unknown].operands[0] = address;
	return sum_of(unknown, 1);
}

static struct sum source_of(struct dataflow *flow, const struct state *state, uint32_t vertex)
{
	const struct instruction *instruction = &flow->graph->vertices.items[vertex].instruction;

	if (instruction->memory_count)
		return load(flow, state, vertex);
	if (instruction->source < REGISTER_COUNT)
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

	return flow->graph->vertices.items[unknown->vertex].idiom == IDIOM_FLAG &&
	       !value->terms[1].factor;
}

/* `value` comes in as the destination's old one. */
static bool apply_idiom(struct dataflow *flow, const struct state *state, uint32_t id,
			struct sum *value)
{
	const struct vertex *vertex = &flow->graph->vertices.items[id];
	unsigned int place = vertex->instruction.destination;
	uint64_t mask = vertex->instruction.immediate;
	struct sum source;

	switch (vertex->idiom) {
	case IDIOM_ADD_LOADED:
		source = source_of(flow, state, id);
		return sum_add(value, &source, 1);
	case IDIOM_MASK:
		if (place == REGISTER_STACK)
			*value = fresh(flow, id, place, ORIGIN_STACK);
		else
			*value = sum_of(add_unknown(flow, id, place, ORIGIN_OTHER), mask & -mask);
		return true;
	case IDIOM_CLEAR:
		*value = (struct sum){};
		return true;
	case IDIOM_SELECT:
		*value = either(flow, id, *value, source_of(flow, state, id));
		return true;
	case IDIOM_FLAG:
		*value = either(flow, id, (struct sum){}, (struct sum){ .constant = 1 });
		return true;
	default:
		return false;
	}
}

/* The new value of the destination. Arithmetic on 32 bits is taken not to overflow. */
static bool compute(struct dataflow *flow, const struct state *state, uint32_t vertex,
		    struct sum *value)
{
	const struct instruction *instruction = &flow->graph->vertices.items[vertex].instruction;
	struct sum source;

	*value = held(flow, state, instruction->destination);
	switch (instruction->operation) {
	case OPERATION_MOVE:
	case OPERATION_LOAD:
		*value = source_of(flow, state, vertex);
		return instruction->source_size >= 4 || is_flag(flow, value);
	case OPERATION_ADDRESS:
		return address_of(flow, state, instruction->memory, value);
	case OPERATION_ADD:
	case OPERATION_SUBTRACT:
		source = source_of(flow, state, vertex);
		return sum_add(value, &source, instruction->operation == OPERATION_ADD ? 1 : -1);
	case OPERATION_MULTIPLY:
		source = source_of(flow, state, vertex);
		*value = (struct sum){};
		return sum_add(value, &source, instruction->immediate);
	default:
		return apply_idiom(flow, state, vertex, value);
	}
}

static void write_memory(struct dataflow *flow, struct state *state,
			 const struct instruction *instruction)
{
	const struct memory_operand *memory = instruction->memory;
	bool whole = instruction->operation == OPERATION_STORE && memory->size == WORD_SIZE;
	struct sum address, constant = { .constant = instruction->immediate };
	uint32_t value = 0;

	if (!instruction->memory_count || !(memory->kind & ACCESS_STORE) ||
	    !address_of(flow, state, memory, &address))
		return;
	if (whole)
		value = instruction->source < REGISTER_COUNT ? state->values[instruction->source]
							     : intern(flow, constant);
	store(flow, state, &address, memory->size, value);
}

/* Gives the registers that the call changes. */
static uint32_t call(struct dataflow *flow, struct state *state, uint32_t writes)
{
	for (int i = 0; i < flow->slots.count; i++)
		if (flow->slots.escaped[i])
			state->values[REGISTER_COUNT + i] = 0;
	if (flow->flags & DATAFLOW_CALLER_SAVES)
		writes = ~(1U << REGISTER_FRAME);
	return writes & ~(1U << REGISTER_STACK);
}

static void move_stack(struct dataflow *flow, struct state *state, enum idiom idiom)
{
	struct sum top = held(flow, state, REGISTER_STACK);

	top.constant += idiom == IDIOM_PUSH ? -WORD_SIZE : WORD_SIZE;
	state->values[REGISTER_STACK] = intern(flow, top);
	if (idiom == IDIOM_PUSH)
		store(flow, state, &top, WORD_SIZE, 0);
}

static struct state execute(struct dataflow *flow, uint32_t id)
{
	const struct vertex *vertex = &flow->graph->vertices.items[id];
	const struct instruction *instruction = &vertex->instruction;
	unsigned int destination = instruction->destination;
	bool calls = instruction->flow == FLOW_CALL;
	struct state state = flow->before[id];
	uint32_t writes = instruction->writes;
	struct slot slot;
	struct sum value;

	write_memory(flow, &state, instruction);
	if (calls) {
		writes = call(flow, &state, writes);
	} else if (vertex->idiom == IDIOM_PUSH || vertex->idiom == IDIOM_POP) {
		move_stack(flow, &state, vertex->idiom);
		writes &= ~(1U << REGISTER_STACK);
	} else if (destination < REGISTER_COUNT && writes >> destination & 1 &&
		   compute(flow, &state, id, &value)) {
		state.values[destination] = intern(flow, value);
		writes &= ~(1U << destination);
		if (destination != REGISTER_STACK && as_slot(flow, &value, &slot))
			slots_escape(&flow->slots, slot);
	}
	for (unsigned int i = 0; i < REGISTER_COUNT; i++) {
		enum origin origin = calls && i == REGISTER_RESULT ? ORIGIN_CALL : ORIGIN_OTHER;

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
			if (place == REGISTER_STACK)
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
	for (unsigned int i = 0; i < REGISTER_COUNT; i++) {
		enum origin origin = i == REGISTER_STACK ? ORIGIN_STACK : ORIGIN_OTHER;

		flow->before[vertex].values[i] = intern(flow, fresh(flow, vertex, i, origin));
	}
}

struct dataflow *dataflow_create(const struct flowgraph *graph, unsigned int flags)
{
	struct dataflow *flow = xcalloc(1, sizeof(*flow));
	struct sum top = sum_of(UNKNOWN_FRAME, 1);

	flow->graph = graph;
	flow->flags = flags;
	flow->before = xcalloc(graph->vertices.count, sizeof(*flow->before));
	table_init(&flow->sums.table, sizeof(struct sum), sizeof(struct sum));
	slots_init(&flow->slots);
	table_init(&flow->unknowns.table, sizeof(struct unknown),
		   offsetof(struct unknown, operands));
	for (unsigned int id = UNKNOWN_FRAME; id <= UNKNOWN_THREAD; id++)
		add_unknown(flow, 0, PLACE_COUNT + id,
			    id == UNKNOWN_FRAME ? ORIGIN_STACK : ORIGIN_OTHER);

	for (uint32_t id = 0; id < graph->vertices.count; id++)
		if (!id || !graph->vertices.items[id].rank)
			enter(flow, id);
	top.constant = -WORD_SIZE; /* the return address */
	if (!(flags & DATAFLOW_FRAGMENT))
		flow->before[0].values[REGISTER_STACK] = intern(flow, top);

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

bool dataflow_register(const struct dataflow *flow, uint32_t vertex, unsigned int number,
		       struct sum *value)
{
	if (number >= REGISTER_COUNT)
		return false;
	*value = held(flow, &flow->before[vertex], number);
	return true;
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
	const struct instruction *instruction = &flow->graph->vertices.items[vertex].instruction;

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
