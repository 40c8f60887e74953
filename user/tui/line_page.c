/* All that is known about one contended cacheline, or one contended instruction. */
#include <inttypes.h>

#include "analyze/advice.h"
#include "analyze/layout.h"
#include "report/cells.h"
#include "report/evidence.h"
#include "tui/pages.h"

#define DETAIL_HINTS "Enter or a annotate  / search  q back  ? help"

static void print_remark(FILE *out, const struct scene *scene, enum style style, const char *label,
			 const char *text)
{
	if (text && *text)
		print_paragraph(out, &scene->options, 1, style, label, text);
}

static void print_section(FILE *out, const struct scene *scene, const char *title)
{
	fputs("\n ", out);
	print_styled(out, &scene->options, STYLE_BOLD, title);
	fputc('\n', out);
}

static void print_callers(FILE *out, const struct scene *scene, const struct tally *tally)
{
	autofree uint32_t *ids = tally_access_ids(tally);
	struct capture capture;

	access_callers_text(capture_start(&capture), scene->listing.callers, ids,
			    tally->member_count, 1);

	autofree char *tree = capture_finish(&capture);

	print_section(out, scene, "Callers");
	if (*tree)
		fputs(tree, out);
	else
		fputs(" None were collected; -g collects them.\n", out);
}

static void print_conclusion(FILE *out, const struct scene *scene, const struct tally *tally,
			     const char *evidence, const char *doubt, const char *advice)
{
	autofree char *users = describe_users(tally);

	fputc('\n', out);
	print_remark(out, scene, STYLE_GREEN, "Fix: ", advice);
	print_remark(out, scene, STYLE_YELLOW, "Doubt: ", doubt);
	print_remark(out, scene, STYLE_BOLD, "Evidence: ", evidence);
	print_remark(out, scene, STYLE_BOLD, "Threads: ", users);
}

static void print_places(FILE *out, const struct scene *scene, uint32_t code, size_t most)
{
	cleanup(places_free) place_list places = code_places(&scene->report, code);

	for (size_t i = 0, depth = 0; i < places.count; i++) {
		/* Of a long chain, the real function and the innermost say most. */
		if (i && places.count - i >= most)
			continue;

		autofree char *text = place_text(&places.items[i], scene->options.width);

		fprintf(out, " %*s%s\n", 2 * (int)depth++, "", text);
	}
}

/* On a narrow screen the code is left to the preview. */
static bool shows_column(const struct scene *scene, const struct dimension *dimension)
{
	return dimension->trait != trait_code || scene->options.width >= REPORT_WIDTH ||
	       scene->options.fields;
}

static void add_access(struct page *page, struct grid *grid, const struct tally *access)
{
	const struct scene *scene = page->scene;
	const struct keys *columns = &scene->listing.access_columns;
	const struct access *first = member_row(access, access->members);
	uint64_t busiest = tally_busiest(access, trait_code).value;
	uint32_t code = busiest == TRAIT_UNKNOWN ? 0 : busiest;
	uint64_t key = key_mix(code_key(scene, code), access->members->offset << 2 | first->kind);

	for (size_t i = 0; i < columns->count; i++) {
		const struct dimension *dimension = dimension_at(columns->index[i]);

		if (shows_column(scene, dimension))
			dimension_cell(grid, dimension, access);
	}
	if (scene->options.coalesce)
		key = key_mix(key, page->rows.count);
	vec_push(&page->rows, (struct row){ key, .code = code });
	if (!page->has_selection) {
		page->has_selection = true;
		page->selection = key;
	}
}

static void add_accesses(struct page *page, const struct tally *line)
{
	const struct listing *listing = &page->scene->listing;
	cleanup(access_list_free) struct access_list accesses = listing_accesses(listing, line);
	cleanup(grid_deinit) struct grid grid = { .options = &page->scene->options, .indent = 1 };
	size_t titles = page->rows.count;

	for (size_t i = 0; i < listing->access_columns.count; i++) {
		const struct dimension *dimension = dimension_at(listing->access_columns.index[i]);

		if (shows_column(page->scene, dimension))
			grid_column(&grid, listing_title(listing, &listing->access_columns, i),
				    dimension_grid_flags(dimension));
	}
	vec_push(&page->rows, (struct row){ .key = titles });
	vec_for_each(access, &accesses.rows)
		add_access(page, &grid, access);
	page->rows.items[titles].text = page_lay_out(page, &grid, titles + 1);
}

/* How a span is drawn. The shapes differ too, for a terminal without colour. */
struct look {
	const char *glyph, *word;
	enum style style;
};

static struct look look_of(const struct span *span)
{
	if (span->contested)
		return (struct look){ "█", "contested", STYLE_RED };
	if (span->written)
		return (struct look){ "▓", "written", STYLE_YELLOW };
	if (span->reads)
		return (struct look){ "░", "read", STYLE_CYAN };
	return (struct look){ "·", "", STYLE_DIM };
}

static void print_bytes(FILE *out, const struct scene *scene, const struct layout *layout)
{
	vec_for_each(span, &layout->spans) {
		struct look look = look_of(span);

		for (uint32_t at = span->offset; at < span->offset + span->size; at++) {
			fputs(at % 8 ? "" : " ", out);
			print_styled(out, &scene->options, look.style, look.glyph);
			fputs((at + 1) % LINE_SIZE ? "" : "\n", out);
		}
	}
}

static void add_threads(struct grid *grid, const thread_list *threads)
{
	if (threads->count > 2)
		grid_cell(grid, STYLE_PLAIN, "%u +%zu", threads->items[0], threads->count - 1);
	else if (threads->count == 2)
		grid_cell(grid, STYLE_PLAIN, "%u,%u", threads->items[0], threads->items[1]);
	else if (threads->count)
		grid_cell(grid, STYLE_PLAIN, "%u", threads->items[0]);
	else
		grid_cell(grid, STYLE_PLAIN, "%s", "");
}

static void print_layout(FILE *out, const struct scene *scene, const struct line_finding *finding)
{
	cleanup(grid_deinit) struct grid grid = { .options = &scene->options, .indent = 1 };
	cleanup(layout_deinit) struct layout layout;

	layout_init(&layout, scene->report.profile, finding);
	print_section(out, scene, "Layout");
	print_bytes(out, scene, &layout);
	grid_column(&grid, "Offset", GRID_RIGHT);
	grid_column(&grid, "Size", GRID_RIGHT);
	grid_column(&grid, "Field", GRID_SHRINK);
	grid_column(&grid, "Use", 0);
	grid_column(&grid, "Writers", GRID_OPTIONAL);
	grid_column(&grid, "Readers", GRID_OPTIONAL);
	vec_for_each(span, &layout.spans) {
		struct look look = look_of(span);

		grid_cell(&grid, STYLE_PLAIN, "0x%x", span->offset);
		grid_cell(&grid, STYLE_PLAIN, "%u", span->size);
		grid_cell(&grid, span->kind == SPAN_FIELD ? STYLE_PLAIN : STYLE_DIM, "%s",
			  span_label(scene->report.profile, span));
		grid_cell(&grid, look.style, "%s %s", look.glyph, look.word);
		add_threads(&grid, &span->writers);
		add_threads(&grid, &span->readers);
	}
	grid_print(out, &grid);
}

static void fill_line(struct page *page, const struct tally *line)
{
	const struct scene *scene = page->scene;
	const struct line_finding *finding = line->line;
	enum verdict verdict = finding->judgement.verdict;
	autofree char *data = describe_data(line), *evidence = line_evidence(line);
	autofree char *description = describe_line(scene->report.profile, finding);
	autofree char *advice = advise_line(scene->report.profile, finding);
	autofree char *label = xasprintf("%s: ", verdict_words(verdict));
	struct capture capture;

	page->title = xasprintf("0x%" PRIx64 " %s", finding->address, data);
	print_remark(capture_start(&capture), scene, verdict_style(verdict), label, description);
	fputc('\n', capture.out);
	page_add_lines(page, &capture, 0);
	add_accesses(page, line);
	print_layout(capture.out, scene, finding);
	print_conclusion(capture.out, scene, line, evidence, finding->judgement.doubt, advice);
	print_callers(capture.out, scene, line);

	uint64_t busiest = tally_busiest(line, trait_code).value;

	page_add_lines(page, &capture, busiest == TRAIT_UNKNOWN ? 0 : busiest);
	free(capture_finish(&capture));
}

static void build_line(struct page *page)
{
	page_say_empty(page, SUBJECT_GONE);
	vec_for_each(line, &page->scene->listing.lines)
		if (!page->rows.count && line_key(page->scene, line->line->line) == page->subject)
			fill_line(page, line);
}

static void preview_code(FILE *out, const struct page *page, const struct row *row)
{
	if (row->code)
		print_places(out, page->scene, row->code, page->type->preview_lines);
}

const struct page_type line_page = {
	.name = "Cacheline",
	.hints = DETAIL_HINTS,
	.build = build_line,
	.preview = preview_code,
	.preview_lines = 3,
};

static void fill_site(struct page *page, const struct site_finding *site)
{
	const struct scene *scene = page->scene;
	enum verdict verdict = site->judgement.verdict;
	struct tally tally = listing_site(&scene->listing, site);
	autofree char *evidence = site_evidence(site);
	autofree char *advice = advise_site(scene->report.profile, site);
	autofree char *label = xasprintf("%s: ", verdict_words(verdict));
	autofree char *summary = xasprintf("one %s, on %s line%s", access_kind_name(site->kind),
					   commas(site->line_count), plural(site->line_count));
	struct capture capture;

	page->title = code_label(&scene->report, site->code);
	print_remark(capture_start(&capture), scene, verdict_style(verdict), label, summary);
	fputc('\n', capture.out);
	print_places(capture.out, scene, site->code, SIZE_MAX);
	print_conclusion(capture.out, scene, &tally, evidence, site->judgement.doubt, advice);
	print_callers(capture.out, scene, &tally);
	page_add_lines(page, &capture, site->code);
	free(capture_finish(&capture));
}

static void build_site(struct page *page)
{
	page_say_empty(page, SUBJECT_GONE);
	vec_for_each(site, &page->scene->listing.findings.sites)
		if (!page->rows.count && code_key(page->scene, site->code) == page->subject)
			fill_site(page, site);
}

const struct page_type site_page = { .name = "Site", .hints = DETAIL_HINTS, .build = build_site };
