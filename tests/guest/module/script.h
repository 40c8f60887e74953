/* What a test writes to /dev/simpmu: one sample, delivered on the writer's CPU. */
#pragma once

#include <linux/perf_event.h>

/* Twice what any x86 CPU records, so that a test can send a stack that is too long. */
#define SIM_MAX_BRANCHES 64

enum sim_source {
	SIM_LOAD,
	SIM_STORE,
	SIM_OTHER,	/* an operation that touches no memory, which only IBS samples */
	SIM_CYCLES,	/* an overflow of any other event of the core */
	SIM_UPDATE,	/* one operation that loads and stores */
	SIM_GUEST_LOAD, /* by a virtual machine that the writer runs */
	SIM_SOURCE_COUNT,
};

struct sim_sample {
	__u64 source;
	__u64 ip, address, physical, data_src, weight, period;
	__u64 branch_count;
	struct perf_branch_entry branches[SIM_MAX_BRANCHES];
};
