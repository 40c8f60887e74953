/* --fail-on and --ignore: from findings to an exit status. */
#pragma once

#include "analyze/diff.h"
#include "cli/options.h"

struct gate {
	const struct options *options;
	size_t offences;
	bool conclusive; /* some profile had enough samples */
};

/* Judges every line and site, and names the offenders. Does nothing without --fail-on. */
void gate_profile(struct gate *gate, const struct profile *profile);

/* The same, for what is new or worse. */
void gate_diff(struct gate *gate, const struct diff *diff);

/* The exit status for all that was judged. */
int gate_status(const struct gate *gate);
