#include "arch/flowgraph.h"

#include "base/sort.h"

/* Bounds the edges of a function that is nothing but jump tables. */
#define MAX_TABLE_EDGES 65536
#define MAX_DOMINATOR_PASSES 16

static void decode_all(struct flowgraph *graph, const struct code_bytes *code)
{
	struct instruction next = { .address = code->start };

	vec_push(&graph->vertices, (struct vertex){ .instruction = next });
	for (uint64_t at = code->start; at - code->start < code->size; at += next.length) {
		if (!instruction_decode(&next, code, at))
			next = (struct instruction){ .address = at,
						     .length = 1,
						     .flow = FLOW_RETURN };
		vec_push(&graph->vertices, (struct vertex){ .instruction = next });
	}
}

uint32_t flowgraph_find(const struct flowgraph *graph, uint64_t address)
{
	const struct vertex *all = graph->vertices.items;
	uint32_t last = partition_point(i, graph->vertices.count - 1,
					all[i + 1].instruction.address <= address);

	return all[last].instruction.address == address ? last : 0;
}

static void link_direct(struct flowgraph *graph, bool *entered)
{
	bool falls = true; /* padding after a jump leads nowhere, since nothing runs it */

	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		struct vertex *vertex = &graph->vertices.items[i];
		enum flow flow = vertex->instruction.flow;
		uint32_t target = flow == FLOW_BRANCH || flow == FLOW_JUMP
					  ? flowgraph_find(graph, vertex->instruction.target)
					  : 0;
		bool goes_on = flow != FLOW_JUMP && flow != FLOW_RETURN;

		if (target) {
			vec_push(&vertex->successors, target);
			entered[target] = true;
		}
		if (goes_on && i + 1 < graph->vertices.count)
			vec_push(&vertex->successors, i + 1);
		entered[i] |= falls || vertex->instruction.operation == OPERATION_PADDING;
		if (vertex->instruction.operation != OPERATION_PADDING)
			falls = goes_on;
	}
}

/* Code that nothing else leads to is taken for the cases of every jump table. */
static void link_tables(struct flowgraph *graph, const bool *entered)
{
	autofree vertex_list cases = {};
	size_t edges = 0;

	for (uint32_t i = 1; i < graph->vertices.count; i++)
		if (!entered[i])
			vec_push(&cases, i);
	vec_for_each(vertex, &graph->vertices) {
		if (vertex->instruction.flow != FLOW_JUMP || vertex->instruction.target)
			continue;
		if ((edges += cases.count) > MAX_TABLE_EDGES)
			return;
		vec_for_each(target, &cases)
			vec_push(&vertex->successors, *target);
	}
}

/* Reverse postorder, without recursion. */
static void rank_vertices(struct flowgraph *graph)
{
	autofree uint32_t *tried = xcalloc(graph->vertices.count, sizeof(*tried));
	autofree vertex_list stack = {}, finished = {};

	vec_push(&stack, 0);
	while (stack.count) {
		uint32_t top = stack.items[stack.count - 1];
		const vertex_list *successors = &graph->vertices.items[top].successors;

		if (tried[top] == successors->count) {
			vec_push(&finished, top);
			stack.count--;
			continue;
		}

		uint32_t next = successors->items[tried[top]++];
		vertex_list *predecessors = &graph->vertices.items[next].predecessors;

		if (!predecessors->count)
			vec_push(&stack, next);
		vec_push(predecessors, top);
	}
	while (finished.count) {
		uint32_t next = finished.items[--finished.count];

		vec_push(&graph->order, next);
		graph->vertices.items[next].rank = graph->order.count;
	}
}

static uint32_t common_dominator(const struct vertex *vertices, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (vertices[a].rank > vertices[b].rank)
			a = vertices[a].dominator;
		else
			b = vertices[b].dominator;
	}
	return a;
}

static void find_dominators(struct flowgraph *graph)
{
	struct vertex *vertices = graph->vertices.items;
	bool changed = true;

	for (int pass = 0; changed && pass < MAX_DOMINATOR_PASSES; pass++) {
		changed = false;
		for (size_t i = 1; i < graph->order.count; i++) {
			struct vertex *vertex = &vertices[graph->order.items[i]];
			/* The first predecessor found it, and so ranks before it. */
			uint32_t dominator = vertex->predecessors.items[0];

			vec_for_each(from, &vertex->predecessors)
				if (pass || vertices[*from].rank < vertex->rank)
					dominator = common_dominator(vertices, dominator, *from);
			changed |= dominator != vertex->dominator;
			vertex->dominator = dominator;
		}
	}
}

bool flowgraph_dominates(const struct flowgraph *graph, uint32_t earlier, uint32_t later)
{
	const struct vertex *vertices = graph->vertices.items;

	while (vertices[earlier].rank && vertices[later].rank > vertices[earlier].rank)
		later = vertices[later].dominator;
	return earlier == later;
}

void flowgraph_init_part(struct flowgraph *graph, const struct code_bytes *code,
			 const address_list *entries)
{
	*graph = (struct flowgraph){ .arch = code->arch };
	decode_all(graph, code);

	autofree bool *entered = xcalloc(graph->vertices.count, sizeof(*entered));

	link_direct(graph, entered);
	vec_for_each(address, entries) {
		uint32_t entry = flowgraph_find(graph, *address);

		if (entry > 1)
			vec_push(&graph->vertices.items[0].successors, entry);
	}
	link_tables(graph, entered);
	rank_vertices(graph);
	find_dominators(graph);
}

void flowgraph_init(struct flowgraph *graph, const struct code_bytes *function)
{
	flowgraph_init_part(graph, function, &(address_list){});
}

void flowgraph_deinit(struct flowgraph *graph)
{
	vec_for_each(vertex, &graph->vertices) {
		vec_free(&vertex->successors);
		vec_free(&vertex->predecessors);
	}
	vec_free(&graph->vertices);
	vec_free(&graph->order);
}
