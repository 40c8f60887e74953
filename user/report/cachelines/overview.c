#include "report/cachelines/overview.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/percent.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/totals.h"
#include "report/cost_format.h"

/* What a series of periods needs to say only once. */
enum note {
	NOTE_WHAT_TO_TRY,
	NOTE_COST,
	NOTE_SHARE,
	NOTE_TIMER_SHARE,
	NOTE_UNSAMPLED,
	NOTE_HITM,
	NOTE_WEIGHTED,
	NOTE_REDUCED,
	NOTE_HANDOFF,
	NOTE_PROBE,
	NOTE_PARTIAL,
	NOTE_COUNT,
};

static const char *const notes[NOTE_COUNT] = {
	[NOTE_WHAT_TO_TRY] =
		"If the program still scales badly, sample it for longer under its real load, or see where its time goes with `bpfc2c profile`. Threads that sleep while they wait for a lock are not sampled.",
	[NOTE_COST] =
		"A cost is an estimate of the part of the target's CPU time that a fix would give back.",
	[NOTE_SHARE] =
		"Samples is a share of all samples, and includes the time that the accesses take anyway.",
	[NOTE_TIMER_SHARE] =
		"Samples is a share of the timer's samples, and includes the time that the accesses take anyway. Counts include the hardware's.",
	[NOTE_UNSAMPLED] = "An unsampled write was seen to happen, though no sample fell on it.",
	[NOTE_HITM] =
		"A HITM is a load of a line that another core had modified: local on the same socket, remote on another.",
	[NOTE_WEIGHTED] = "Shares are weighted by each sample's period; counts are not.",
	[NOTE_REDUCED] =
		"The rate was reduced once the run had settled. Shares and costs allow for that, and -F 999 keeps it fixed.",
	[NOTE_HANDOFF] = "A handoff is a sample soon after another CPU's on the same line.",
	[NOTE_PROBE] = "A probe is a brief check on whether another CPU takes the line.",
	[NOTE_PARTIAL] = "Counts may be partial: they start when sharing is first seen.",
};

static void add_note(struct sentence *text, const struct listing *listing, enum note note)
{
	unsigned int *explained = listing->report->options->explained;

	if (explained && take_or(*explained, *explained | 1U << note) & 1U << note)
		return;
	sentence_add(text, "%s%s", text->length ? " " : "", notes[note]);
}

static void add_total(struct sentence *text, const struct findings *findings)
{
	autofree char *cost = describe_cost(&findings->cost, 0);
	autofree char *cores = spell_cores(findings->cores * findings->cost.estimate / 100);

	sentence_add(text, "is estimated to cost %s of the CPU time", cost);
	if (findings->cores > 0)
		sentence_add(text, ", or %s", cores);
}

/* A short run misses more, by an amount that is known. What other blind spots hide is not. */
static bool has_blind_spot(const struct findings *findings)
{
	vec_for_each(caveat, &findings->caveats)
		if (caveat->blind && strcmp(caveat->kind, "too-short") != 0)
			return true;
	return false;
}

static void add_missed(struct sentence *text, const struct listing *listing)
{
	const struct findings *findings = listing->report->findings;
	const struct profile_info *info = &listing->report->profile->info;
	double seconds = (double)(info->sampled_ns ?: info->duration_ns) / NS_PER_S;

	if (!findings->missed || has_blind_spot(findings))
		return;

	autofree char *missed = spell_cost(MAX(findings->missed, 0.1));

	sentence_add(text, " In the %.*f s that it sampled,", seconds < 0.1 ? 3 : 1, seconds);
	sentence_add(
		text,
		" bpfc2c could have missed sharing that costs up to an estimated %s of the CPU time.",
		missed);
}

/* Without its full stop. */
static size_t first_sentence_length(const char *text)
{
	const char *stop = strstr(text, ". ") ?: strrchr(text, '.');

	return stop && (!stop[1] || stop[1] == ' ') ? (size_t)(stop - text) : strlen(text);
}

static void add_no_findings(struct sentence *text, const struct listing *listing)
{
	const struct findings *findings = listing->report->findings;
	const char *blind = blind_reason(&findings->caveats);

	if (blind) {
		sentence_add(text, "Could not tell whether any cacheline is contended. %.*s.",
			     (int)first_sentence_length(blind), blind);
		add_missed(text, listing);
		return;
	}
	if (listing->metric && findings->options.display != DISPLAY_TOTAL) {
		sentence_add(text,
			     "No cacheline is contended by %s. Without -d, every HITM counts.",
			     metric_noun(listing->metric));
		return;
	}
	sentence_add(text, "No contended cachelines found.");
	if (is_priced(listing) && findings->cost.estimate >= NEGLIGIBLE_COST) {
		sentence_add(text, " Sharing that is spread too thinly to list ");
		add_total(text, findings);
		sentence_add(text, ".");
	}
	add_missed(text, listing);
	if (findings->faint_lines)
		sentence_add(
			text,
			" Some lines passed between CPUs, with too little to show that threads compete for them: --show-all lists those.");
	add_note(text, listing, NOTE_WHAT_TO_TRY);
}

/* Whatever order the list has: the costliest, or else the hottest. NULL if all are negligible. */
static const struct report_entry *worst_finding(const struct listing *listing)
{
	const struct report_entry *worst = NULL;

	vec_for_each(row, &listing->summary) {
		if (is_negligible(&row->cost))
			continue;
		if (!worst || (COMPARE(!row->cost.reason, !worst->cost.reason)
				       ?: COMPARE(row->cost.reason ? 0 : row->cost.estimate,
						  worst->cost.reason ? 0 : worst->cost.estimate)
				       ?: COMPARE(row->percent, worst->percent)) > 0)
			worst = row;
	}
	return worst;
}

static void add_first_step(struct sentence *text, const struct report_entry *worst)
{
	enum verdict verdict = worst->finding->verdict;
	autofree char *title = describe_title(worst);

	if (verdict == VERDICT_UNKNOWN)
		sentence_add(text, "look first at %s (#%u).", title, worst->rank);
	else
		sentence_add(text, "%s the %s%s on %s (#%u).",
			     worst->cost.reason ? "look first at" : "first fix",
			     verdict_words(verdict), verdict == VERDICT_MIXED ? " sharing" : "",
			     title, worst->rank);
}

char *describe_summary(const struct listing *listing)
{
	const struct findings *findings = listing->report->findings;
	const struct report_entry *worst = worst_finding(listing);
	struct sentence text = {};

	if (!listing->summary.count) {
		add_no_findings(&text, listing);
		return sentence_finish(&text);
	}
	sentence_add(&text, "%s ",
		     blind_reason(&findings->caveats) ? "The sharing that was seen" : "Sharing");
	if (is_priced(listing))
		add_total(&text, findings);
	else
		sentence_add(&text, "has an unknown cost");
	if (worst) {
		sentence_add(&text, "; ");
		add_first_step(&text, worst);
	} else {
		sentence_add(&text, "; no single finding is worth fixing.");
		add_missed(&text, listing);
	}
	if (!is_priced(listing))
		sentence_add(&text, " %s", findings->cost.reason);
	return sentence_finish(&text);
}

char *describe_folded(const struct listing *listing)
{
	size_t count = listing->negligible;

	if (!count)
		return xstrdup("");
	return xasprintf(
		"(%s negligible finding%s, %sestimated at under %.0f%%; --show-all lists %s)",
		commas(count), plural(count), count > 1 ? "each " : "", NEGLIGIBLE_COST,
		count > 1 ? "them" : "it");
}

char *describe_coverage(const struct listing *listing)
{
	const struct profile *profile = listing->report->profile;
	const uint64_t *totals = profile->info.totals;
	uint64_t samples = profile_leading_samples(profile),
		 beside = profile_hardware_samples(profile);
	uint32_t metric = hardware_metric(profile, listing->report->options->findings.display);
	uint64_t ranked = counters_sum(totals, metric);
	struct sentence text = {};

	if (!samples && !beside)
		return xstrdup("There were no samples.");

	double each = 100.0 / MAX(profile_due_samples(profile), 1),
	       unseen = 100 * unseen_share(profile);

	sentence_add(&text, "Of %s%s sample%s, ", has_both_sources(profile) ? "the timer's " : "",
		     commas(samples), plural(samples));
	if (has_hardware_alone(profile))
		sentence_add(&text,
			     "%s were loads and %s stores, with %s %s; %s had an unknown address.",
			     commas(totals[MEM_LOADS]), commas(totals[MEM_STORES]),
			     ranked ? commas(ranked) : "no", metric_noun(metric),
			     percentage(unseen));
	else
		sentence_add(&text, "%s used a known address, %s an unknown one, and %s no memory.",
			     percentage(each * (profile_due_fate(profile, FATE_SHARED) +
						profile_due_fate(profile, FATE_PRIVATE))),
			     percentage(unseen),
			     percentage(each * profile_due_fate(profile, FATE_NO_ACCESS)));
	if (has_both_sources(profile))
		sentence_add(&text,
			     " Of the hardware's %s, %s were loads and %s stores, with %s %s.",
			     commas(beside), commas(totals[MEM_LOADS]), commas(totals[MEM_STORES]),
			     ranked ? commas(ranked) : "no", metric_noun(metric));
	return sentence_finish(&text);
}

/* Whether a line's share would surprise a reader who works it out from the counts. */
static bool is_reweighted(const struct listing *listing, const struct report_entry *line)
{
	uint64_t all = counters_sum(listing->report->profile->info.totals, listing->metric);

	return all &&
	       fabs(line->percent - percent_of(counters_sum(line->mem, listing->metric), all)) >= 1;
}

static bool has_unsampled_access(const struct listing *listing, const struct report_entry *line)
{
	cleanup(access_list_free) struct access_list accesses = listing_accesses(listing, line);

	vec_for_each(access, &accesses.rows)
		if (!access->seen[SEEN_SAMPLES])
			return true;
	return false;
}

char *describe_terms(const struct listing *listing, size_t shown)
{
	const struct profile *profile = listing->report->profile;
	bool verbose = listing->report->options->verbose, needed[NOTE_COUNT] = {};
	struct sentence text = {};

	for (size_t i = 0; i < shown; i++) {
		const struct report_entry *line = &listing->summary.items[i];

		needed[NOTE_COST] |= !line->cost.reason;
		needed[has_both_sources(profile) ? NOTE_TIMER_SHARE : NOTE_SHARE] |=
			!listing->metric;
		needed[NOTE_UNSAMPLED] |= has_unsampled_access(listing, line);
		needed[NOTE_HITM] |=
			(listing->metric & MEM_ANY_HITM) || counters_sum(line->mem, MEM_ANY_HITM);
		needed[NOTE_REDUCED] |= profile->info.longest_rest_ns != 0;
		needed[NOTE_WEIGHTED] |= is_reweighted(listing, line);
		if (!verbose)
			continue;
		needed[NOTE_HANDOFF] |= line->seen[SEEN_HANDOFFS] != 0;
		needed[NOTE_PROBE] |= line->seen[SEEN_PROBES] || line->seen[SEEN_NEARBY];
		needed[NOTE_PARTIAL] |= profile->lines.rows[line->finding->line].partial != 0;
	}
	for (int note = 0; note < NOTE_COUNT; note++)
		if (needed[note])
			add_note(&text, listing, note);
	return sentence_finish(&text);
}
