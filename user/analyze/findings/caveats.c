#include "analyze/findings/caveats.h"

#include <string.h>

#include "analyze/findings/contention.h"
#include "analyze/findings/metric.h"

#define ENOUGH_SAMPLES 100
/* Ordinary programs leave a few percent unseen. This share could hide several findable lines. */
#define MANY_UNSEEN 0.25

static uint64_t unseen_samples(const struct profile *profile)
{
	return profile_leading_fate(profile, FATE_UNDECODED) +
	       profile_leading_fate(profile, FATE_ADDRESS_LOST) +
	       profile_leading_fate(profile, FATE_DROPPED);
}

static uint64_t usable_samples(const struct profile *profile)
{
	uint64_t by_hardware = profile->info.totals[MEM_LOADS] + profile->info.totals[MEM_STORES];

	if (has_hardware_alone(profile))
		return by_hardware;
	return MAX(by_hardware, profile_leading_samples(profile) - unseen_samples(profile));
}

double unseen_share(const struct profile *profile)
{
	return (double)(profile_due_fate(profile, FATE_UNDECODED) +
			profile_due_fate(profile, FATE_ADDRESS_LOST) +
			profile_due_fate(profile, FATE_DROPPED)) /
	       MAX(profile_due_samples(profile), 1);
}

bool has_too_few_samples(const struct profile *profile)
{
	return usable_samples(profile) < ENOUGH_SAMPLES;
}

/* Takes over `text`. */
static void add_caveat(caveat_list *caveats, const char *kind, bool blind, char *text)
{
	vec_push(caveats, (struct report_caveat){ kind, text, blind });
}

static bool has_unsampled_children(const caveat_list *caveats)
{
	vec_for_each(caveat, caveats)
		if (!strcmp(caveat->kind, "unsampled-children"))
			return true;
	return false;
}

static void check_length(caveat_list *caveats, const struct profile *profile)
{
	uint64_t samples = profile_leading_samples(profile), needed = timer_samples_needed();
	bool elsewhere = has_unsampled_children(caveats);

	if (has_too_few_samples(profile))
		add_caveat(
			caveats, "too-few-samples", true,
			xasprintf(
				"There are too few samples to rule out contention. %s",
				elsewhere
					? "Sample the target's children too, with --with-children."
					: "Sample while the target is busy, for longer, or with a higher -F."));
	else if (samples < needed && !has_hardware_alone(profile))
		add_caveat(
			caveats, "too-short", true,
			xasprintf(
				"The run was too short to tell. It gave %lu samples, and finding a line that has %d%% of them takes %lu: sample for longer, or with %s.",
				samples, FINDABLE_PERCENT, needed,
				elsewhere ? "--with-children" : "a higher -F"));
}

static bool hardware_fills_gap(const struct profile *profile)
{
	const uint64_t *fates = profile->info.hardware_fates;
	uint64_t placed = fates[FATE_SHARED] + fates[FATE_PRIVATE];
	uint64_t unseen = fates[FATE_ADDRESS_LOST] + fates[FATE_DROPPED];

	return placed >= timer_samples_needed() && unseen < MANY_UNSEEN * (placed + unseen);
}

static void check_gaps(caveat_list *caveats, const struct profile *profile)
{
	const struct profile_info *info = &profile->info;
	uint64_t samples = profile_leading_samples(profile);
	double unseen = unseen_share(profile);
	bool timed = info->period_ns && !has_hardware_alone(profile);
	uint64_t due = timed ? info->cpu_time_ns / info->period_ns : 0;

	if (unseen >= MANY_UNSEEN && samples >= ENOUGH_SAMPLES && !hardware_fills_gap(profile))
		add_caveat(
			caveats, "unseen-samples", true,
			xasprintf(
				"%.0f%% of the samples gave no address, and contention among them is not seen. %s",
				100 * unseen,
				profile_leading_fate(profile, FATE_DROPPED) * 2 >
						unseen_samples(profile)
					? "Most were dropped: give a higher --map-entries or a lower -F."
					: "Hardware memory sampling, on bare metal, has no such gap."));
	if (info->lost > profile_samples(profile))
		add_caveat(
			caveats, "lost-samples", true,
			xstrdup("Most samples were lost before they could be counted. Sample at a lower rate."));
	if (due >= ENOUGH_SAMPLES && samples < due / 2)
		add_caveat(
			caveats, "unsampled-time", true,
			xasprintf(
				"Only %.0f%% of the target's CPU time was sampled: its threads may be too brief for a timer each. Give it a cgroup to itself, and sample that with -G.",
				100.0 * samples / due));
}

caveat_list list_caveats(const struct profile *profile, bool of_sharing)
{
	caveat_list caveats = {};

	table_for_each(id, &profile->caveats) {
		const struct caveat *row = &profile->caveats.rows[id];

		add_caveat(&caveats, profile_text(profile, row->kind), row->blind,
			   xstrdup(profile_text(profile, row->text)));
	}
	if (of_sharing) {
		check_length(&caveats, profile);
		check_gaps(&caveats, profile);
	}
	return caveats;
}

void caveats_free(caveat_list *caveats)
{
	vec_for_each(caveat, caveats)
		free(caveat->text);
	vec_free(caveats);
}

const char *blind_reason(const caveat_list *caveats)
{
	vec_for_each(caveat, caveats)
		if (caveat->blind)
			return caveat->text;
	return NULL;
}
