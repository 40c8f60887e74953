/*
 * When a CPU's PMU interrupts take too long on average, the kernel lowers the sample rate limit of
 * the whole host, for good. Sampling less often would not change that average; making some samples
 * cheap does. So each sample earns a budget, and one that finds its CPU in debt is dropped.
 */
#pragma once

#include "sampler.h"

/* Small beside the 128 samples over which the kernel averages. */
#define MOST_SAVED 16
/* However slow we are, or a stolen CPU makes us look, one sample in this many gets through. */
#define MOST_CHARGED 8
/* While half of the savings are left, only one sample in this many pays for reading the clock. */
#define TIMED_EVERY 5

/* The loader keeps it in step with the host's settings. 0: there is no limit. */
extern volatile __u32 pace_budget_ns;

struct pace {
	__s64 credit_ns;
	__u32 untimed;
};

__weak struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pace);
} paces SEC(".maps");

/* NULL if there is no limit. */
static __always_inline struct pace *own_pace(void)
{
	__u32 zero = 0;

	return pace_budget_ns ? bpf_map_lookup_elem(&paces, &zero) : NULL;
}

/* False if the sample must be dropped. */
static __always_inline bool pace_admit(struct pace *pace, const struct sample *sample)
{
	__s64 budget = pace_budget_ns;

	if (!pace)
		return true;
	if (pace->credit_ns < MOST_SAVED * budget)
		pace->credit_ns += budget;
	if (pace->credit_ns > 0)
		return true;
	COUNT(sample, shed, 1);
	return false;
}

/* Ends a sample that pace_admit() let through. */
static __always_inline void pace_charge(struct pace *pace, const struct sample *sample)
{
	__s64 budget = pace_budget_ns, most = MOST_CHARGED * budget;

	if (!pace || (++pace->untimed < TIMED_EVERY && pace->credit_ns > MOST_SAVED / 2 * budget))
		return;

	__s64 spent = bpf_ktime_get_ns() - sample->origin.time;

	pace->credit_ns -= (spent < most ? spent : most) * pace->untimed;
	pace->untimed = 0;
}
