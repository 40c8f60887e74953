#include "base/clock.h"
#include "report/cachelines/cells.h"
#include "report/cost_format.h"
#include "report/diff/diff.h"
#include "report/grid.h"

#define SCREENFUL 20

static void print_side(FILE *out, const struct diff_report *report, enum side side)
{
	struct report one = side_report(report, side);
	const struct profile *profile = one.profile;
	uint64_t samples = profile_samples(profile);
	autofree char *text = xasprintf("%s: %s, %.1f s, %s sample%s", report->names[side],
					profile_text(profile, profile->info.engine),
					(double)profile->info.duration_ns / NS_PER_S,
					commas(samples), plural(samples));

	print_paragraph(out, report->options, 0, STYLE_BOLD,
			side == BEFORE ? "Before: " : "After:  ", text);
	print_caveats(out, &one);
}

static bool has_costs(const struct diff *diff)
{
	return !diff->findings[BEFORE]->cost.reason && !diff->findings[AFTER]->cost.reason;
}

char *diff_summary(const struct diff *diff)
{
	static const char *const openings[] = {
		[TREND_UNKNOWN] = "Could not tell whether it is better or worse",
		[TREND_BETTER] = "Better",
		[TREND_WORSE] = "Worse",
		[TREND_NOISE] = "Within the noise",
	};
	const struct findings *before = diff->findings[BEFORE], *after = diff->findings[AFTER];
	autofree char *was = describe_cost(&before->cost, 0), *is = describe_cost(&after->cost, 0);
	struct sentence text = {};

	if (has_costs(diff))
		sentence_add(
			&text,
			"%s: the estimated cost of sharing was %s of the CPU time, and is now %s.",
			openings[diff->trend], was, is);
	else
		sentence_add(&text, "Costs cannot be compared, as %s. %s",
			     !before->cost.reason  ? "the later run has none"
			     : !after->cost.reason ? "the earlier run has none"
						   : "neither run has any",
			     before->cost.reason ?: after->cost.reason);
	if (!diff->causes.list.count && !blind_reason(&before->caveats) &&
	    !blind_reason(&after->caveats))
		sentence_add(&text, " Neither run has a finding.");
	if (blind_reason(&before->caveats))
		sentence_add(
			&text,
			" Could not tell what was contended before, so what appeared may not be new.");
	if (blind_reason(&after->caveats))
		sentence_add(
			&text,
			" Could not tell what is contended after, so what is not listed may still be there.");
	return sentence_finish(&text);
}

static const char *change_words(const struct diff_change *change)
{
	if (change->kind == CHANGE_APPEARED)
		return change->trend == TREND_WORSE ? "appeared, worse" : "appeared";
	if (change->kind == CHANGE_VANISHED)
		return change->trend == TREND_BETTER ? "vanished, better" : "vanished";
	if (change->trend == TREND_WORSE || change->trend == TREND_BETTER)
		return trend_name(change->trend);
	if (change->kind == CHANGE_CHANGED)
		return "other verdict";
	return change->trend == TREND_NOISE ? "within the noise" : "same verdict";
}

static enum style change_style(const struct diff_change *change)
{
	if (change->worse)
		return STYLE_RED;
	return change->trend == TREND_BETTER || change->kind == CHANGE_VANISHED ? STYLE_GREEN
										: STYLE_DIM;
}

static void add_side_cell(struct grid *grid, const struct finding_group *group, bool costs)
{
	if (!group) {
		grid_cell(grid, STYLE_DIM, "-");
	} else if (!costs) {
		grid_cell(grid, STYLE_PLAIN, "%s",
			  group->samples ? percentage(group->percent) : UNSAMPLED);
	} else if (group->cost.reason) {
		grid_cell(grid, STYLE_DIM, "unknown");
	} else {
		autofree char *estimate = spell_cost(group->cost.estimate);
		autofree char *range = spell_cost_range(&group->cost);

		grid_cell(grid, STYLE_PLAIN, "%s (%s)", estimate, range);
	}
}

static char *describe_verdicts(const struct diff_change *change)
{
	const struct finding_group *before = change->sides[BEFORE];
	enum verdict latest = change->sides[latest_side(change)]->verdict;

	if (!before || before->verdict == latest)
		return xstrdup(verdict_words(latest));
	return xasprintf("%s, was %s", verdict_words(latest), verdict_words(before->verdict));
}

static bool holds_group(const struct finding_group *side)
{
	for (size_t i = 0; side && i < side->members.count; i++)
		if (is_group(side->members.items[i]))
			return true;
	return false;
}

/* Single lines that are paired with a group go by its name. */
static char *describe_subject(const struct diff *diff, const struct diff_change *change)
{
	enum side latest = latest_side(change);
	const struct finding_group *side = change->sides[latest];
	struct finding all = { .kind = FINDING_SITE, .complete = true };
	autofree char *name = holds_group(side) || holds_group(change->sides[BEFORE])
				      ? xstrdup(side->identity.name)
				      : finding_data_name(diff->findings[latest]->profile,
							  side->members.items[0]);

	vec_for_each(member, &side->members) {
		all.line_count += (*member)->line_count;
		all.complete &= (*member)->complete;
	}
	if (!holds_group(side))
		return all.line_count > 1 ? xasprintf("%s, %s lines", name, commas(all.line_count))
					  : take(name);

	autofree char *extent = describe_extent(&all);

	return xasprintf("%s%s", name, extent);
}

/* With `two_lines`, each name stands under its figures, where it has the whole width. */
static void fill_grid(struct grid *grid, const struct diff *diff, size_t shown, bool two_lines)
{
	bool costs = has_costs(diff);

	grid_column(grid, "Change", 0);
	grid_column(grid, costs ? "Cost before" : "Samples before", GRID_RIGHT);
	grid_column(grid, costs ? "Cost after" : "Samples after", GRID_RIGHT);
	grid_column(grid, "Verdict", 0);
	if (!two_lines)
		grid_column(grid, "Data", GRID_SHRINK);
	for (size_t i = 0; i < shown; i++) {
		const struct diff_change *change = &diff->causes.list.items[i];
		autofree char *verdicts = describe_verdicts(change),
			      *data = describe_subject(diff, change);

		grid_cell(grid, change_style(change), "%s", change_words(change));
		add_side_cell(grid, change->sides[BEFORE], costs);
		add_side_cell(grid, change->sides[AFTER], costs);
		grid_cell(grid, STYLE_PLAIN, "%s", verdicts);
		if (two_lines)
			grid_note(grid, 0, STYLE_PLAIN, "  on %s", data);
		else
			grid_cell(grid, STYLE_PLAIN, "%s", data);
	}
}

static void print_changes(FILE *out, const struct diff_report *report, size_t shown)
{
	cleanup(grid_deinit) struct grid wide = { .options = report->options, .indent = 2 },
					 tall = wide;

	fill_grid(&wide, report->diff, shown, false);
	fill_grid(&tall, report->diff, shown, true);
	fputc('\n', out);
	grid_print(out, grid_fits(&wide) ? &wide : &tall);
}

void diff_text(FILE *out, const struct diff_report *report)
{
	const struct report_options *options = report->options;
	const struct changes *causes = &report->diff->causes;
	autofree char *summary = diff_summary(report->diff);
	size_t folded = 0;

	vec_for_each(change, &causes->list)
		folded += change->negligible && !options->findings.show_all;

	size_t listed = causes->list.count - folded, shown = MIN(listed, options->top ?: SCREENFUL);

	print_side(out, report, BEFORE);
	print_side(out, report, AFTER);
	fputc('\n', out);
	print_paragraph(out, options, 0, STYLE_PLAIN, "", summary);
	if (shown)
		print_changes(out, report, shown);
	if (shown < listed)
		fprintf(out, "  and %s more; --top N shows them\n", commas(listed - shown));
	if (folded)
		fprintf(out,
			"\n%s negligible finding%s, under %g%% in both runs, %s left out; --show-all lists %s.\n",
			commas(folded), plural(folded), NEGLIGIBLE_COST, folded == 1 ? "is" : "are",
			folded == 1 ? "it" : "them");
}
