/* Whether timer samples show contention at all, rather than threads that take turns or chance. */
#pragma once

#include "analyze/findings/finding.h"

/* What one run sets for the tests of all its lines. */
struct scale {
	double periods;	     /* sampling periods in which two CPUs could have been busy */
	double period_s;     /* the length of one */
	double surprise;     /* that a test needs, given how many tests there are */
	double taken_chance; /* that a timed probe finds a harmless line taken, at most */
};

struct scale scale_of(const struct profile *profile);

/* A report without findings vouches that no contended line has this share of the samples. */
#define FINDABLE_PERCENT 5

/* The samples that it takes to list such a line, nine times in ten. */
uint64_t timer_samples_needed(void);

/* Sets the finding's `chance`. It must have its accesses and sums. */
enum contention line_contention(const struct profile *profile, struct scale scale,
				struct finding *finding);

/* What is known of a group's lines as a whole. */
struct group_evidence {
	uint64_t seen[SEEN_COUNT];
	double lines;	      /* that show some sign of sharing */
	double written_lines; /* that a probe saw change */
	double all_lines;     /* with those that its instructions use unseen; an estimate */
	/* Its instructions' totals, on whichever lines. */
	double samples, probes, handoffs, revisits;
	double chance; /* the sum of its lines' */
	bool may_lock;
};

bool group_is_contended(struct scale scale, const struct group_evidence *group);

/* As in struct finding, from a line's accesses. */
double chance_of(const struct profile *profile, struct scale scale, const struct finding *finding);

/* Whether one of its accesses may be to a lock. */
bool may_hold_lock(const struct profile *profile, const struct finding *finding);
