#include "cli/gate.h"

#include "analyze/excuse.h"
#include "base/diag.h"

#define MOST_NAMED 10

static bool is_gated(const struct gate *gate, const struct judgement *judgement)
{
	return gate->options->fail_on & 1U << judgement->verdict;
}

static struct excuses excuses_of(const struct gate *gate)
{
	return (struct excuses){ gate->options->ignore.items, gate->options->ignore.count };
}

static void offend(struct gate *gate, const struct judgement *judgement, const char *where,
		   const char *name)
{
	if (gate->offences++ < MOST_NAMED)
		note("--fail-on: %s %s %s", verdict_name(judgement->verdict), where,
		     *name ? name : "code without a name");
}

void gate_line(struct gate *gate, const struct profile *profile, const struct line_finding *line)
{
	const struct line *row = &profile->lines.rows[line->line];

	if (is_gated(gate, &line->judgement) && !line_is_excused(excuses_of(gate), profile, line))
		offend(gate, &line->judgement, "on", profile_text(profile, row->data ?: row->id));
}

void gate_site(struct gate *gate, const struct profile *profile, const struct site_finding *site)
{
	const struct code *code = &profile->codes.rows[site->code];

	if (is_gated(gate, &site->judgement) && !site_is_excused(excuses_of(gate), profile, site))
		offend(gate, &site->judgement, "in",
		       profile_text(profile, code->symbol ?: profile->dsos.rows[code->dso].name));
}

void gate_profile(struct gate *gate, const struct profile *profile)
{
	struct findings_options listed = gate->options->report.findings;
	cleanup(findings_deinit) struct findings findings = {};

	if (!gate->options->fail_on || gate->offences)
		return;
	listed.show_all = false;
	findings_init(&findings, profile, &listed);
	gate->conclusive |= !findings.too_few_samples;
	vec_for_each(line, &findings.lines)
		gate_line(gate, profile, line);
	if (!gate->offences)
		vec_for_each(site, &findings.sites)
			gate_site(gate, profile, site);
}

int gate_status(const struct gate *gate)
{
	if (gate->offences > MOST_NAMED)
		note("--fail-on: and %zu more", gate->offences - MOST_NAMED);
	if (gate->offences)
		return STATUS_FOUND;
	if (gate->conclusive || !gate->options->fail_on)
		return STATUS_OK;
	diag_print(DIAG_ERROR, "--fail-on: there were too few samples to tell; "
			       "give the target more work, sample for longer, or raise -F");
	return STATUS_FAILED;
}
