#include "analyze/findings/findings.h"

#include "analyze/findings/contention.h"
#include "analyze/findings/gather.h"
#include "analyze/findings/judge.h"
#include "analyze/findings/sites.h"

/* As perf c2c does, hardware hides a line with under this share of the displayed counter. */
#define LEAST_PERCENT 0.1

static bool lacks_sizes(const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses)
		if (!placed->size)
			return true;
	return false;
}

static void consider_line(struct findings *findings, const struct gathered *gathered,
			  const struct line_group *group)
{
	const struct profile *profile = gathered->profile;
	bool show_all = findings->options.show_all;
	struct finding finding = {
		.kind = FINDING_LINE,
		.line_count = 1,
		.line = group->line,
		.size = gathered->line_size,
		.address = profile->lines.rows[group->line].address & ~(gathered->line_size - 1ULL),
	};

	for (uint32_t i = 0; i < group->count; i++)
		vec_push(&finding.accesses, gathered->accesses[group->first + i]);
	finding_add_up(&finding, gathered);

	enum contention contention = line_contention(profile, gathered->scale, &finding);
	bool signs = finding.seen[SEEN_HANDOFFS] || finding.seen[SEEN_WRITES];
	bool listed = gathered->hardware ? finding_samples_in(&finding, gathered->displayed) &&
						   (show_all || finding.percent >= LEAST_PERCENT)
					 : contention || (show_all && signs);
	struct byte_roles roles = listed ? judge(profile, &finding) : (struct byte_roles){};

	findings->faint_lines |= !listed && !gathered->hardware && signs;
	/* A HITM proves a write, though no store was sampled. */
	if (!listed || !(roles.written || gathered->hardware || show_all)) {
		vec_free(&finding.accesses);
		return;
	}
	finding.written = roles.written;
	finding.contested = roles.contested;
	if (!roles.written) {
		finding.verdict = VERDICT_UNKNOWN;
		finding.doubt =
			gathered->hardware
				? "No write to this line was sampled. Sample for longer, with a higher -F."
				: "No write to this line was seen, and reads alone do not contend.";
	} else if (!gathered->hardware && !contention) {
		finding.verdict = VERDICT_UNKNOWN;
		finding.doubt =
			"Too little shows that the threads use it at the same time; they may take turns. A higher -F or a busier target gives more evidence.";
	} else if (finding.verdict == VERDICT_UNKNOWN) {
		finding.doubt = DOUBT_TOO_FEW;
	} else if (finding.verdict != VERDICT_TRUE && lacks_sizes(&finding)) {
		finding.doubt =
			"The size of some accesses is unknown, so they may overlap after all. With the binaries (--symfs) their instructions can be decoded.";
	} else if (!gathered->hardware && contention == CONTENTION_INFERRED) {
		/* Threads that wait for each other elsewhere may visit this line in turn. */
		if (finding.verdict == VERDICT_FALSE &&
		    finding.seen[SEEN_WRITES] < gathered->scale.least)
			finding.verdict = VERDICT_UNKNOWN;
		finding.doubt =
			"It seldom changed while a sampled thread stood still: the threads wait for each other, or take turns of under a sampling period.";
	}
	vec_push(&findings->all, finding);
}

static int compare_findings(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;
	int order = COMPARE(x->kind, y->kind) ?: COMPARE(y->percent, x->percent);

	order = order ?: COMPARE(y->seen[SEEN_SAMPLES], x->seen[SEEN_SAMPLES]);
	order = order ?: COMPARE(x->address, y->address) ?: COMPARE(x->ip, y->ip);
	return order ?: COMPARE(x->code, y->code) ?: COMPARE(x->line, y->line);
}

void findings_init(struct findings *findings, const struct profile *profile,
		   const struct findings_options *options)
{
	struct gathered gathered cleanup(gathered_deinit);

	gathered_init(&gathered, profile, options);
	*findings = (struct findings){ profile, *options, .caveats = list_caveats(profile, true) };
	table_for_each(id, &gathered.groups)
		consider_line(findings, &gathered, &gathered.groups.rows[id]);

	autofree finding_list sites = find_sites(&findings->all, &gathered);

	vec_for_each(site, &sites)
		vec_push(&findings->all, *site);
	vec_for_each(finding, &findings->all)
		findings->counts[finding->kind]++;
	vec_sort(&findings->all, compare_findings);
}

void findings_deinit(struct findings *findings)
{
	vec_for_each(finding, &findings->all)
		vec_free(&finding->accesses);
	vec_free(&findings->all);
	caveats_free(&findings->caveats);
}

void findings_visit(const struct findings *findings, size_t top, access_visitor *visit,
		    void *context)
{
	const struct profile *profile = findings->profile;
	autofree bool *done = xcalloc(profile->accesses.count + 1, sizeof(*done));
	size_t ranks[FINDING_KIND_COUNT] = {};

	vec_for_each(finding, &findings->all) {
		if (ranks[finding->kind]++ >= top || finding->redundant)
			continue;
		vec_for_each(placed, &finding->accesses)
			if (!take_or(done[placed->row - profile->accesses.rows], true))
				visit(finding, placed->row, context);
	}
}
