#pragma once

#include "sampler.h"

/* Sets sample->stack, if settings.callers. */
static __always_inline void sample_callers(struct bpf_perf_event_data *ctx, struct sample *sample)
{
}
