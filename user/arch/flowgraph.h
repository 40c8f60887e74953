/* The instructions of one function, and which can run after which. */
#pragma once

#include "arch/instruction.h"
#include "base/vec.h"

#define MAX_FUNCTION_SIZE (256 * 1024)

typedef VEC(uint32_t) vertex_list;
typedef VEC(uint64_t) address_list;

struct vertex {
	struct instruction instruction;
	vertex_list successors;
	vertex_list predecessors; /* only those that can be reached from the entry */
	uint32_t rank;		  /* its place in `order`, from 1; 0 if it cannot be reached */
	uint32_t dominator;	  /* the nearest vertex that every way to it goes through */
};

struct flowgraph {
	const struct arch *arch;
	VEC(struct vertex) vertices; /* by address; vertex 0 is the entry, and does nothing */
	vertex_list order;	     /* each comes after its predecessors, loops aside */
};

/* The function has at most MAX_FUNCTION_SIZE bytes. */
void flowgraph_init(struct flowgraph *graph, const struct code_bytes *function);
/* For a part of a function, which other parts enter at these addresses as well as at its start. */
void flowgraph_init_part(struct flowgraph *graph, const struct code_bytes *code,
			 const address_list *entries);
void flowgraph_deinit(struct flowgraph *graph);

/* The vertex of the instruction that starts at `address`, or 0. */
uint32_t flowgraph_find(const struct flowgraph *graph, uint64_t address);

/* Whether every way to `later` goes through `earlier`. */
bool flowgraph_dominates(const struct flowgraph *graph, uint32_t earlier, uint32_t later);
