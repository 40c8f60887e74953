#include "arch/nearby.h"

#include <string.h>

#include "arch/block.h"

/* Bounds the time for one recipe. */
#define MOST_CANDIDATES 16

typedef uint64_t loop_set;
#define MOST_LOOPS 64

struct search {
	const struct region *region;
	uint32_t sampled;
	/* For each vertex: */
	loop_set *loops;  /* those that hold it */
	loop_set *heads;  /* the one that starts at it */
	bool *on_the_way; /* it may run between the sample and the store at hand */
};

struct candidate {
	uint32_t vertex;
	int common_loops;
	uint32_t distance;
};

static const struct vertex *vertex_at(const struct search *s, uint32_t id)
{
	return region_vertex(s->region, id);
}

static bool goes_back(const struct search *s, uint32_t from, uint32_t to)
{
	return vertex_at(s, to)->rank <= vertex_at(s, from)->rank;
}

/* A loop is what leads to the jumps back to one head. False if there are too many. */
static bool find_loops(struct search *s)
{
	autofree vertex_list stack = {};
	int count = 0;

	vec_for_each(head, &s->region->graph.order) {
		vec_for_each(from, &vertex_at(s, *head)->predecessors)
			if (goes_back(s, *from, *head))
				vec_push(&stack, *from);
		if (!stack.count)
			continue;
		if (count == MOST_LOOPS)
			return false;

		loop_set loop = s->heads[*head] = 1ULL << count++;

		for (s->loops[*head] |= loop; stack.count;) {
			uint32_t id = stack.items[--stack.count];

			if (s->loops[id] & loop || !goes_back(s, id, *head))
				continue;
			s->loops[id] |= loop;
			vec_for_each(from, &vertex_at(s, id)->predecessors)
				vec_push(&stack, *from);
		}
	}
	return true;
}

/*
 * Marks what can run between the sample and the store, ahead of the sample or behind it. False if
 * the store can be missed: by leaving the code, or by a turn of one of its own loops without it.
 */
static bool mark_way(struct search *s, uint32_t store, bool ahead)
{
	autofree vertex_list stack = {};
	bool reached = false; /* an endless loop misses the store without leaving the code */

	memset(s->on_the_way, 0, s->region->graph.vertices.count);
	s->on_the_way[store] = true;
	vec_push(&stack, s->sampled);
	while (stack.count) {
		uint32_t id = stack.items[--stack.count];
		const struct vertex *vertex = vertex_at(s, id);

		reached |= id == store;
		if (s->on_the_way[id])
			continue;
		s->on_the_way[id] = true;
		if (ahead ? region_may_leave(s->region, id) : !id)
			return false;
		vec_for_each(next, ahead ? &vertex->successors : &vertex->predecessors) {
			uint32_t from = ahead ? id : *next, to = ahead ? *next : id;

			if (s->heads[to] & s->loops[store] && goes_back(s, from, to))
				return false;
			vec_push(&stack, *next);
		}
	}
	return reached;
}

/* Heads are numbered from the outside in. */
static loop_set innermost(loop_set loops)
{
	return loops ? 1ULL << (63 - __builtin_clzll(loops)) : 0;
}

/*
 * The store and up to `most` instructions that lead straight to it, which compute its address from
 * what the code on the way leaves alone. If the sample's own loop holds it, that is all of the
 * loop.
 */
static void fill_block(struct block *block, const struct search *s, uint32_t store, bool ahead,
		       int most)
{
	loop_set own_loop = innermost(s->loops[s->sampled]) & s->loops[store];
	autofree bool *in_block = xcalloc(s->region->graph.vertices.count, sizeof(*in_block));
	uint32_t chain[BLOCK_BEFORE + 1] = { store }, previous;
	int count = 1;

	while (count <= most && !(ahead && chain[count - 1] == s->sampled) &&
	       (previous = region_sole_predecessor(s->region, chain[count - 1])))
		chain[count++] = previous;
	block_begin(block, s->region->graph.arch, vertex_at(s, s->sampled)->instruction.address);
	for (int i = 0; i < count; i++)
		in_block[chain[i]] = true;
	for (uint32_t id = 1; id < s->region->graph.vertices.count; id++) {
		const struct instruction *instruction = &vertex_at(s, id)->instruction;

		if (s->loops[id] & own_loop || (in_block[id] ? !ahead : s->on_the_way[id]))
			block_skip(block, instruction, region_writes(s->region, id));
	}
	while (count--) {
		struct instruction *next = &block->at[block->count++];

		*next = vertex_at(s, chain[count])->instruction;
		next->writes = region_writes(s->region, chain[count]);
	}
	block_end(block);
}

static bool is_threads_own(const struct recipe *recipe, int first_step, int address,
			   const struct arch *arch)
{
	const struct recipe_step *last = &recipe->step[MAX(recipe->step_count - 1, 0)];

	for (int i = first_step; i < recipe->step_count; i++)
		if (recipe->step[i].base == REGISTER_THREAD ||
		    recipe->step[i].index == REGISTER_THREAD)
			return true;
	if (address < FIRST_STEP_VALUE)
		return address == arch->stack_register;
	return !last->load && last->base == arch->stack_register;
}

static bool add_store(struct recipe *recipe, const struct block *block,
		      const struct code_bytes *function)
{
	int index = block->count - 1, first_step = recipe->step_count;
	const struct instruction *store = &block->at[index];
	struct recipe_access access = { .kind = block_access_kind(block, index) };

	if (!solve_access(recipe, &access, block, index, 0, SOLVE_LOAD) ||
	    is_threads_own(recipe, first_step, access.address, block->arch)) {
		recipe->step_count = first_step;
		return false;
	}

	struct recipe_nearby *nearby = &recipe->nearby[recipe->nearby_count++];

	nearby->access = access;
	nearby->code_size = MIN(store->length, sizeof(nearby->code));
	memcpy(&nearby->code, function->bytes + (store->address - function->start),
	       nearby->code_size);
	return true;
}

static void try_store(struct search *s, uint32_t store, struct recipe *recipe)
{
	bool ahead = mark_way(s, store, true);
	/* One that ran before the sample's loops began may have done so long ago. */
	bool recent = !s->loops[s->sampled] || s->loops[s->sampled] & s->loops[store];

	/* And a later loop is another phase of the program, or another thread's whole work. */
	if (ahead ? !recent && s->loops[store] : !(recent && mark_way(s, store, false)))
		return;
	for (int most = BLOCK_BEFORE; most >= 0; most -= BLOCK_BEFORE) {
		cleanup(block_deinit) struct block block;

		fill_block(&block, s, store, ahead, most);
		if (add_store(recipe, &block, s->region->function))
			return;
	}
}

static bool is_candidate(const struct search *s, uint32_t id, const struct recipe *recipe)
{
	const struct instruction *store = &vertex_at(s, id)->instruction;
	uint64_t ip = vertex_at(s, s->sampled)->instruction.address;

	for (int i = 0; i < recipe->access_count; i++)
		if (ip + recipe->access[i].ip == store->address)
			return false;
	return store->memory_count && store->memory[0].kind & ACCESS_STORE && !store->walks &&
	       store->exclusive != EXCLUSIVE_STORE &&
	       !operand_is_threads_own(s->region->graph.arch, store->memory);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->common_loops, a->common_loops) ?: COMPARE(a->distance, b->distance) ?:
		       COMPARE(a->vertex, b->vertex);
}

static void try_candidates(struct search *s, struct recipe *recipe)
{
	autofree VEC(struct candidate) candidates = {};
	int tried = 0;

	vec_for_each(id, &s->region->graph.order) {
		int64_t distance =
			(int64_t)vertex_at(s, *id)->rank - vertex_at(s, s->sampled)->rank;
		struct candidate candidate = {
			.vertex = *id,
			.common_loops = __builtin_popcountll(s->loops[*id] & s->loops[s->sampled]),
			.distance = llabs(distance),
		};

		if (is_candidate(s, *id, recipe) &&
		    (mark_way(s, *id, true) || mark_way(s, *id, false)))
			vec_push(&candidates, candidate);
	}
	vec_sort(&candidates, compare_candidates);
	vec_for_each(candidate, &candidates)
		if (recipe->nearby_count < RECIPE_NEARBY && tried++ < MOST_CANDIDATES)
			try_store(s, candidate->vertex, recipe);
}

void recipe_add_nearby(struct recipe *recipe, const struct region *region)
{
	size_t count = region->graph.vertices.count;
	autofree loop_set *loops = xcalloc(count, sizeof(*loops));
	autofree loop_set *heads = xcalloc(count, sizeof(*heads));
	autofree bool *on_the_way = xcalloc(count, sizeof(*on_the_way));
	struct search s = { region, region->sampled, loops, heads, on_the_way };

	if (s.sampled && !recipe->access[0].outlined && find_loops(&s))
		try_candidates(&s, recipe);
}
