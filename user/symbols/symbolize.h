#pragma once

#include "symbols/machine/machine.h"

struct symbolize_options {
	/* Read no debug information. */
	bool symbols_only;
	/* The rows are those of saved profiles, so a file that is not at hand is no news. */
	bool saved;
	/* More profiles of this live machine will follow, so a large file is worth keeping parsed.
	 */
	bool periodic;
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

/*
 * The same in steps, so that sampling can go on meanwhile. Call machine_keep_files() for the
 * profile before each machine_expire().
 */
struct naming *naming_begin(struct machine *machine, struct profile *profile,
			    const struct symbolize_options *options);

/* Does what can be done now, or with `wait` all of it. True once the profile has its names. */
bool naming_advance(struct naming *naming, bool wait);

/* After that has returned false: readable when it should be called again. */
int naming_fd(const struct naming *naming);

/* Gives what symbolize() does. If the naming is not finished, the profile stays without names. */
unsigned int naming_end(struct naming *naming);
