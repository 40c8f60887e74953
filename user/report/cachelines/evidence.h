/* Sentences on what a cacheline report saw. The caller frees each. */
#pragma once

#include "report/cachelines/listing.h"

/* "3,784 samples, 3,598 handoffs, none on the same bytes." */
char *describe_evidence(const struct report_entry *row);

/* The code that called a finding's locks, busiest first. The caller frees `items`. */
property_values lock_callers(const struct report_entry *entry);

/* "pthread_mutex_lock, called from item_get items.c:120"; "" if no such caller is known. */
char *describe_lock(const struct report_entry *entry);

/* "worker (4101,4102) of process 4100 in cgroup /demo, on CPUs 0,1". "" if no task is known. */
char *describe_users(const struct report_entry *entry);

/* "Of 3,974 samples, 95.2% were on shared lines, ...": how much the run could see into. */
char *describe_coverage(const struct listing *listing);

/* Explains the words that the evidence of the first `shown` findings uses; may be "". */
char *describe_terms(const struct listing *listing, size_t shown);

/* What to say in place of an empty list. */
char *describe_no_findings(const struct listing *listing);
