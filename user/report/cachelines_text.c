/* The cacheline report for people. docs/reading-a-report.md walks through it. */
#include <string.h>

#include "analyze/advice.h"
#include "report/cachelines_tables.h"
#include "report/evidence.h"
#include "report/grid.h"
#include "report/layout.h"
#include "report/shorten.h"
#include "report/totals.h"

/* How many lines, and how many sites, are shown without --top or --show-all. */
#define SCREENFUL 10

#define LONGEST_TITLE 48

static size_t count_shown(const struct report_options *options, size_t count)
{
	if (options->top)
		return MIN(count, options->top);
	return options->findings.show_all ? count : MIN(count, SCREENFUL);
}

/* Prints a labelled paragraph under a finding, unless the text is empty. */
static void print_remark(FILE *out, const struct report *report, enum style style,
			 const char *label, const char *text)
{
	if (text && *text)
		print_paragraph(out, report->options, DETAIL_INDENT, style, label, text);
}

static void print_heading(FILE *out, const struct report *report, enum verdict verdict,
			  const char *number, const char *name, const char *description)
{
	autofree char *title =
		shorten_name(name, report->options->full_symbols ? SIZE_MAX : LONGEST_TITLE);
	autofree char *label = xasprintf("%-3s ", number);
	autofree char *text = xasprintf("%s: %s", title, description);

	fputc('\n', out);
	print_paragraph(out, report->options, 0, verdict_style(verdict) ?: STYLE_BOLD, label, text);
}

static void print_conclusion(FILE *out, const struct tally *tally,
			     const struct judgement *judgement, const char *evidence,
			     const char *advice)
{
	autofree char *users = describe_users(tally);

	print_remark(out, tally->report, STYLE_BOLD, "Threads: ", users);
	print_remark(out, tally->report, STYLE_BOLD, "Evidence: ", evidence);
	print_remark(out, tally->report, STYLE_YELLOW, "Doubt: ", judgement->doubt);
	print_remark(out, tally->report, STYLE_GREEN, "Fix: ", advice);
}

/* Its data; else where it is: "0x7f3a40 in [heap]". */
static char *line_title(const struct report *report, const struct line_finding *finding)
{
	const struct line *line = &report->profile->lines.rows[finding->line];
	const char *mapping = basename(profile_text(report->profile, line->mapping));
	autofree char *address = spell_address(report, finding->address);

	if (line->data)
		return xstrdup(profile_text(report->profile, line->data));
	return xasprintf("%s%s%s", *address ? address : "a line", *mapping ? " in " : "", mapping);
}

static void print_line(FILE *out, const struct listing *listing, const struct tally *line)
{
	const struct report *report = listing->report;
	const struct line_finding *finding = line->line;
	autofree char *number = xasprintf("#%u", line->rank);
	autofree char *title = line_title(report, finding);
	autofree char *description = describe_line(report->profile, finding);
	autofree char *evidence = line_evidence(line);
	autofree char *advice = advise_line(report->profile, finding);

	print_heading(out, report, finding->judgement.verdict, number, title, description);
	print_access_table(out, listing, line);
	fputc('\n', out);
	layout_text(out, report, finding);
	print_conclusion(out, line, &finding->judgement, evidence, advice);
}

static void print_more(FILE *out, size_t shown, size_t count, const char *noun)
{
	if (count > shown)
		fprintf(out, "  (%s more %s%s; --top %zu lists all)\n", commas(count - shown), noun,
			plural(count - shown), count);
}

static void print_lines(FILE *out, const struct listing *listing)
{
	size_t shown = count_shown(listing->report->options, listing->lines.count);

	fputc('\n', out);
	if (!shown) {
		autofree char *text = describe_no_findings(listing);

		print_paragraph(out, listing->report->options, 0, STYLE_PLAIN, "", text);
		return;
	}
	print_line_table(out, listing, shown);
	print_more(out, shown, listing->lines.count, "line");
	for (size_t i = 0; i < shown; i++)
		print_line(out, listing, &listing->lines.items[i]);
}

static void print_site_table(FILE *out, const struct listing *listing,
			     const struct site_finding *site)
{
	const struct report *report = listing->report;
	cleanup(grid_deinit) struct grid grid = { .options = report->options,
						  .indent = DETAIL_INDENT };
	cleanup(places_free) place_list places = code_places(report, site->code);
	const struct judgement *judgement = &site->judgement;

	grid_column(&grid,
		    dimension_title(dimension_at(dimension_index("percent")), listing->metric),
		    GRID_RIGHT);
	grid_column(&grid, "Verdict", 0);
	grid_column(&grid, "Access", 0);
	grid_column(&grid, "Lines", GRID_RIGHT);
	grid_column(&grid, "Stride", GRID_RIGHT | GRID_OPTIONAL);
	grid_column(&grid, "Code", GRID_SHRINK);
	grid_cell(&grid, percent_style(judgement->percent), "%s", percentage(judgement->percent));
	grid_cell(&grid, verdict_style(judgement->verdict), "%s",
		  verdict_words(judgement->verdict));
	grid_cell(&grid, STYLE_PLAIN, "%s", access_kind_name(site->kind));
	grid_cell(&grid, STYLE_PLAIN, "%s", commas(site->line_count));
	grid_cell(&grid, STYLE_PLAIN, "%s", site->stride ? commas(site->stride) : "");
	grid_place(&grid, STYLE_PLAIN, &places.items[0]);
	for (size_t i = 1; i < places.count; i++)
		grid_place_note(&grid, grid.columns.count - 1, &places.items[i]);
	grid_print(out, &grid);
}

static void print_site(FILE *out, const struct listing *listing, const struct site_finding *site,
		       size_t rank)
{
	const struct report *report = listing->report;
	struct tally tally = listing_site(listing, site);
	autofree char *number = xasprintf("Site %zu ", rank);
	autofree char *title = code_function(report, site->code);
	autofree char *evidence = site_evidence(site);
	autofree char *advice = advise_site(report->profile, site);

	print_heading(out, report, site->judgement.verdict, number, title,
		      "one instruction contends on many lines, most too cool to list");
	print_site_table(out, listing, site);
	fputc('\n', out);
	print_conclusion(out, &tally, &site->judgement, evidence, advice);
}

/* The other sites would only repeat the accesses of the listed lines. */
static void print_spread_sites(FILE *out, const struct listing *listing)
{
	size_t most = count_shown(listing->report->options, SIZE_MAX), count = 0;

	vec_for_each(site, &listing->findings.sites)
		if (site->spread && count++ < most)
			print_site(out, listing, site, count - 1);
	print_more(out, most, count, "site");
}

static void print_footer(FILE *out, const struct listing *listing)
{
	const struct report_options *options = listing->report->options;
	autofree char *coverage = describe_coverage(listing);
	autofree char *terms = describe_terms(
		listing, options->stats ? 0 : count_shown(options, listing->lines.count));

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
	if (report->options->stats) {
		print_totals(out, report);
	} else {
		print_lines(out, &listing);
		print_spread_sites(out, &listing);
	}
	print_footer(out, &listing);
	return 0;
}
