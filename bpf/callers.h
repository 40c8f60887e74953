#pragma once

#include "sampler.h"

static __always_inline __u64 without_signature(__u64 return_address)
{
	return is_kernel_address(return_address) ? return_address | settings.signature_bits
						 : return_address & ~settings.signature_bits;
}

/* The id of the sample's callers in its generation's map; 0 if it has none. */
__u32 walk_callers(struct bpf_perf_event_data *ctx, const struct sample *sample);

/* Sets sample->stack, if settings.callers. */
static __always_inline void sample_callers(struct bpf_perf_event_data *ctx, struct sample *sample)
{
	if (settings.callers)
		sample->stack = walk_callers(ctx, sample);
}
