/* --fail-on, --fail-above and --ignore: from findings to an exit status. */
#pragma once

#include "analyze/diff/diff.h"
#include "cli/options/options.h"

struct gate {
	const struct options *options;
	size_t offences; /* against --fail-on */
	bool too_costly; /* for --fail-above */
	bool blind;	 /* the run may have had offences that were not seen */
};

/*
 * Judges a whole run: names its offenders, or else the reasons why it may have unseen ones. Does
 * nothing unless has_gate().
 */
void gate_run(struct gate *gate, const struct findings *findings);

/* The same, for a profile of which no report is made. */
void gate_profile(struct gate *gate, const struct profile *profile);

/* Names the offenders of one period. Its cost and caveats count in the sum of all, for gate_run().
 */
void gate_period(struct gate *gate, const struct findings *findings);

/* As gate_run(), for what is new or worse. */
void gate_diff(struct gate *gate, const struct diff *diff);

/* The exit status for all that was judged. */
int gate_status(const struct gate *gate);
