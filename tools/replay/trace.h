/* A run of the timer engine before any rule is applied. docs/internals/replay.md explains it. */
#pragma once

#include "evidence.h"
#include "profile/profile.h"

/* An observation; or, if `row` is 0, the start of a sample, which has only a time and a CPU. */
struct trace_entry {
	uint64_t time;
	uint64_t changed; /* this and the rest as in struct observation */
	uint64_t period;
	uint32_t row; /* in the accesses of the trace's names */
	uint32_t cpu, tid;
	uint32_t content;
	int16_t delay_ns, control_delay_ns;
	uint8_t occasion;
	bool timed, own_stack;
	/* On a folded line: it had a recent sample, and that sample found it taken. */
	bool revisit, taken_before;
};

struct trace {
	/* A profile whose accesses have no counts. */
	struct profile names;
	VEC(struct trace_entry) entries; /* in the order in which they were counted */
	VEC(uint32_t) cores;		 /* for each CPU, as in struct cpu_facts */
	uint32_t slot_count;		 /* a power of two */
	uint32_t folded_line;		 /* stands for all that only one thread used; or 0 */
	uint64_t lost;			 /* entries that found the queue full */
};

void trace_init(struct trace *trace);
void trace_deinit(struct trace *trace);

/* Unless `exact`, times and delays are rounded. Each function reports its own failure. */
int trace_save(const struct trace *trace, const char *path, bool exact);
int trace_load(struct trace *trace, const char *path);
