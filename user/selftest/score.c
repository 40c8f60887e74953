#include "selftest/score.h"

/* Percent. A thread that has one rival for its CPU runs for half of the time. */
#define LEAST_RUNNING 66
/* Hz. Below the timer's default rate, a workload is too short. */
#define LEAST_RATE 999

#define conclude(trial, grade_, ...) \
	((trial)->grade = (grade_), snprintf((trial)->reason, sizeof((trial)->reason), __VA_ARGS__))

/* The kernel's and the clock's lines may really be shared, so only the workload's own count. */
static enum verdict found_verdict(const struct findings *findings, enum verdict expected)
{
	enum verdict found = NO_FINDING;

	vec_for_each(finding, &findings->all) {
		if (finding->redundant ||
		    !is_workload_data(findings->profile->lines.rows[finding->line].address))
			continue;
		found = finding->verdict;
		if (found != expected)
			break;
	}
	return found;
}

/* The profile's own caveats are about the host. Those that its counts imply may be the engine's. */
static const char *host_caveat(const struct profile *profile)
{
	table_for_each(id, &profile->caveats)
		if (profile->caveats.rows[id].blind)
			return profile_text(profile, profile->caveats.rows[id].text);
	return NULL;
}

void score_trial(struct trial *trial, const struct findings *findings)
{
	const struct profile *profile = findings->profile;
	const char *caveat = host_caveat(profile);

	trial->found = found_verdict(findings, trial->workload->expected);
	trial->samples = profile_samples(profile);
	if (!trial->two_cores)
		conclude(trial, GRADE_INCONCLUSIVE,
			 "The test may use only one core, and sharing takes two.");
	else if (trial->running < LEAST_RUNNING)
		conclude(trial, GRADE_INCONCLUSIVE,
			 "The host was too busy to keep the threads running. Try when it is idle.");
	else if (trial->most_rate < LEAST_RATE)
		conclude(trial, GRADE_INCONCLUSIVE,
			 "The kernel allows only %u Hz. Raise kernel.perf_event_max_sample_rate.",
			 trial->most_rate);
	else if (caveat)
		conclude(trial, GRADE_INCONCLUSIVE, "%s", caveat);
	else if (trial->found == NO_FINDING && has_too_few_samples(profile))
		conclude(trial, GRADE_WRONG,
			 "The workload ran, but the engine gave too few samples with an address.");
	else
		trial->grade =
			trial->found == trial->workload->expected ? GRADE_RIGHT : GRADE_WRONG;
}

enum grade worst_grade(const trial_list *trials)
{
	enum grade worst = GRADE_RIGHT;

	vec_for_each(trial, trials)
		worst = MAX(worst, trial->grade);
	return worst;
}
