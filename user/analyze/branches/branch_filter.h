/* perf's -j, applied to branches that were already recorded. */
#pragma once

#include "profile/profile.h"

/* `filter` is a mask of PERF_SAMPLE_BRANCH_*; 0 keeps every branch. */
bool branch_filter_keeps(uint64_t filter, const struct profile *profile,
			 const struct branch *branch);

/* Reports a filter that the profile's branches, or its `paths`, do not say enough to apply. */
int branch_filter_check(uint64_t filter, const struct profile *profile, bool paths);

/* "cond", "call" and so on, for a PERF_BR_*; NULL if it is unknown. */
const char *branch_type_name(uint32_t type);
