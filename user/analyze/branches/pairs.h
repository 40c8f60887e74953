/* Taken branches, grouped by what is asked of their two ends. */
#pragma once

#include "analyze/callers/chain.h"

enum branch_end {
	END_FROM,
	END_TO,
	END_COUNT,
};

/* What tells two ends apart. */
enum end_key {
	END_ADDRESS = 1 << 0,
	END_SYMBOL = 1 << 1, /* the real function, and not one inlined into it */
	END_LINE = 1 << 2,
	END_DSO = 1 << 3,
};

enum pair_key {
	PAIR_COMM = 1 << 0,
	PAIR_PID = 1 << 1,
	PAIR_TID = 1 << 2,
	PAIR_TYPE = 1 << 3,
	PAIR_MISPREDICT = 1 << 4,
	PAIR_IN_TX = 1 << 5,
	PAIR_ABORT = 1 << 6,
};

struct pairs_options {
	unsigned int ends[END_COUNT]; /* masks of enum end_key */
	unsigned int keys;	      /* a mask of enum pair_key */
	uint64_t filter;	      /* -j */
	size_t ranked;		      /* how many groups are wanted in order */
	bool no_inline;
	bool by_cycles; /* rank by cycles, and not by count */
};

struct branch_counts {
	uint64_t count, mispredicted;
	uint64_t cycles, timed; /* the sum, and the count of the branches that it covers */
};

struct pair {
	/* Only what the keys ask for is set. */
	struct spot ends[END_COUNT];
	struct task task;
	uint32_t type_key;
	uint32_t flags; /* those of PAIR_MISPREDICT, PAIR_IN_TX and PAIR_ABORT that hold */
	/* End of key. */
	uint32_t codes[END_COUNT]; /* of the first branch */
	bool many_codes[END_COUNT];
	uint32_t type; /* 0 unless all its branches agree */
	struct branch_counts counts;
};

struct pairs {
	const struct profile *profile;
	struct pairs_options options;
	TABLE(struct pair) groups;
	uint32_t
		*ranking; /* the ids of all groups, of which the ranked come first, hottest first */
	struct branch_counts total; /* of all that passed the filter */
};

void pairs_init(struct pairs *pairs, const struct profile *profile,
		const struct pairs_options *options);
void pairs_deinit(struct pairs *pairs);

void branch_counts_add(struct branch_counts *sum, const struct branch_counts *more);
