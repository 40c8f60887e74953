/* The cacheline report for people. docs/reading-a-report.md walks through it. */
#include "analyze/advice/advice.h"
#include "report/cachelines/cachelines_tables.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/evidence.h"
#include "report/cachelines/layout.h"
#include "report/cachelines/overview.h"
#include "report/cachelines/totals.h"
#include "report/grid.h"

/* How many findings are shown without --top or --show-all. */
#define SCREENFUL 10

static size_t count_shown(const struct listing *listing)
{
	const struct report_options *options = listing->report->options;
	size_t count = listing->summary.count - listing->negligible;

	if (options->top)
		return MIN(count, options->top);
	return options->findings.show_all ? count : MIN(count, SCREENFUL);
}

static void print_heading(FILE *out, const struct report *report, const struct report_entry *row)
{
	const struct finding *finding = row->finding;
	autofree char *title = describe_title(row), *extent = describe_extent(finding);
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
	autofree char *cost = describe_finding_cost(row);
	autofree char *counts = options->verbose ? describe_counts(row) : NULL;

	print_heading(out, report, row);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, COST_LABEL, cost);
	fputs(*cost ? "\n" : "", out);
	print_access_table(out, listing, row);
	fputc('\n', out);
	layout_text(out, report, row->finding);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Lock: ", lock);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Threads: ", users);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Evidence: ", evidence);
	print_remark(out, options, DETAIL_INDENT, STYLE_BOLD, "Counts: ", counts);
	print_remark(out, options, DETAIL_INDENT, STYLE_YELLOW, "Doubt: ", row->finding->doubt);
	fixes_text(out, report, row->finding);
}

static void print_findings(FILE *out, const struct listing *listing)
{
	const struct report_options *options = listing->report->options;
	cleanup(grid_deinit) struct grid grid = { .options = options, .indent = 2 };
	size_t count = listing->summary.count - listing->negligible, shown = count_shown(listing);
	autofree char *summary = describe_summary(listing), *folded = describe_folded(listing);

	fputc('\n', out);
	print_paragraph(out, options, 0, STYLE_PLAIN, "", summary);
	fputs(listing->summary.count ? "\n" : "", out);
	if (shown) {
		grid_add_lines(&grid, listing, &listing->line_columns, shown);
		grid_print(out, &grid);
	}
	if (count > shown)
		fprintf(out, "  (%s more finding%s; --top %zu lists all)\n", commas(count - shown),
			plural(count - shown), count);
	print_remark(out, options, grid.indent, STYLE_PLAIN, "", folded);
	for (size_t rank = 0; rank < shown; rank++)
		print_finding(out, listing, &listing->summary.items[rank]);
}

static void print_footer(FILE *out, const struct listing *listing)
{
	const struct report_options *options = listing->report->options;
	autofree char *coverage = describe_coverage(listing);
	autofree char *legend =
		options->stats ? NULL : describe_terms(listing, count_shown(listing));

	fputc('\n', out);
	print_paragraph(out, options, 0, STYLE_PLAIN, "", coverage);
	print_remark(out, options, 0, STYLE_PLAIN, "", legend);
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
