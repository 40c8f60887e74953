#include "cli/gate.h"

#include "analyze/excuse.h"
#include "base/diag.h"

#define MOST_NAMED 10

static bool is_gated(const struct gate *gate, const struct judgement *judgement)
{
	return gate->options->fail_on & 1U << judgement->verdict;
}

static void load_excuses(struct excuses *excuses, const struct gate *gate,
			 const struct profile *profile, const struct findings *findings)
{
	const string_list *names = &gate->options->ignore;

	excuses_init(excuses, profile, findings, names->items, names->count);
}

static void offend(struct gate *gate, const struct judgement *judgement, const char *where,
		   const char *name)
{
	if (gate->offences++ < MOST_NAMED)
		note("--fail-on: %s %s %s", verdict_name(judgement->verdict), where,
		     *name ? name : "(no name)");
}

static void gate_line(struct gate *gate, const struct excuses *excuses,
		      const struct line_finding *line)
{
	const struct line *row = &excuses->profile->lines.rows[line->line];

	if (is_gated(gate, &line->judgement) && !line_is_excused(excuses, line))
		offend(gate, &line->judgement, "on",
		       profile_text(excuses->profile, row->data ?: row->id));
}

static void gate_site(struct gate *gate, const struct excuses *excuses,
		      const struct site_finding *site)
{
	const struct profile *profile = excuses->profile;
	const struct code *code = &profile->codes.rows[site->code];

	if (is_gated(gate, &site->judgement) && !site_is_excused(excuses, site))
		offend(gate, &site->judgement, "in",
		       profile_text(profile, code->symbol ?: profile->dsos.rows[code->dso].name));
}

/* Without an offence, a blind caveat is what fails the gate. */
static void gate_caveats(struct gate *gate, const caveat_list *caveats)
{
	vec_for_each(caveat, caveats) {
		if (!caveat->blind || !gate->options->fail_on || gate->offences)
			continue;
		diag_print(DIAG_ERROR, "--fail-on: could not tell. %s", caveat->text);
		gate->blind = true;
	}
}

static void warn_of_unmatched(const struct gate *gate, const struct profile *profile)
{
	vec_for_each(name, &gate->options->ignore)
		if (!name_matches_an_access(profile, *name))
			warning("--ignore: '%s' matches no variable, field, type, function or line id "
				"that was seen to be shared",
				*name);
}

static void gate_findings(struct gate *gate, const struct profile *profile, bool whole_run)
{
	if (!gate->options->fail_on || gate->offences)
		return;

	struct findings_options listed = gate->options->report.findings;
	cleanup(findings_deinit) struct findings findings;
	cleanup(excuses_deinit) struct excuses excuses;

	listed.show_all = false;
	findings_init(&findings, profile, &listed);
	load_excuses(&excuses, gate, profile, &findings);
	vec_for_each(line, &findings.lines)
		gate_line(gate, &excuses, line);

	bool named_lines = gate->offences;

	/* The sites of an offending line would only repeat it. */
	vec_for_each(site, &findings.sites)
		if (site->spread || !named_lines)
			gate_site(gate, &excuses, site);
	if (whole_run)
		gate_caveats(gate, &findings.caveats);
}

void gate_period(struct gate *gate, const struct profile *profile)
{
	gate_findings(gate, profile, false);
}

void gate_profile(struct gate *gate, const struct profile *profile)
{
	warn_of_unmatched(gate, profile);
	gate_findings(gate, profile, true);
}

void gate_diff(struct gate *gate, const struct diff *diff)
{
	const struct findings *after = &diff->findings[AFTER];
	cleanup(excuses_deinit) struct excuses excuses;

	warn_of_unmatched(gate, diff->profiles[AFTER]);
	load_excuses(&excuses, gate, diff->profiles[AFTER], after);
	vec_for_each(change, &diff->lines.list)
		if (change->worse)
			vec_for_each(member, &change->sides[AFTER]->members)
				gate_line(gate, &excuses, &after->lines.items[*member]);
	/* Other sites are judged by their lines, so that renaming a function fails no build. */
	vec_for_each(change, &diff->sites.list)
		if (change->worse)
			vec_for_each(member, &change->sides[AFTER]->members)
				if (after->sites.items[*member].spread)
					gate_site(gate, &excuses, &after->sites.items[*member]);
	gate_caveats(gate, &after->caveats);
}

int gate_status(const struct gate *gate)
{
	if (gate->offences > MOST_NAMED)
		note("--fail-on: and %zu more", gate->offences - MOST_NAMED);
	if (gate->offences)
		return STATUS_FOUND;
	return gate->blind ? STATUS_FAILED : STATUS_OK;
}
