#pragma once

#include "symbols/machine/machine.h"

struct symbolize_options {
	/* Read no debug information. */
	bool symbols_only;
	/* The rows are those of saved profiles, so a file that is not at hand is no news. */
	bool saved;
	/* What the child that parses may allocate; 0: 64 GiB. */
	uint64_t worker_memory;
	/* How long that child may take; 0: a minute. */
	unsigned int worker_ms;
};

/*
 * The batch call: names every code and line of the profile. What cannot be named stays unnamed,
 * with one warning for each missing piece, so it cannot fail. Ids may change, and so may the
 * addresses of strings. Returns the number of files that fell back to plain symbols because the
 * worker could not parse them.
 */
unsigned int symbolize(struct machine *machine, struct profile *profile,
		       const struct symbolize_options *options);
