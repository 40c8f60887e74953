/* The cacheline report for people. docs/reading-a-report.md walks through it. */
#include <string.h>

#include "analyze/advice/advice.h"
#include "report/cachelines/cachelines_tables.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/evidence.h"
#include "report/cachelines/layout.h"
#include "report/cachelines/totals.h"
#include "report/grid.h"
#include "report/shorten.h"

/* How many findings are shown without --top or --show-all. */
#define SCREENFUL 10

#define LONGEST_TITLE 48

static size_t count_shown(const struct report_options *options, size_t count)
{
	if (options->top)
		return MIN(count, options->top);
	return options->findings.show_all ? count : MIN(count, SCREENFUL);
}

/* A line's data, or else where it is: "0x7f3a40 in [heap]". */
static char *title_of(const struct report *report, const struct finding *finding)
{
	const struct line *line = &report->profile->lines.rows[finding->line];
	const char *mapping = basename(profile_text(report->profile, line->mapping));
	autofree char *address = spell_address(report, finding->address);

	if (line->data)
		return xstrdup(profile_text(report->profile, line->data));
	return xasprintf("%s%s%s", *address ? address : "a line", *mapping ? " in " : "", mapping);
}

static void print_heading(FILE *out, const struct report *report, const struct report_entry *row)
{
	const struct finding *finding = row->finding;
	autofree char *name = row->name ? xstrdup(row->name) : title_of(report, finding);
	autofree char *extent = describe_extent(finding);
	autofree char *title =
		shorten_name(name, report->options->full_symbols ? SIZE_MAX : LONGEST_TITLE);
	autofree char *description = describe_finding(report->profile, finding);
	autofree char *label = xasprintf("#%-2u ", row->rank);
	autofree char *text = xasprintf("%s%s: %s", title, extent, description);

	fputc('\n', out);
	print_paragraph(out, report->options, 0, verdict_style(finding->verdict) ?: STYLE_BOLD,
			label, text);
}

static void print_finding(FILE *out, const struct listing *listing, const struct report_entry *row)
{
	const struct report *report = listing->report;
	const struct report_options *options = report->options;
	autofree char *lock = describe_lock(row);
	autofree char *users = describe_users(row), *evidence = describe_evidence(row);
	autofree char *advice = advise_finding(report->profile, row->finding);

	print_heading(out, report, row);
	print_access_table(out, listing, row);
	fputc('\n', out);
	layout_text(out, report, row->finding);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Lock: ", lock);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Threads: ", users);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Evidence: ", evidence);
	print_remark(out, options, DETAIL_INDENT, STYLE_YELLOW, "Doubt: ", row->finding->doubt);
	print_remark(out, options, DETAIL_INDENT, STYLE_GREEN, "Fix: ", advice);
}

static void print_findings(FILE *out, const struct listing *listing)
{
	const struct report_options *options = listing->report->options;
	cleanup(grid_deinit) struct grid grid = { .options = options, .indent = 2 };
	size_t count = listing->summary.count, shown = count_shown(options, count);

	fputc('\n', out);
	if (!shown) {
		autofree char *text = describe_no_findings(listing);

		print_paragraph(out, options, 0, STYLE_PLAIN, "", text);
		return;
	}
	grid_add_lines(&grid, listing, &listing->line_columns, shown);
	grid_print(out, &grid);
	if (count > shown)
		fprintf(out, "  (%s more finding%s; --top %zu lists all)\n", commas(count - shown),
			plural(count - shown), count);
	for (size_t rank = 0; rank < shown; rank++)
		print_finding(out, listing, &listing->summary.items[rank]);
}

static void print_footer(FILE *out, const struct listing *listing)
{
	const struct report_options *options = listing->report->options;
	autofree char *coverage = describe_coverage(listing);
	autofree char *terms = describe_terms(
		listing, options->stats ? 0 : count_shown(options, listing->summary.count));

	fputc('\n', out);
	print_paragraph(out, options, 0, STYLE_PLAIN, "", coverage);
	if (*terms)
		print_paragraph(out, options, 0, STYLE_PLAIN, "", terms);
}

int cachelines_text(FILE *out, const struct report *report)
{
	cleanup(listing_deinit) struct listing listing;

	if (listing_init(&listing, report))
		return -1;
	print_header(out, report);
	if (listing.callers)
		print_stack_losses(out, report);
	if (report->options->stats)
		print_totals(out, report);
	else
		print_findings(out, &listing);
	print_footer(out, &listing);
	return 0;
}
