/* `bpfc2c branches` as text: targets under their source, or with -s one row for each group. */
#include <inttypes.h>

#include "analyze/branches/branch_filter.h"
#include "base/percent.h"
#include "report/branches/branch_view.h"

#define SCREENFUL 30

struct branch_source {
	uint32_t code;
	/* End of key. */
	struct branch_counts counts; /* over all its targets */
	VEC(const struct pair *) shown;
};

static void print_flat(FILE *out, const struct branch_view *view)
{
	cleanup(grid_deinit) struct grid grid = { .options = view->report->options, .indent = 1 };

	branch_view_cells(&grid, view, NULL, false);
	for (size_t rank = 0; rank < view->count; rank++)
		branch_view_cells(&grid, view, branch_view_row(view, rank), false);
	grid_print(out, &grid);
}

static void add_end(struct grid *grid, const struct branch_view *view, const struct pair *pair,
		    enum branch_end end)
{
	const struct report *report = view->report;
	uint32_t code = pair->codes[end];
	cleanup(places_free) place_list places = code_places(report, code);

	branch_view_cells(grid, view, pair, true);
	grid_cell(grid, STYLE_PLAIN, "%s", branch_type_name(pair->type) ?: "");
	if (report->options->hide_addresses)
		grid_cell(grid, STYLE_PLAIN, "%s", "");
	else
		grid_cell(grid, STYLE_DIM, "0x%" PRIx64, report->profile->codes.rows[code].ip);
	grid_cell(grid, STYLE_PLAIN, "%s", end == END_FROM ? "from" : "to");
	grid_place(grid, end == END_FROM ? STYLE_BOLD : STYLE_PLAIN, &places.items[0]);
	for (size_t i = 1; i < places.count; i++)
		grid_place_note(grid, grid->columns.count - 1, &places.items[i]);
}

static int hottest_first(const void *left, const void *right)
{
	const struct branch_source *a = left, *b = right;

	return COMPARE(b->counts.count, a->counts.count) ?: COMPARE(a->code, b->code);
}

static void print_nested(FILE *out, const struct branch_view *view)
{
	cleanup(grid_deinit) struct grid grid = { .options = view->report->options, .indent = 1 };
	TABLE(struct branch_source) sources;

	table_init(&sources.table, sizeof(struct branch_source), sizeof(uint32_t));
	for (size_t rank = 0; rank < view->model.groups.count; rank++) {
		const struct pair *pair = branch_view_row(view, rank);
		const uint32_t *code = &pair->codes[END_FROM];
		uint32_t id = rank < view->count ? table_id(&sources, .code = *code)
						 : table_find(&sources.table, code);

		if (id)
			branch_counts_add(&sources.rows[id].counts, &pair->counts);
		if (rank < view->count)
			vec_push(&sources.rows[id].shown, pair);
	}
	qsort(sources.rows + 1, sources.count, sizeof(struct branch_source), hottest_first);

	branch_view_cells(&grid, view, NULL, true);
	grid_column(&grid, "Type", GRID_OPTIONAL);
	grid_column(&grid, "Address", GRID_RIGHT | GRID_OPTIONAL);
	grid_column(&grid, "", GRID_RIGHT);
	grid_column(&grid, "Code", GRID_SHRINK);
	table_for_each(id, &sources) {
		struct branch_source *source = &sources.rows[id];
		struct pair all = { .codes[END_FROM] = source->code, .counts = source->counts };

		add_end(&grid, view, &all, END_FROM);
		vec_for_each(pair, &source->shown)
			add_end(&grid, view, *pair, END_TO);
		vec_free(&source->shown);
	}
	grid_print(out, &grid);
	table_deinit(&sources.table);
}

static void print_totals(FILE *out, const struct branch_view *view)
{
	const struct profile_info *info = &view->report->profile->info;
	const struct branch_counts *total = &view->model.total;

	fprintf(out, "%s branch%s", commas(total->count), total->count == 1 ? "" : "es");
	if (total->mispredicted)
		fprintf(out, ", %s mispredicted (%.2f%%)\n", commas(total->mispredicted),
			percent_of(total->mispredicted, total->count));
	else
		fputs(", none marked as mispredicted\n", out);
	if (info->bad_stacks)
		fprintf(out, "Skipped as corrupt or too long: %s branch stack%s.\n",
			commas(info->bad_stacks), plural(info->bad_stacks));
	if (info->unplaced)
		fprintf(out, "Counted, but not listed because a map was full: %s.\n",
			commas(info->unplaced));
	fputc('\n', out);
}

static void print_pairs(FILE *out, const struct branch_view *view)
{
	const struct report_options *options = view->report->options;
	size_t hidden = view->model.groups.count - view->count;

	if (!view->count && view->report->profile->branches.count)
		fputs("No branch passes the -j filter.\n", out);
	else if (!view->count)
		fputs("No branches were recorded.\n", out);
	else if (options->sort || options->fields)
		print_flat(out, view);
	else
		print_nested(out, view);
	if (hidden)
		fprintf(out, "\n%s more pair%s; --top N shows more.\n", commas(hidden),
			plural(hidden));
}

int branches_text(FILE *out, const struct report *report)
{
	struct branch_view view;

	if (branch_view_init(&view, report, SCREENFUL))
		return -1;
	print_header(out, report);
	print_totals(out, &view);
	if (report->options->branch_history)
		history_text(out, report);
	else
		print_pairs(out, &view);
	pairs_deinit(&view.model);
	return 0;
}
