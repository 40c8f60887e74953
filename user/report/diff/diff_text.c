#include "base/clock.h"
#include "report/cachelines/cells.h"
#include "report/diff/diff.h"
#include "report/grid.h"
#include "report/location.h"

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

static void add_change_cell(struct grid *grid, const struct diff_change *change)
{
	if (change->kind == CHANGE_CHANGED && change->worse)
		grid_cell(grid, STYLE_RED, "changed, worse");
	else if (change->kind == CHANGE_UNCHANGED)
		grid_cell(grid, STYLE_DIM, "%s", change_name(change->kind));
	else
		grid_cell(grid, change->worse ? STYLE_RED : STYLE_GREEN, "%s",
			  change_name(change->kind));
}

static void add_side_cell(struct grid *grid, const struct finding_group *group)
{
	if (!group) {
		grid_cell(grid, STYLE_DIM, "%6s", "-");
		return;
	}
	grid_cell(grid, STYLE_PLAIN, "%6s %s",
		  group->samples ? percentage(group->percent) : UNSAMPLED,
		  verdict_words(group->verdict));
}

/* What the change is about, which the caller frees. */
static char *subject_of(const struct diff_report *report, const struct diff_change *change)
{
	struct report one = side_report(report, latest_side(change));
	const struct finding_group *group = change->sides[latest_side(change)];
	const struct finding *finding = group->members.items[0];

	if (is_group(finding)) {
		struct finding all = { .kind = FINDING_SITE, .complete = true };

		vec_for_each(member, &group->members) {
			all.line_count += (*member)->line_count;
			all.complete &= (*member)->complete;
		}

		autofree char *extent = describe_extent(&all);

		return xasprintf("%s%s", group->identity.name, extent);
	}
	if (finding->kind == FINDING_SITE) {
		autofree char *function = code_function(&one, finding->code);
		autofree char *source = frame_source(&one, code_own_frame(&one, finding->code));

		return xasprintf("%s%s%s", function, *source ? "  " : "", source);
	}

	const struct line *line = &one.profile->lines.rows[finding->line];
	const char *name = line->data || line->id
				   ? profile_text(one.profile, line->data ?: line->id)
				   : group->identity.name;

	if (group->members.count > 1)
		return xasprintf("%s, %s lines", name, commas(group->members.count));
	return xstrdup(name);
}

static void print_changes(FILE *out, const struct diff_report *report,
			  const struct changes *changes, const char *title)
{
	cleanup(grid_deinit) struct grid grid = { .options = report->options, .indent = 2 };
	size_t shown = MIN(changes->list.count, report->options->top ?: SCREENFUL);

	if (!shown)
		return;
	grid_column(&grid, "Change", 0);
	grid_column(&grid, "Before", 0);
	grid_column(&grid, " After", 0);
	grid_column(&grid, title, GRID_SHRINK);
	for (size_t i = 0; i < shown; i++) {
		const struct diff_change *change = &changes->list.items[i];
		autofree char *subject = subject_of(report, change);

		add_change_cell(&grid, change);
		add_side_cell(&grid, change->sides[BEFORE]);
		add_side_cell(&grid, change->sides[AFTER]);
		grid_cell(&grid, STYLE_PLAIN, "%s", subject);
	}
	fputc('\n', out);
	grid_print(out, &grid);
	if (shown < changes->list.count)
		fprintf(out, "  and %s more; --top N shows them\n",
			commas(changes->list.count - shown));
}

static void print_counts(FILE *out, const char *label, const struct changes *changes)
{
	size_t counts[CHANGE_KIND_COUNT] = {};
	const char *separator = "";

	vec_for_each(change, &changes->list)
		counts[change->kind]++;
	fprintf(out, "%s: %s", label, changes->list.count ? "" : "none in either");
	for (int kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
		if (!counts[kind])
			continue;
		fprintf(out, "%s%s %s", separator, commas(counts[kind]), change_name(kind));
		separator = ", ";
	}
	fputs(".\n", out);
}

void diff_text(FILE *out, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	const struct changes *lines = &diff->changes[FINDING_LINE];
	const struct changes *sites = &diff->changes[FINDING_SITE];
	bool blind_before = blind_reason(&diff->findings[BEFORE].caveats);
	bool blind_after = blind_reason(&diff->findings[AFTER].caveats);

	print_side(out, report, BEFORE);
	print_side(out, report, AFTER);
	print_changes(out, report, lines, "Cacheline");
	print_changes(out, report, sites, "Group or site");
	fputc('\n', out);
	if (lines->list.count || !(blind_before || blind_after || sites->list.count))
		print_counts(out, "Contended cachelines", lines);
	if (sites->list.count)
		print_counts(out, "Contended groups and sites", sites);
	if (blind_before)
		fputs("Could not tell what was contended before, so what appeared may not be new.\n",
		      out);
	if (blind_after)
		fputs("Could not tell what is contended after, so what is not listed may still be there.\n",
		      out);
}
