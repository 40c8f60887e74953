/* What a PMU's driver has learnt about a sample. See kernel.h for how these types are matched. */
#pragma once

#include <linux/perf_event.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

union perf_sample_weight___kernel {
	__u64 full;
};

union perf_mem_data_src___kernel {
	__u64 val;
};

struct perf_sample_data {
	__u64 sample_flags; /* a member whose PERF_SAMPLE_* bit is clear holds stale bytes */
	__u64 addr, phys_addr;
	union perf_sample_weight___kernel weight;
	union perf_mem_data_src___kernel data_src;
};

#pragma clang attribute pop
