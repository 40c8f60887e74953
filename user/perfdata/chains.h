/* Turns the call chain and the branch stack of a sample into rows of the profile. */
#pragma once

#include "perfdata/placed_sample.h"

/* Whether an event's branch stacks are histories. In call-stack mode they are callers instead. */
static inline bool records_branches(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* The stack row of the sample's callers; 0 if it has none. The innermost are kept of too many. */
uint32_t chains_stack(struct threads *threads, const struct placed_sample *sample);

void chains_add_branches(struct threads *threads, const struct placed_sample *sample,
			 uint32_t task);

/* `line` is that of a memory sample, or 0. */
void chains_add_path(struct threads *threads, const struct placed_sample *sample, uint32_t line);
