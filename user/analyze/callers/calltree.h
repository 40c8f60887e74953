/* A weighted tree of chains: those that begin alike share their nodes. */
#pragma once

#include "analyze/callers/chain.h"

struct call_node {
	uint32_t parent; /* 0 for a root */
	uint32_t kind;
	struct spot spot;  /* of a frame */
	uint32_t from, to; /* of a branch */
	uint32_t length;   /* of a loop */
	/* End of key. */
	struct link link;  /* the first that came here; by_function, the heaviest */
	uint64_t heaviest; /* the weight of that one */
	uint32_t depth;	   /* 0 for a root */
	uint32_t first_child, next_sibling; /* heaviest first, after calltree_sort() */
	uint64_t samples, weight;	    /* of the chains that pass through */
	uint64_t iterations;		    /* of a loop, summed over its samples */
};

struct calltree {
	const struct profile *profile;
	struct chain_options options;
	TABLE(struct call_node) nodes;
	uint32_t first_root;
	uint64_t samples, weight; /* of all chains, empty ones included */
};

void calltree_init(struct calltree *tree, const struct profile *profile,
		   const struct chain_options *options);
void calltree_deinit(struct calltree *tree);

/*
 * Adds the chain from link `first` outwards. `weight` is the samples' period, or else their
 * number. Returns the node at which it ends, or 0 if nothing was left of it.
 */
uint32_t calltree_add(struct calltree *tree, const struct chain *chain, size_t first,
		      uint64_t samples, uint64_t weight);

/* Links the nodes, once the last chain is in. */
void calltree_sort(struct calltree *tree);

/* The node after `id`, parents before children; with `descend` false, its children are skipped. */
uint32_t calltree_next(const struct calltree *tree, uint32_t id, bool descend);
