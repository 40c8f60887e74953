/*
 * The tables in which BPF counts branches. A stack has 32 of them, too many for a kernel hash map
 * each, so these are plain arrays with open addressing: one after the other for each generation.
 *
 * Every row begins with its owner, which is 0 while the row is free and implies a CPU. A CPU takes
 * a row by compare-and-swap and is then its only writer. Keys are stored and compared whole.
 */
#pragma once

#include "maps.h"

#define MAX_BRANCHES 32

/* For each entry of an ordinary map of rows. The other two tables have one row for each. */
#define PAIRS_PER_ROW 8

/* The flags of a perf_branch_entry. */
#define BRANCH_MISPREDICTED 1
#define BRANCH_IN_TRANSACTION 4
#define BRANCH_ABORTED 8
#define BRANCH_CYCLES(flags) ((flags) >> 4 & 0xffff)
#define BRANCH_TYPE(flags) ((flags) >> 20 & 0xf)
#define BRANCH_KEY_FLAGS (BRANCH_IN_TRANSACTION | BRANCH_ABORTED | 0xf << 20)

/* Fixed before the programs load. */
struct branch_settings {
	/* The rows of one generation; 0 if they are not wanted. */
	__u32 runners, pairs, paths;
};

/* A thread on a CPU. Its index, plus one, is the owner of pairs and paths. */
struct runner_row {
	__u32 owner; /* the CPU, plus one */
	__u32 pid, tid;
	__u64 address_space;
	struct row_origin origin;
} __attribute__((aligned(MAX_LINE_SIZE)));

struct pair_row {
	__u32 owner;
	__u32 flags; /* BRANCH_KEY_FLAGS */
	__u64 from, to;
	__u64 time;
	__u64 count, mispredicted, cycles;
} __attribute__((aligned(MAX_LINE_SIZE)));

struct path_key {
	__u64 ip;
	__u64 address; /* of a memory sample; else 0 */
	__u32 stack;
	__u32 depth;
};

struct path_row {
	__u32 owner;
	struct path_key key;
	__u64 time;
	__u64 samples;
	struct {
		__u64 from, to;
	} steps[MAX_BRANCHES]; /* newest first; those past the depth are stale */
} __attribute__((aligned(MAX_LINE_SIZE)));

_Static_assert(sizeof(struct runner_row) == MAX_LINE_SIZE, "runner_row");
_Static_assert(sizeof(struct pair_row) == MAX_LINE_SIZE, "pair_row");
_Static_assert(sizeof(struct path_row) == 9 * MAX_LINE_SIZE, "path_row");
