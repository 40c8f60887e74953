/* Whether an engine gave a workload's known answer, and whether the host let it. */
#pragma once

#include "analyze/findings/findings.h"
#include "base/vec.h"
#include "selftest/workloads.h"

/* From best to worst. */
enum grade {
	GRADE_RIGHT,
	GRADE_INCONCLUSIVE,
	GRADE_WRONG,
};

/* One workload under one engine. */
struct trial {
	const char *engine;
	const struct workload *workload;

	/* What the host gave it. */
	bool two_cores;
	unsigned int running;	/* the percentage of its time in which all of its threads ran */
	unsigned int most_rate; /* the kernel's limit, in Hz */

	/* What score_trial() makes of it. */
	enum verdict found; /* or NO_FINDING */
	uint64_t samples;
	enum grade grade;
	char reason[256]; /* sentences; empty if the verdicts say it all */
};

typedef VEC(struct trial) trial_list;

void score_trial(struct trial *trial, const struct findings *findings);

enum grade worst_grade(const trial_list *trials);
