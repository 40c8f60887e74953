/* The way to one sample: its instruction, the branches before it, and its callers. */
#pragma once

#include "profile/profile.h"

/* A longer chain loses its outer end, so that a crafted profile cannot make the work quadratic. */
#define CHAIN_MAX_LINKS 2048

struct chain_options {
	unsigned int max_stack; /* instructions, the sampled one included; 0: no limit */
	bool no_inline;
	bool caller_order; /* trees start from the outermost caller */
	bool by_function;  /* trees join the lines of a function, as a flame graph does */
};

enum link_kind {
	LINK_FRAME,
	LINK_BRANCH,
	LINK_LOOP, /* heads the branches of a loop's body, in the order in which they are read */
};

struct link {
	uint32_t kind;
	uint32_t code;	     /* of a frame, or the source of a branch */
	uint32_t frame;	     /* one of the code's; 0 if it has none */
	uint32_t target;     /* the code that a branch led to */
	uint32_t length;     /* the branches in a loop's body */
	uint32_t iterations; /* how often the body was seen */
};

/* Innermost first. */
struct chain {
	struct link *items;
	size_t count, capacity;
};

static inline void chain_deinit(struct chain *chain)
{
	vec_free(chain);
}

/* Appends a link for each inline frame of `code`, or with no_inline for its real function. */
void chain_add_code(struct chain *chain, const struct profile *profile, uint32_t code,
		    const struct chain_options *options);

/* Replaces the chain with the frames of `code` and of its callers; returns how many are its own. */
size_t chain_of_stack(struct chain *chain, const struct profile *profile, uint32_t code,
		      uint32_t stack, const struct chain_options *options);

/* What a frame is to a reader. Equal spots have equal bytes, so one can be part of a key. */
struct spot {
	uint32_t dso;
	string_id function;
	string_id file;
	uint32_t line;
	uint32_t code; /* only where the function or the line is unknown */
	uint16_t inlined;
	uint16_t kernel;
};

struct spot link_spot(const struct profile *profile, const struct link *link);

/* The spot with its line forgotten. */
struct spot spot_function(struct spot spot);
