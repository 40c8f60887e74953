/* The lists of contended cachelines and groups, and of contended instructions. */
#include "analyze/advice/advice.h"
#include "report/cachelines/cachelines_tables.h"
#include "report/cachelines/evidence.h"
#include "report/cachelines/overview.h"
#include "tui/pages.h"

#define LIST_HINTS "Enter details  a annotate  s sort  / filter  Tab next view  ? help  q quit"

/* A narrow screen needs the room for names. The line's own page has these too. */
static struct keys fitting_columns(const struct scene *scene)
{
	const struct keys *all = &scene->listing.line_columns;
	bool crowded = scene->listing.metric || is_priced(&scene->listing);
	bool tight = scene->options.width < (crowded ? REPORT_WIDTH : 72);
	struct keys columns = {};

	for (size_t i = 0; i < all->count; i++) {
		bool spare =
			all->index[i] == dimension_index("dcacheline") ||
			all->index[i] == dimension_index("samples") ||
			(all->index[i] == dimension_index("percent") && is_priced(&scene->listing));

		if (!tight || !spare || scene->options.fields)
			keys_add(&columns, all->index[i]);
	}
	return columns;
}

static const entry_list *entries_of(const struct page *page)
{
	const struct listing *listing = &page->scene->listing;

	return page->type->kind == FINDING_LINE ? &listing->summary : &listing->rows[FINDING_SITE];
}

static void build_list(struct page *page)
{
	const struct scene *scene = page->scene;
	const struct listing *listing = &scene->listing;
	const entry_list *rows = entries_of(page);
	size_t count = MIN(scene->options.top ?: SIZE_MAX, rows->count);
	struct keys columns = fitting_columns(scene);

	if (page->type->kind == FINDING_LINE) {
		autofree char *summary = describe_summary(listing);

		grid_add_lines(&page->grid, listing, &columns, count);
		page_say_empty(page, summary);
		page->introduction = xstrdup(page->empty);
	} else {
		grid_add_sites(&page->grid, listing, count);
		page_say_empty(page, blind_reason(&scene->report.findings->caveats)
					     ? "Could not tell whether any instruction contends."
					     : "No instruction was seen to contend.");
	}
	for (size_t rank = 0; rank < count; rank++)
		vec_push(&page->rows, (struct row){ finding_key(scene, &rows->items[rank]), rank,
						    .code = busiest_code(&rows->items[rank]) });
	page->heading = page_lay_out(page, &page->grid, 0);
}

static void preview_finding(FILE *out, const struct page *page, const struct row *row)
{
	const struct scene *scene = page->scene;
	const struct report_entry *entry = &entries_of(page)->items[row->item];

	if (page->type->kind == FINDING_SITE) {
		autofree char *evidence = describe_evidence(entry);

		print_paragraph(out, &scene->options, 1, STYLE_BOLD, "Evidence: ", evidence);
		return;
	}

	autofree char *description = describe_finding(scene->report.profile, entry->finding);
	autofree char *advice = advise_finding(scene->report.findings, entry->finding);

	print_paragraph(out, &scene->options, 1, STYLE_BOLD, "Why: ", description);
	print_remark(out, &scene->options, 1, STYLE_GREEN, "Fix: ", advice);
}

static struct link_to open_finding(struct page *page, const struct row *row)
{
	const struct finding *finding = entries_of(page)->items[row->item].finding;
	const struct page_type *other = finding->redundant ? &site_page : &line_page;

	return (struct link_to){ is_group(finding) ? &group_page : other, .subject = row->key };
}

#define FINDING_LIST(title, of, lines)                                                \
	{                                                                             \
		.name = (title), .hints = LIST_HINTS, .contents = CONTENT_CACHELINES, \
		.kind = (of), .build = build_list, .preview = preview_finding,        \
		.preview_lines = (lines), .enter = open_finding                       \
	}

const struct page_type lines_page = FINDING_LIST("Findings", FINDING_LINE, 4);
const struct page_type sites_page = FINDING_LIST("Instructions", FINDING_SITE, 3);
