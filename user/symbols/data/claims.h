/* What a function's variables say about the values that its code computes. */
#pragma once

#include "arch/dataflow.h"
#include "symbols/types/program.h"

enum claim_kind {
	CLAIM_VALUE, /* the binding's value points to the root */
	CLAIM_SLOT,  /* so does the word at `word` in the binding's memory */
	CLAIM_LOCAL, /* the binding's memory is the root, or a piece of it */
};

struct claim {
	enum claim_kind kind;
	const struct binding *binding;
	uint32_t first; /* the vertex from which the variable has this value; 0 if not known */
	int64_t word;
	struct root root;
};

typedef VEC(struct claim) claim_list;

/* The routine must outlive the claims. */
void claims_collect(claim_list *claims, const struct routine *routine,
		    const struct flowgraph *graph);

/* The address of the claim's root, or of its piece, before the instruction at `vertex`. */
bool claim_address(const struct claim *claim, const struct dataflow *flow, uint32_t vertex,
		   struct sum *address);
