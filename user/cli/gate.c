#include "cli/gate.h"

#include "analyze/findings/identity.h"
#include "analyze/findings/ignore_list.h"
#include "base/diag.h"
#include "report/cost_format.h"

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
	if (!(gate->options->fail_on & 1U << finding->verdict) ||
	    ignored[finding - findings->all.items] || gate->offences++ >= MOST_NAMED)
		return;

	autofree char *name = finding_data_name(findings->profile, finding);

	note("--fail-on: %s on %s", verdict_name(finding->verdict), name);
}

/* What only --show-all lists is too faint to fail a build. `usual` holds the result, if need be. */
static const struct findings *without_faint(const struct findings *findings, struct findings *usual)
{
	struct findings_options options = findings->options;

	if (!take_or(options.show_all, false))
		return findings;
	findings_init(usual, findings->profile, &options);
	return usual;
}

void gate_period(struct gate *gate, const struct findings *findings)
{
	cleanup(findings_deinit) struct findings usual = {};

	if (!gate->options->fail_on || gate->offences)
		return;
	findings = without_faint(findings, &usual);

	autofree bool *ignored = find_ignored(gate, findings);
	autofree struct cost *sums = xcalloc(findings->all.count + 1, sizeof(*sums));
	const struct finding *all = findings->all.items;

	/* A line stands for the instructions on it, and for the lines like it, whose costs add up.
	 */
	vec_for_each(finding, &findings->all)
		if (!ignored[finding - all])
			cost_add(&sums[(finding->repeats ?: finding) - all], &finding->cost);
	vec_for_each(finding, &findings->all) {
		size_t first = (finding->repeats ?: finding) - all;

		if (!finding->redundant && !is_negligible(&sums[first]) &&
		    (!finding->repeats || ignored[first]))
			gate_finding(gate, findings, ignored, finding);
	}
}

/* The total, or if --ignore covers some findings the sum of the others. */
static struct cost gated_cost(const struct gate *gate, const struct findings *findings)
{
	autofree bool *ignored = find_ignored(gate, findings);
	const struct cost *total = &findings->cost;
	struct cost rest = {};
	bool any_ignored = false;

	vec_for_each(finding, &findings->all) {
		if (finding->redundant)
			continue;
		if (ignored[finding - findings->all.items])
			any_ignored = true;
		else
			cost_add(&rest, &finding->cost);
	}
	if (!any_ignored || total->reason)
		return *total;
	return (struct cost){ MIN(rest.estimate, total->estimate), MIN(rest.low, total->low),
			      MIN(rest.high, total->high), rest.reason };
}

static void cannot_tell(struct gate *gate, const char *option, const char *reason)
{
	diag_print(DIAG_ERROR, "%s: could not tell. %s", option, reason);
	gate->blind = true;
}

static bool passes_limit(const struct gate *gate, const struct cost *cost)
{
	return cost->low > gate->options->fail_above.percent;
}

static void gate_cost(struct gate *gate, const struct findings *findings, const struct cost *cost)
{
	double limit = gate->options->fail_above.percent;
	autofree char *text = describe_cost(cost, 0), *missed = spell_cost(findings->missed);

	if (cost->reason) {
		cannot_tell(gate, "--fail-above", cost->reason);
	} else if (passes_limit(gate, cost)) {
		note("--fail-above: the estimated cost of sharing, %s of the CPU time, is above %g%%",
		     text, limit);
		gate->too_costly = true;
	} else if (findings->missed > MAX(limit, NEGLIGIBLE_COST) &&
		   !blind_reason(&findings->caveats)) {
		warning("--fail-above: this run could have missed a cost of up to %s; sample for longer to hold it to %g%%",
			missed, limit);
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
	vec_for_each(caveat, &findings->caveats)
		if (caveat->blind && has_gate(gate->options) && !gate->offences &&
		    !gate->too_costly)
			cannot_tell(gate, gate_option(gate->options), caveat->text);
}

void gate_run(struct gate *gate, const struct findings *findings)
{
	cleanup(findings_deinit) struct findings usual = {};

	findings = without_faint(findings, &usual);
	gate_period(gate, findings);
	if (gate->options->fail_above.given) {
		struct cost cost = gated_cost(gate, findings);

		gate_cost(gate, findings, &cost);
	}
	conclude(gate, findings);
}

void gate_profile(struct gate *gate, const struct profile *profile)
{
	cleanup(findings_deinit) struct findings findings = {};

	if (!has_gate(gate->options))
		return;
	findings_init(&findings, profile, &gate->options->report.findings);
	gate_run(gate, &findings);
}

/* A cost that passes the limit counts only if it is worse than it was. */
static void gate_cost_change(struct gate *gate, const struct diff *diff)
{
	struct cost before = gated_cost(gate, diff->findings[BEFORE]);
	struct cost after = gated_cost(gate, diff->findings[AFTER]);
	enum trend trend = total_trend(diff, before, after);

	if (before.reason)
		cannot_tell(gate, "--fail-above", before.reason);
	else if (after.reason || trend == TREND_WORSE || !passes_limit(gate, &after))
		gate_cost(gate, diff->findings[AFTER], &after);
	else if (trend == TREND_UNKNOWN)
		cannot_tell(
			gate, "--fail-above",
			"The cost is above the limit, but cannot be compared with that of the earlier run.");
	else
		note("--fail-above: the cost is above %g%%, but no worse than before",
		     gate->options->fail_above.percent);
}

void gate_diff(struct gate *gate, const struct diff *diff)
{
	const struct findings *after = diff->findings[AFTER];
	autofree bool *ignored = find_ignored(gate, after);

	/* Instructions are judged by their lines, so that renaming a function fails no build. */
	vec_for_each(change, &diff->causes.list)
		if (change->worse)
			vec_for_each(member, &change->sides[AFTER]->members)
				gate_finding(gate, after, ignored, *member);
	if (gate->options->fail_above.given)
		gate_cost_change(gate, diff);
	conclude(gate, after);
}

int gate_status(const struct gate *gate)
{
	if (gate->offences > MOST_NAMED)
		note("--fail-on: and %zu more", gate->offences - MOST_NAMED);
	if (gate->offences || gate->too_costly)
		return STATUS_FOUND;
	return gate->blind ? STATUS_FAILED : STATUS_OK;
}
