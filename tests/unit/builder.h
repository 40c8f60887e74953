/* Small profiles for tests, described by names. What a description leaves out is 0 or unknown. */
#pragma once

#include "arch/x86_64.h"
#include "report/report.h"

/* An empty profile of two seconds at 1,000 Hz. Engines other than "timer" have memory classes. */
void build_profile(struct profile *profile, const char *engine);

/*
 * The code at `offset` in the program "demo". `chain` gives its frames from the real function
 * inwards, as "outer /src/a.c:7|inlined /src/a.h:3", or is NULL for code without a symbol.
 */
uint32_t build_code(struct profile *profile, uint64_t offset, const char *chain);

/* A private line of process 100. `data` may be NULL. */
uint32_t build_line(struct profile *profile, uint64_t address, const char *data);

struct built_access {
	uint32_t line, code, stack;
	uint32_t offset, size;	/* the size defaults to 8 */
	enum access_kind kind;	/* defaults to ACCESS_RMW */
	uint32_t pid, tid, cpu; /* the pid defaults to 100; CPUs from 8 up are on node 1 */
	const char *comm, *cgroup, *field;
	uint64_t samples;
	uint64_t handoffs; /* all of them simultaneous */
	uint64_t overlaps, siblings;
	uint32_t mem_class; /* MEM_RECORDS is added for engines that have classes */
	uint64_t cycles;    /* for each sample */
};

/* Adds the row, and its samples to the totals. */
uint32_t build_access_row(struct profile *profile, struct built_access access);
#define build_access(profile, ...) build_access_row(profile, (struct built_access){ __VA_ARGS__ })

/* Threads 101 and 102 write the fields `first` and `second` of a new line, `samples` times each. */
uint32_t build_false_sharing(struct profile *profile, uint64_t address, const char *data,
			     uint64_t samples);

/* One instruction, "scatter", on which threads 101 and 102 meet on 64 lines, once on each. */
uint32_t build_spread_site(struct profile *profile);

/* Threads 101 and 102 store to `meter.in` and `meter.out`. Only probes saw that: no sample did. */
void build_unsampled_stores(struct profile *profile);

/* What a renderer writes, which the caller frees. The test fails if the renderer does. */
char *render_to_string(render_function *render, const struct profile *profile,
		       const struct report_options *options);
