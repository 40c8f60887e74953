#include "analyze/findings.h"

#include "analyze/contention.h"
#include "analyze/gather.h"
#include "analyze/judge.h"
#include "analyze/metric.h"
#include "analyze/sites.h"

/* As perf c2c does, hardware hides a line with under this share of the displayed counter. */
#define LEAST_PERCENT 0.1
/* Under this many samples in all, even a line with half of them may go unlisted. */
#define ENOUGH_SAMPLES 100
#define MANY_BLIND 0.25

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
		[VERDICT_UNKNOWN] = "unknown",
		[VERDICT_FALSE] = "false-sharing",
		[VERDICT_TRUE] = "true-sharing",
		[VERDICT_MIXED] = "mixed",
	};

	return names[verdict];
}

static bool hardware_lists(const struct gathered *gathered, const struct line_finding *finding,
			   bool show_all)
{
	uint64_t count = counters_sum(finding->judgement.mem, gathered->displayed);

	return count && (show_all || finding->judgement.percent >= LEAST_PERCENT);
}

static bool lacks_sizes(const struct judgement *judgement)
{
	for (size_t i = 0; i < judgement->access_count; i++)
		if (!judgement->accesses[i].size)
			return true;
	return false;
}

static void consider_line(struct findings *findings, const struct gathered *gathered,
			  const struct line_group *group, bool show_all)
{
	const struct profile *profile = gathered->profile;
	struct line_finding finding = {
		.line = group->line,
		.size = gathered->line_size,
		.address = profile->lines.rows[group->line].address & ~(gathered->line_size - 1ULL),
	};
	struct judgement *judgement = &finding.judgement;

	judgement_init(judgement, gathered, gathered->accesses + group->first, group->count);

	enum contention contention = line_contention(profile, gathered->scale, &finding);
	bool signs = judgement->seen[SEEN_HANDOFFS] || judgement->seen[SEEN_WRITES];
	bool listed = gathered->hardware ? hardware_lists(gathered, &finding, show_all)
					 : contention || (show_all && signs);
	struct byte_roles roles = listed ? judge(profile, judgement) : (struct byte_roles){};

	findings->faint_lines |= !listed && !gathered->hardware && signs;
	/* A HITM proves a write, though no store was sampled. */
	if (!listed || !(roles.written || gathered->hardware || show_all)) {
		free(judgement->accesses);
		return;
	}
	finding.written = roles.written;
	finding.contested = roles.contested;
	finding.bystanders = roles.bystanders;
	if (!roles.written) {
		judgement->verdict = VERDICT_UNKNOWN;
		judgement->doubt =
			gathered->hardware
				? "No write to this line was sampled. Sample for longer, with a higher -F."
				: "No write to this line was seen, and reads alone do not contend.";
	} else if (!gathered->hardware && !contention) {
		judgement->verdict = VERDICT_UNKNOWN;
		judgement->doubt =
			"Too little shows that the threads use it at the same time; they may take turns. A higher -F or a busier target gives more evidence.";
	} else if (judgement->verdict == VERDICT_UNKNOWN) {
		judgement->doubt = DOUBT_TOO_FEW;
	} else if (judgement->verdict != VERDICT_TRUE && lacks_sizes(judgement)) {
		judgement->doubt =
			"The size of some accesses is unknown, so they may overlap after all. With the binaries (--symfs) their instructions can be decoded.";
	} else if (!gathered->hardware && contention == CONTENTION_INFERRED) {
		/* Threads that wait for each other elsewhere may visit this line in turn. */
		if (judgement->verdict == VERDICT_FALSE &&
		    judgement->seen[SEEN_WRITES] < gathered->scale.least)
			judgement->verdict = VERDICT_UNKNOWN;
		judgement->doubt =
			"It seldom changed while a sampled thread stood still: the threads wait for each other, or take turns of under a sampling period.";
	}
	vec_push(&findings->lines, finding);
}

static int compare_lines(const void *a, const void *b)
{
	const struct line_finding *x = a, *y = b;

	return compare_judgements(&x->judgement, &y->judgement) ?:
		       COMPARE(x->address, y->address) ?: COMPARE(x->line, y->line);
}

static void warn_of_limits(struct findings *findings, const struct gathered *gathered)
{
	const struct profile_info *info = &gathered->profile->info;
	uint64_t samples = profile_samples(gathered->profile) - info->fates[FATE_CODE];
	uint64_t blind = info->fates[FATE_UNDECODED] + info->fates[FATE_ADDRESS_LOST] +
			 info->fates[FATE_DROPPED];
	uint64_t due =
		info->period_ns && !gathered->hardware ? info->cpu_time_ns / info->period_ns : 0;
	uint64_t seen = gathered->hardware ? info->totals[MEM_LOADS] + info->totals[MEM_STORES]
					   : samples - blind;

	findings->blind_share = samples ? (double)blind / samples : 0;
	findings->too_few_samples = seen < ENOUGH_SAMPLES;
	if (findings->too_few_samples)
		vec_push(
			&findings->warnings,
			xstrdup("There are too few samples to rule out contention. Sample while the target is busy, for longer, or with a higher -F."));
	else if (findings->blind_share >= MANY_BLIND)
		vec_push(
			&findings->warnings,
			xasprintf(
				"%.0f%% of the samples gave no address, and contention among them is not seen. %s",
				100 * findings->blind_share,
				info->fates[FATE_DROPPED] * 2 > blind
					? "Most were dropped: give a higher --map-entries or a lower -F."
					: "Hardware memory sampling, on bare metal, has no such gap."));
	if (due >= ENOUGH_SAMPLES && samples < due / 2)
		vec_push(
			&findings->warnings,
			xasprintf(
				"Only %.0f%% of the target's CPU time was sampled: its threads may be too brief for a timer each. Run it under bpfc2c, or sample its cgroup with -G.",
				100.0 * samples / due));
}

void findings_init(struct findings *findings, const struct profile *profile,
		   const struct findings_options *options)
{
	struct gathered gathered cleanup(gathered_deinit);

	gathered_init(&gathered, profile, options);
	*findings = (struct findings){};
	table_for_each(id, &gathered.groups)
		consider_line(findings, &gathered, &gathered.groups.rows[id], options->show_all);
	vec_sort(&findings->lines, compare_lines);
	find_sites(findings, &gathered);
	warn_of_limits(findings, &gathered);
}

void findings_deinit(struct findings *findings)
{
	vec_for_each(line, &findings->lines)
		free(line->judgement.accesses);
	vec_for_each(site, &findings->sites)
		free(site->judgement.accesses);
	vec_for_each(warning, &findings->warnings)
		free(*warning);
	vec_free(&findings->lines);
	vec_free(&findings->sites);
	vec_free(&findings->warnings);
}
