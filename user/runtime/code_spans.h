/*
 * What a runtime has said of its code, by address. The last samples are drained after the process
 * has gone, and code is freed and its place used again, so each answer is asked for early and kept.
 */
#pragma once

#include "base/vec.h"
#include "profile/profile.h"
#include "runtime/remote.h"

struct code_span {
	struct runtime_code *code;
	uint64_t since;	  /* when it was found in the place of other code; else 0 */
	uint64_t checked; /* when it was last seen to be there */
};

struct measured_access {
	uint64_t ip, code_id;
	/* End of key. */
	uint32_t size, synchronization; /* as in struct code */
};

struct code_spans {
	VEC(struct code_span) sorted;
	TABLE(struct measured_access) accesses;
};

void code_spans_init(struct code_spans *spans);
void code_spans_deinit(struct code_spans *spans);

/* One run of an instruction. */
struct code_use {
	uint64_t ip, time;
	uint64_t method; /* what its frame's `method_slot` held, if it is an interpreter's; or 0 */
	bool is_access;	 /* to data */
	bool may_be_new; /* it has no recipe, as when it has taken the place of other code */
};

/* NULL if nothing is known. The answer lives until the next call. */
const struct runtime_code *code_spans_find(struct code_spans *spans, struct remote *remote,
					   const struct code_use *use);

/*
 * The instruction's row in the JIT code `dso`, with its names. A JIT unrolls loops and compiles
 * methods many times over, so accesses that are alike and have one source share a row.
 */
uint32_t code_spans_row(struct code_spans *spans, struct remote *remote, const struct code_use *use,
			struct profile *profile, uint32_t dso);
