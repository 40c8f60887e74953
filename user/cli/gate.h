/* --fail-on and --ignore: from findings to an exit status. */
#pragma once

#include "cli/options.h"

struct gate {
	const struct options *options;
	size_t offences;
	bool conclusive; /* some profile had enough samples */
};

/* Judges every line and site of a profile. Does nothing without --fail-on. */
void gate_profile(struct gate *gate, const struct profile *profile);

/* Each judges one finding, and names it on standard error if it offends. */
void gate_line(struct gate *gate, const struct profile *profile, const struct line_finding *line);
void gate_site(struct gate *gate, const struct profile *profile, const struct site_finding *site);

/* The exit status for all that was judged. */
int gate_status(const struct gate *gate);
