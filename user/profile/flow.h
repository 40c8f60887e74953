/* Rows about where time goes, and which way the code went. code.h has the conventions. */
#pragma once

#include "profile/code.h"

/* Samples of one event at one instruction. */
struct hit {
	uint32_t code;
	uint32_t stack;
	uint32_t task;
	uint32_t event;
	/* End of key. */
	uint64_t samples;
	uint64_t period; /* the sum over its samples */
};

struct branch {
	uint32_t from, to; /* codes */
	uint32_t task;
	uint32_t type;		 /* PERF_BR_*; 0 if unknown */
	uint32_t in_tx, aborted; /* 1 if it was inside a transaction, or the abort of one */
	/* End of key. */
	uint64_t count;
	uint64_t mispredicted;
	uint64_t cycles; /* a sum */
};

/* A stack of taken branches, newest first. The whole row is the key. */
struct step {
	uint32_t from, to; /* codes */
	uint32_t older;	   /* a step */
};

/* Samples that came the same way. */
struct path {
	uint32_t code; /* the sampled instruction */
	uint32_t step;
	uint32_t stack;
	uint32_t task;
	uint32_t line, offset; /* of a memory sample; else 0 */
	/* End of key. */
	uint64_t samples;
};

extern const struct section hits_section, branches_section, steps_section, paths_section;
