/* Any view as weighted call stacks: what flame graphs and pprof are made from. */
#pragma once

#include "report/callers.h"

enum trace_source {
	TRACE_ACCESSES, /* the contended ones */
	TRACE_HITS,	/* of the chosen event */
	TRACE_BRANCHES,
	TRACE_PATHS,
};

/* Which rows make the stacks of the report's view. */
enum trace_source traces_source(const struct report *report);

struct trace {
	/* Frames only. A branch is its target above its source; a path is its branches' sources. */
	const struct chain *chain;
	uint32_t task;
	uint64_t samples; /* for a branch, how often it was seen */
	uint64_t weight;  /* the samples' period, or else their number */
	/* The row that it comes from, if that is one of these. */
	const struct branch *branch;
	const struct access *access;
	/* Of an access. */
	const struct finding *finding;
	string_id data;
};

typedef void trace_visitor(const struct trace *trace, void *context);

/* Reports its own failure. */
int traces_visit(const struct report *report, bool no_inline, trace_visitor *visit, void *context);

/* The same as a sorted tree of functions, outermost first. Release it even after a failure. */
int traces_tree(struct calltree *tree, const struct report *report);
