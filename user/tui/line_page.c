/* All that is known about one contended cacheline, group of lines or instruction. */
#include <inttypes.h>
#include <string.h>

#include "analyze/advice/advice.h"
#include "report/cachelines/cells.h"
#include "report/cachelines/evidence.h"
#include "report/cachelines/layout.h"
#include "tui/pages.h"

#define DETAIL_HINTS "Enter or a annotate  / search  q back  ? help"

static void print_section(FILE *out, const struct scene *scene, const char *title)
{
	fputs("\n ", out);
	print_styled(out, &scene->options, STYLE_BOLD, title);
	fputc('\n', out);
}

static void print_callers(FILE *out, const struct scene *scene, const struct report_entry *entry)
{
	autofree uint32_t *ids = entry_access_ids(entry);
	struct capture capture;

	access_callers_text(capture_start(&capture), scene->listing.callers, ids,
			    entry->member_count, 1);

	autofree char *tree = capture_finish(&capture);

	print_section(out, scene, "Callers");
	if (*tree)
		fputs(tree, out);
	else
		fputs(" None were collected; -g collects them.\n", out);
}

static void print_declarations(FILE *out, const struct scene *scene, const struct finding *finding)
{
	struct capture capture;

	declarations_text(capture_start(&capture), &scene->report, finding, 1);

	autofree char *source = capture_finish(&capture);

	if (!*source)
		return;
	print_section(out, scene, "Declarations for the fix");
	fputs(source + 1, out);
}

static void print_conclusion(FILE *out, const struct scene *scene, const struct report_entry *entry)
{
	autofree char *users = describe_users(entry), *evidence = describe_evidence(entry);
	autofree char *advice = advise_finding(scene->report.findings, entry->finding);
	autofree char *lock = describe_lock(entry);
	autofree char *counts = scene->options.verbose ? describe_counts(entry) : NULL;

	fputc('\n', out);
	print_remark(out, &scene->options, 1, STYLE_BOLD, "Lock: ", lock);
	print_remark(out, &scene->options, 1, STYLE_GREEN, "Fix: ", advice);
	print_remark(out, &scene->options, 1, STYLE_YELLOW, "Doubt: ", entry->finding->doubt);
	print_remark(out, &scene->options, 1, STYLE_BOLD, "Evidence: ", evidence);
	print_remark(out, &scene->options, 1, STYLE_BOLD, "Counts: ", counts);
	print_remark(out, &scene->options, 1, STYLE_BOLD, "Threads: ", users);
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
	return dimension->property != property_code || scene->options.width >= REPORT_WIDTH ||
	       scene->options.fields;
}

static void add_access(struct page *page, struct grid *grid, const struct report_entry *access)
{
	const struct scene *scene = page->scene;
	const struct keys *columns = &scene->listing.access_columns;
	uint32_t code = busiest_code(access);
	autofree char *field = describe_data(access);
	bool by_name = is_group(access->finding) &&
		       (*field || entry_distinct(access, property_offset) > 1);
	uint64_t where = by_name ? hash_bytes(field, strlen(field)) : access->members->offset;
	uint64_t key = key_mix(code_key(scene, code), where << 2 | access->members->row->kind);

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

static void add_accesses(struct page *page, const struct report_entry *line)
{
	const struct listing *listing = &page->scene->listing;
	cleanup(access_list_free) struct access_list accesses =
		listing_fewer_accesses(listing, line);
	cleanup(grid_deinit) struct grid grid = { .options = &page->scene->options, .indent = 1 };
	size_t titles = page->rows.count;

	for (size_t i = 0; i < listing->access_columns.count; i++)
		if (shows_column(page->scene, dimension_at(listing->access_columns.index[i])))
			grid_add_title(&grid, listing, &listing->access_columns, i);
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
			fputs((at + 1) % profile_line_size(scene->report.profile) ? "" : "\n", out);
		}
	}
}

static void print_layout(FILE *out, const struct scene *scene, const struct finding *finding)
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
		users_cell(&grid, span, true, true);
		users_cell(&grid, span, false, true);
	}
	grid_print(out, &grid);
}

static void fill_finding(struct page *page, const struct report_entry *entry)
{
	const struct scene *scene = page->scene;
	const struct finding *finding = entry->finding;
	autofree char *data = describe_data(entry), *extent = describe_extent(finding);
	autofree char *label = xasprintf("%s: ", verdict_words(finding->verdict));
	autofree char *summary =
		!finding->redundant
			? describe_finding(scene->report.profile, finding)
			: xasprintf("one %s, on %s line%s", access_kind_words(finding->access_kind),
				    commas(finding->line_count), plural(finding->line_count));
	autofree char *cost = describe_finding_cost(entry);
	struct capture capture;

	print_remark(capture_start(&capture), &scene->options, 1, verdict_style(finding->verdict),
		     label, summary);
	print_remark(capture.out, &scene->options, 1, STYLE_BOLD, COST_LABEL, cost);
	fputc('\n', capture.out);
	if (is_group(finding)) {
		page->title = xasprintf("%s%s", data, extent);
		page_add_lines(page, &capture, 0);
		add_accesses(page, entry);
	} else if (finding->kind == FINDING_LINE) {
		page->title = xasprintf("0x%" PRIx64 " %s%s", finding->address, data, extent);
		page_add_lines(page, &capture, 0);
		add_accesses(page, entry);
		print_layout(capture.out, scene, finding);
	} else {
		page->title = code_label(&scene->report, finding->code);
		print_places(capture.out, scene, finding->code, SIZE_MAX);
	}
	print_conclusion(capture.out, scene, entry);
	print_callers(capture.out, scene, entry);
	print_declarations(capture.out, scene, finding);
	page_add_lines(page, &capture, busiest_code(entry));
	free(capture_finish(&capture));
}

static void fill_from(struct page *page, const entry_list *rows)
{
	vec_for_each(row, rows)
		if (!page->rows.count && finding_key(page->scene, row) == page->subject)
			fill_finding(page, row);
}

static void build_finding(struct page *page)
{
	page_say_empty(page, SUBJECT_GONE);
	/* Only there does a line's cost include that of its repeats. */
	fill_from(page, &page->scene->listing.summary);
	fill_from(page, &page->scene->listing.rows[page->type->kind]);
}

static void preview_code(FILE *out, const struct page *page, const struct row *row)
{
	if (row->code)
		print_places(out, page->scene, row->code, page->type->preview_lines);
}

const struct page_type line_page = {
	.name = "Cacheline",
	.hints = DETAIL_HINTS,
	.kind = FINDING_LINE,
	.build = build_finding,
	.preview = preview_code,
	.preview_lines = 3,
};

const struct page_type group_page = {
	.name = "Group",
	.hints = DETAIL_HINTS,
	.kind = FINDING_SITE,
	.build = build_finding,
	.preview = preview_code,
	.preview_lines = 3,
};

const struct page_type site_page = { "Instruction", DETAIL_HINTS, .kind = FINDING_SITE,
				     .build = build_finding };
