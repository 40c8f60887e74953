/* The lists of contended cachelines and of contended instructions. */
#include "analyze/advice.h"
#include "report/evidence.h"
#include "report/location.h"
#include "tui/pages.h"

#define LIST_HINTS "Enter details  a annotate  s sort  / filter  Tab next view  ? help  q quit"

static size_t count_listed(const struct scene *scene, size_t count)
{
	return MIN(scene->options.top ?: SIZE_MAX, count);
}

/* A narrow screen needs the room for names. The line's own page has these too. */
static struct keys fitting_columns(const struct scene *scene)
{
	const struct keys *all = &scene->listing.line_columns;
	bool tight = scene->options.width < (scene->listing.metric ? REPORT_WIDTH : 72);
	struct keys columns = {};

	for (size_t i = 0; i < all->count; i++) {
		bool spare = all->index[i] == dimension_index("dcacheline") ||
			     all->index[i] == dimension_index("samples");

		if (!tight || !spare || scene->options.fields)
			keys_add(&columns, all->index[i]);
	}
	return columns;
}

static void build_lines(struct page *page)
{
	const struct scene *scene = page->scene;
	const struct listing *listing = &scene->listing;
	struct keys columns = fitting_columns(scene);

	for (size_t i = 0; i < columns.count; i++) {
		const struct dimension *dimension = dimension_at(columns.index[i]);

		grid_column(&page->grid, listing_title(listing, &columns, i),
			    dimension_grid_flags(dimension));
	}
	for (size_t rank = 0; rank < count_listed(scene, listing->lines.count); rank++) {
		const struct tally *line = &listing->lines.items[rank];
		uint64_t code = tally_busiest(line, trait_code).value;

		for (size_t i = 0; i < columns.count; i++)
			dimension_cell(&page->grid, dimension_at(columns.index[i]), line);
		vec_push(&page->rows, (struct row){ line_key(scene, line->line->line), rank,
						    .code = code == TRAIT_UNKNOWN ? 0 : code });
	}
	page->heading = page_lay_out(page, &page->grid, 0);
	if (!page->rows.count) {
		autofree char *text = describe_no_findings(listing);

		page_say_empty(page, text);
	}
}

static void preview_line(FILE *out, const struct page *page, const struct row *row)
{
	const struct scene *scene = page->scene;
	const struct line_finding *finding = scene->listing.lines.items[row->item].line;
	autofree char *description = describe_line(scene->report.profile, finding);
	autofree char *advice = advise_line(scene->report.profile, finding);

	print_paragraph(out, &scene->options, 1, STYLE_BOLD, "Why: ", description);
	if (advice && *advice)
		print_paragraph(out, &scene->options, 1, STYLE_GREEN, "Fix: ", advice);
}

static struct link_to open_line(struct page *page, const struct row *row)
{
	(void)page;
	return (struct link_to){ &line_page, .subject = row->key };
}

const struct page_type lines_page = {
	.name = "Cachelines",
	.hints = LIST_HINTS,
	.contents = CONTENT_CACHELINES,
	.build = build_lines,
	.preview = preview_line,
	.preview_lines = 4,
	.enter = open_line,
};

static void add_site(struct page *page, const struct site_finding *site)
{
	const struct judgement *judgement = &site->judgement;
	cleanup(places_free) place_list places = code_places(&page->scene->report, site->code);
	struct grid *grid = &page->grid;

	grid_cell(grid, percent_style(judgement->percent), "%s", percentage(judgement->percent));
	grid_cell(grid, verdict_style(judgement->verdict), "%s", verdict_words(judgement->verdict));
	grid_cell(grid, STYLE_PLAIN, "%s", access_kind_name(site->kind));
	grid_cell(grid, STYLE_PLAIN, "%s", commas(site->line_count));
	grid_place(grid, STYLE_PLAIN, &places.items[0]);
}

static void build_sites(struct page *page)
{
	const struct scene *scene = page->scene;
	const struct findings *findings = &scene->listing.findings;
	const struct dimension *percent = dimension_at(dimension_index("percent"));

	grid_column(&page->grid, dimension_title(percent, scene->listing.metric), GRID_RIGHT);
	grid_column(&page->grid, "Verdict", 0);
	grid_column(&page->grid, "Access", 0);
	grid_column(&page->grid, "Lines", GRID_RIGHT);
	grid_column(&page->grid, "Code", GRID_SHRINK);
	for (size_t rank = 0; rank < count_listed(scene, findings->sites.count); rank++) {
		const struct site_finding *site = &findings->sites.items[rank];

		add_site(page, site);
		vec_push(&page->rows,
			 (struct row){ code_key(scene, site->code), rank, .code = site->code });
	}
	page->heading = page_lay_out(page, &page->grid, 0);
	page_say_empty(page, blind_reason(&findings->caveats)
				     ? "Could not tell whether any instruction contends."
				     : "No instruction was seen to contend.");
}

static void preview_site(FILE *out, const struct page *page, const struct row *row)
{
	autofree char *evidence =
		site_evidence(&page->scene->listing.findings.sites.items[row->item]);

	print_paragraph(out, &page->scene->options, 1, STYLE_BOLD, "Evidence: ", evidence);
}

static struct link_to open_site(struct page *page, const struct row *row)
{
	(void)page;
	return (struct link_to){ &site_page, .subject = row->key };
}

const struct page_type sites_page = {
	.name = "Sites",
	.hints = LIST_HINTS,
	.contents = CONTENT_CACHELINES,
	.build = build_sites,
	.preview = preview_site,
	.preview_lines = 3,
	.enter = open_site,
};
