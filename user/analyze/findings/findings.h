/* Which lines and instructions are contended, and how. docs/verdicts.md gives the rules. */
#pragma once

#include "analyze/findings/caveats.h"
#include "analyze/findings/finding.h"

struct findings {
	const struct profile *profile;
	struct findings_options options;
	finding_list all; /* lines and sites together: costliest first, or else hottest */
	size_t counts[FINDING_KIND_COUNT];
	bool faint_lines; /* some have signs of sharing, but too few to be listed */
	caveat_list caveats;
	struct cost cost; /* of all sharing, listed or not, with each sample counted once */
	double missed; /* percent: a finding that costs more would have been listed; 0: unknown */
	double cores;  /* how many the target kept busy, on average; 0 if unknown */
};

/* The findings point into the profile, whose rows must not move while they live. */
void findings_init(struct findings *findings, const struct profile *profile,
		   const struct findings_options *options);
void findings_deinit(struct findings *findings);

typedef void access_visitor(const struct finding *finding, const struct access *access,
			    void *context);

/*
 * Visits the accesses of the first `top` findings of each kind, less the redundant findings. An
 * access that two of them share is visited with the first only.
 */
void findings_visit(const struct findings *findings, size_t top, access_visitor *visit,
		    void *context);
