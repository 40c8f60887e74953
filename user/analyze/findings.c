#include "analyze/findings.h"

#include "analyze/contention.h"
#include "analyze/gather.h"
#include "analyze/judge.h"
#include "analyze/metric.h"
#include "analyze/sites.h"

/* As perf c2c does, hardware hides a line with under this share of the displayed counter. */
#define LEAST_PERCENT 0.1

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
	findings->caveats = list_caveats(profile, true);
}

void findings_deinit(struct findings *findings)
{
	vec_for_each(line, &findings->lines)
		free(line->judgement.accesses);
	vec_for_each(site, &findings->sites)
		free(site->judgement.accesses);
	vec_free(&findings->lines);
	vec_free(&findings->sites);
	caveats_free(&findings->caveats);
}
