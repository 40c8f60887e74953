#include "arch/region.h"

/* The bytes that are decoded on each side of the IP. */
#define REACH 768

void region_init(struct region *region, const struct code_bytes *function,
		 const struct boundaries *boundaries, uint64_t ip)
{
	size_t at = ip - function->start, start = at - MIN(at, REACH);
	size_t size = MIN(function->size, at + REACH);
	autofree address_list entries = {};

	while (start < at && !(boundaries->marks[start] & MARK_START))
		start++;
	size -= start;
	for (size_t i = start; i < start + size; i++)
		if (boundaries->marks[i] & MARK_OPEN)
			vec_push(&entries, function->start + i);
	vec_for_each(jump, &boundaries->jumps)
		if (jump->to - start < size && jump->from - start >= size)
			vec_push(&entries, function->start + jump->to);

	struct code_bytes part = { function->start + start, size, function->bytes + start,
				   function->arch };

	*region = (struct region){ .function = function, .boundaries = boundaries };
	flowgraph_init_part(&region->graph, &part, &entries);

	uint32_t sampled = flowgraph_find(&region->graph, ip);

	region->sampled = region_vertex(region, sampled)->rank ? sampled : 0;
}

void region_deinit(struct region *region)
{
	flowgraph_deinit(&region->graph);
}

bool region_may_leave(const struct region *region, uint32_t id)
{
	const struct vertex *vertex = region_vertex(region, id);
	const struct instruction *instruction = &vertex->instruction;

	return vertex->successors.count < 1U + (instruction->flow == FLOW_BRANCH) ||
	       (instruction->flow == FLOW_JUMP && !instruction->target);
}

uint32_t region_sole_predecessor(const struct region *region, uint32_t id)
{
	const vertex_list *from = &region_vertex(region, id)->predecessors;

	if (from->count != 1 || region_may_leave(region, from->items[0]) ||
	    region_vertex(region, from->items[0])->instruction.flow == FLOW_BRANCH)
		return 0;
	return from->items[0];
}

/* Go's calls keep no register. Elsewhere a function saves those that it relies on calls to keep. */
uint64_t region_writes(const struct region *region, uint32_t id)
{
	const struct instruction *instruction = &region_vertex(region, id)->instruction;

	if (instruction->flow != FLOW_CALL)
		return instruction->writes;
	return (instruction->writes | ~region->boundaries->saved) &
	       ~(1ULL << region->graph.arch->stack_register);
}
