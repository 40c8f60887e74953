/*
 * Go's type assertions and type switches. An interface is two words, a type and a pointer to the
 * value. Code that has compared the first with a known type knows what the second points to.
 */
#pragma once

#include "arch/dataflow.h"
#include "symbols/types/program.h"

struct assertion {
	uint32_t holds_from;  /* the vertex that the code reaches only if the types were equal */
	struct sum type_word; /* or its address, if `in_memory` */
	struct type *pointee; /* of the other word */
	bool in_memory;
};

typedef VEC(struct assertion) assertion_list;

void assertions_collect(assertion_list *assertions, struct program *program,
			const struct flowgraph *graph, const struct dataflow *flow);

/* Whether an unknown is the other word of the interface that was tested. */
bool assertion_covers(const struct assertion *assertion, const struct routine *routine,
		      const struct flowgraph *graph, const struct dataflow *flow, uint32_t unknown);
