/* What the programs for hardware events share. sampler.h has the conventions. */
#pragma once

#include "branch_maps.h"
#include "pace.h"

struct branch_stack {
	__u64 depth;
	struct branch_entry {
		__u64 from, to, flags;
	} entries[MAX_BRANCHES + 1]; /* the last one shows up a stack that is too long */
};

extern const volatile struct branch_settings branch_settings;

/* Counts the path that led to a memory sample. */
int count_access_path(struct bpf_perf_event_data *ctx, const struct sample *sample, __u64 address);

/* Counts a stack's pairs and its path. Gives FATE_CODE or FATE_DROPPED. */
int count_branches(const struct sample *sample, const struct branch_stack *stack, __u64 address);

/* Counts a PEBS or IBS sample, and gives its fate. */
int count_memory_sample(struct bpf_perf_event_data *ctx, struct sample *sample);
