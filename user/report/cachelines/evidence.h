/* Sentences on what was seen of one finding. The caller frees each. */
#pragma once

#include "report/cachelines/listing.h"

/* What the verdict rests on, in words that need no manual. */
char *describe_evidence(const struct report_entry *row);

/* The raw evidence: "3,784 samples, 3,598 handoffs, none on the same bytes." */
char *describe_counts(const struct report_entry *row);

/* The cost and its basis, to follow COST_LABEL; "" if the whole report has no costs. */
char *describe_finding_cost(const struct report_entry *row);

#define COST_LABEL "Estimated cost: "

/* The code that called a finding's locks, busiest first. The caller frees `items`. */
property_values lock_callers(const struct report_entry *entry);

/* "pthread_mutex_lock, called from item_get items.c:120"; "" if no such caller is known. */
char *describe_lock(const struct report_entry *entry);

/* "worker (4101,4102) of process 4100 in cgroup /demo, on CPUs 0,1". "" if no task is known. */
char *describe_users(const struct report_entry *entry);
