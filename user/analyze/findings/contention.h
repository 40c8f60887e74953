/* Whether timer samples show contention at all, rather than threads that take turns or chance. */
#pragma once

#include "analyze/findings/finding.h"

/* What a run's length and rate make of the thresholds. */
struct scale {
	double periods; /* sampling periods in which two CPUs could have been busy */
	double least;	/* signs of sharing that a line needs */
};

struct scale scale_of(const struct profile *profile);

/* A report without findings vouches that no contended line has this share of the samples. */
#define FINDABLE_PERCENT 5

/* The samples that it takes to list such a line, nine times in ten. */
uint64_t timer_samples_needed(void);

enum contention {
	CONTENTION_NONE,
	CONTENTION_INFERRED, /* from samples close in time, though probes saw the line hold still */
	CONTENTION_SHOWN,
};

/* Sets the finding's `chance`. It must have its accesses and sums. */
enum contention line_contention(const struct profile *profile, struct scale scale,
				struct finding *finding);

/* For an instruction whose signs of sharing, `seen`, are spread over `line_count` lines. */
bool site_is_contended(struct scale scale, const struct site *site, const uint64_t *seen,
		       uint32_t line_count);
