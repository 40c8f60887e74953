/* The flow graph of the code around a sampled IP. Its size is bounded, however large the function.
 */
#pragma once

#include "arch/boundaries.h"
#include "arch/flowgraph.h"

struct region {
	const struct code_bytes *function;
	const struct boundaries *boundaries; /* of the whole function */
	struct flowgraph graph; /* vertex 0 leads to wherever other code can enter it */
	uint32_t sampled;	/* 0 if no way to the IP is known */
};

void region_init(struct region *region, const struct code_bytes *function,
		 const struct boundaries *boundaries, uint64_t ip);
void region_deinit(struct region *region);

static inline const struct vertex *region_vertex(const struct region *region, uint32_t id)
{
	return &region->graph.vertices.items[id];
}

/* Whether the next instruction to run may be outside the region. A call comes back. */
bool region_may_leave(const struct region *region, uint32_t id);

/* The instruction that alone leads to this one, and nowhere else; or 0. */
uint32_t region_sole_predecessor(const struct region *region, uint32_t id);

/* A mask of the registers that the instruction may change, with what it calls. */
uint64_t region_writes(const struct region *region, uint32_t id);
