#include "symbols/data/assertions.h"

#include <string.h>

/* Moves and padding may lie between a comparison and its branch. */
#define MAX_GAP 8

static bool same_sum(struct sum a, struct sum b)
{
	return !memcmp(&a, &b, sizeof(a));
}

/* The comparison of two registers that decides a branch, or 0. */
static uint32_t comparison_before(const struct flowgraph *graph, uint32_t vertex)
{
	const struct vertex *vertices = graph->vertices.items;

	for (int gap = 0; gap < MAX_GAP && vertices[vertex].predecessors.count == 1; gap++) {
		vertex = vertices[vertex].predecessors.items[0];

		const struct instruction *code = &vertices[vertex].instruction;

		if (code->writes_flags)
			return code->comparison == COMPARISON_SUBTRACT && !code->writes ? vertex
											: 0;
	}
	return 0;
}

/* Where a branch goes if the operands were equal, provided that nothing else leads there. */
static uint32_t vertex_if_equal(const struct flowgraph *graph, uint32_t branch)
{
	const struct instruction *code = &graph->vertices.items[branch].instruction;
	/* Types are only tested for equality, and with no flag set they differed. */
	bool taken = !(code->taken_if & 1);
	uint32_t next = flowgraph_find(graph, taken ? code->target : code->address + code->length);

	return graph->vertices.items[next].predecessors.count == 1 ? next : 0;
}

/* A pointer is kept in the interface itself, and any other value behind one. */
static struct type *pointee_of(struct type *type)
{
	if (!type || type->kind == TYPE_POINTER)
		return type ? type->target : NULL;
	/* So is a struct of one pointer, and a function. */
	if (type_complete(type)->size == WORD_SIZE &&
	    (type->kind != TYPE_SCALAR || strchr(type_name(type), '(')))
		return NULL;
	return type;
}

void assertions_collect(assertion_list *assertions, struct program *program,
			const struct flowgraph *graph, const struct dataflow *flow)
{
	for (uint32_t id = 1; id < graph->vertices.count; id++) {
		const struct instruction *branch = &graph->vertices.items[id].instruction;
		bool branches = branch->flow == FLOW_BRANCH && !branch->comparison;
		uint32_t test = branches ? comparison_before(graph, id) : 0;
		const struct instruction *code = &graph->vertices.items[test].instruction;

		if (!test || code->source >= MAX_REGISTERS)
			continue;

		struct sum sides[2] = { dataflow_register(flow, test, code->source),
					dataflow_register(flow, test, code->destination) };
		int known = sum_factor(&sides[0], UNKNOWN_IMAGE) != 1;
		struct assertion assertion = { vertex_if_equal(graph, id), sides[!known], NULL,
					       code->memory_count };

		if (sum_factor(&sides[known], UNKNOWN_IMAGE) != 1 || sides[known].terms[1].factor ||
		    !assertion.holds_from ||
		    (assertion.in_memory && !dataflow_address(flow, test, &assertion.type_word)))
			continue;
		assertion.pointee =
			pointee_of(program->ops->dynamic_type(program, sides[known].constant));
		if (assertion.pointee)
			vec_push(assertions, assertion);
	}
}

/* Where the type word was read from, if it was. */
static bool address_of_type(const struct assertion *assertion, const struct dataflow *flow,
			    struct sum *address)
{
	uint32_t id = assertion->type_word.terms[0].unknown;
	struct unknown word = dataflow_unknown(flow, id);

	*address = assertion->in_memory ? assertion->type_word : word.operands[0];
	return assertion->in_memory ||
	       (word.origin == ORIGIN_LOAD && same_sum(assertion->type_word, sum_of(id, 1)));
}

static struct sum first_value(const struct binding *binding, const struct flowgraph *graph,
			      const struct dataflow *flow)
{
	uint32_t vertex = flowgraph_find(graph, binding->low);

	return vertex && !binding->in_memory && binding->set_at_low
		       ? dataflow_register(flow, vertex, binding->base)
		       : (struct sum){};
}

bool assertion_covers(const struct assertion *assertion, const struct routine *routine,
		      const struct flowgraph *graph, const struct dataflow *flow, uint32_t unknown)
{
	struct unknown data = dataflow_unknown(flow, unknown);
	struct sum address;

	if (address_of_type(assertion, flow, &address)) {
		address.constant += WORD_SIZE;
		return data.origin == ORIGIN_LOAD && same_sum(data.operands[0], address);
	}
	/* The pieces of one variable follow each other. */
	for (size_t i = 1; i < routine->bindings.count; i++) {
		const struct binding *second = &routine->bindings.items[i], *first = second - 1;

		if (second->piece_offset == first->piece_offset + WORD_SIZE &&
		    first->type == second->type && first->low == second->low &&
		    same_sum(first_value(second, graph, flow), sum_of(unknown, 1)) &&
		    same_sum(first_value(first, graph, flow), assertion->type_word))
			return true;
	}
	return false;
}
