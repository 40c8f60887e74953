#include "cli/gate.h"

#include "analyze/findings/identity.h"
#include "analyze/findings/ignore_list.h"
#include "base/diag.h"

#define MOST_NAMED 10

static bool *find_ignored(const struct gate *gate, const struct findings *findings)
{
	const string_list *names = &gate->options->ignore;
	struct ignore_list list = { findings->profile, names->items, names->count };

	return ignored_findings(&list, &findings->all);
}

static void gate_finding(struct gate *gate, const struct findings *findings, const bool *ignored,
			 const struct finding *finding)
{
	const struct profile *profile = findings->profile;
	const struct line *line = &profile->lines.rows[finding->line];
	const struct code *code = &profile->codes.rows[finding->code];
	bool is_line = finding->kind == FINDING_LINE;
	string_id name = is_line ? line->data ?: line->id
				 : code->symbol ?: profile->dsos.rows[code->dso].name;
	autofree char *group = is_group(finding) ? group_name(profile, finding) : NULL;

	if (gate->options->fail_on & 1U << finding->verdict &&
	    !ignored[finding - findings->all.items] && gate->offences++ < MOST_NAMED)
		note("--fail-on: %s %s %s", verdict_name(finding->verdict),
		     finding->redundant ? "in" : "on",
		     group
			     ?: name ? profile_text(profile, name)
				     : "(no name)");
}

void gate_period(struct gate *gate, const struct findings *findings)
{
	cleanup(findings_deinit) struct findings usual = {};
	struct findings_options options = findings->options;
	bool named_lines = false;

	if (!gate->options->fail_on || gate->offences)
		return;
	/* What only --show-all lists is too faint to fail a build. */
	if (take_or(options.show_all, false)) {
		findings_init(&usual, findings->profile, &options);
		findings = &usual;
	}

	autofree bool *ignored = find_ignored(gate, findings);

	vec_for_each(finding, &findings->all) {
		const struct finding *hottest = finding->repeats;

		/* An offending line stands for its sites, and for the lines like it. */
		if (hottest ? ignored[hottest - findings->all.items]
			    : !finding->redundant || !named_lines)
			gate_finding(gate, findings, ignored, finding);
		named_lines |= finding->kind == FINDING_LINE && gate->offences;
	}
}

/* Says what only a whole run shows. Without an offence, a blind caveat fails the gate. */
static void conclude(struct gate *gate, const struct findings *findings)
{
	vec_for_each(name, &gate->options->ignore)
		if (!ignore_list_matches(&(struct ignore_list){ findings->profile, name, 1 }))
			warning("--ignore: '%s' matches no variable, field, type, function or line id "
				"that was seen to be shared",
				*name);
	vec_for_each(caveat, &findings->caveats) {
		if (!caveat->blind || !gate->options->fail_on || gate->offences)
			continue;
		diag_print(DIAG_ERROR, "--fail-on: could not tell. %s", caveat->text);
		gate->blind = true;
	}
}

void gate_run(struct gate *gate, const struct findings *findings)
{
	gate_period(gate, findings);
	conclude(gate, findings);
}

void gate_profile(struct gate *gate, const struct profile *profile)
{
	cleanup(findings_deinit) struct findings findings = {};

	if (!gate->options->fail_on)
		return;
	findings_init(&findings, profile, &gate->options->report.findings);
	gate_run(gate, &findings);
}

void gate_diff(struct gate *gate, const struct diff *diff)
{
	const struct findings *after = &diff->findings[AFTER];
	autofree bool *ignored = find_ignored(gate, after);

	/* A redundant site is judged by its lines, so that renaming a function fails no build. */
	for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
		vec_for_each(change, &diff->changes[kind].list)
			if (change->worse)
				vec_for_each(member, &change->sides[AFTER]->members)
					if (!(*member)->redundant)
						gate_finding(gate, after, ignored, *member);
	conclude(gate, after);
}

int gate_status(const struct gate *gate)
{
	if (gate->offences > MOST_NAMED)
		note("--fail-on: and %zu more", gate->offences - MOST_NAMED);
	if (gate->offences)
		return STATUS_FOUND;
	return gate->blind ? STATUS_FAILED : STATUS_OK;
}
