/* How full the maps of rows are, and so when they must be drained. */
#pragma once

#include "collect/sampler/loader.h"

/* Zero it at each switch of generations. */
struct row_gauge {
	uint64_t forgiven; /* rows that are in the maps, but in no CPU's count */
};

/* How long the maps may go unwatched: until busy CPUs could have filled an eighth of them. */
uint64_t rows_watch_ns(const struct plan *plan, uint64_t longest_ns);

/* Whether they could be more than half full after `wait_ns`, which rows_watch_ns() gave. */
bool rows_run_short(const struct row_gauge *gauge, const struct loader *loader,
		    const struct plan *plan, uint64_t wait_ns);

/*
 * BPF economises on a CPU that has used much of its share of the rows. After this, no CPU is
 * charged for more than the mean, so that a busy one can use the rows of idle ones.
 */
void rows_share(struct row_gauge *gauge, struct loader *loader, const struct plan *plan);
