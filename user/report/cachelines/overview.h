/* Sentences on a cacheline report as a whole. The caller frees each. */
#pragma once

#include "report/cachelines/listing.h"

/* What sharing costs and what to fix first. Without findings, what that means and what to try. */
char *describe_summary(const struct listing *listing);

/* The line that stands for the negligible findings; "" if there are none. */
char *describe_folded(const struct listing *listing);

/* "Of 3,974 samples, 95.2% accessed memory at a known address, ...": how much the run saw. */
char *describe_coverage(const struct listing *listing);

/* Explains the words that the first `shown` findings use, unless an earlier period did; or "". */
char *describe_terms(const struct listing *listing, size_t shown);
