#include "report/branches/branch_view.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/branches/branch_filter.h"
#include "base/percent.h"

#define DEFAULT_SORT "addr_from,addr_to"
#define DEFAULT_FIGURES "overhead,samples,mispredicted,cycles"

#define CELL(name)                                                                      \
	static void name##_cell(struct grid *grid,                                      \
				const struct branch_view *view __attribute__((unused)), \
				const struct pair *pair,                                \
				const struct branch_column *column __attribute__((unused)))

static const char *text_of(const struct branch_view *view, string_id id)
{
	return id ? profile_text(view->report->profile, id) : "[unknown]";
}

CELL(share)
{
	double percent = percent_of(pair->counts.count, view->model.total.count);

	grid_cell(grid, percent_style(percent), "%.2f%%", percent);
}

CELL(count)
{
	grid_cell(grid, STYLE_PLAIN, "%s", commas(pair->counts.count));
}

/* Empty if there is none at all, which is also what hardware without the flag gives. */
CELL(mispredicted)
{
	grid_cell(grid, STYLE_PLAIN, "%s",
		  view->model.total.mispredicted ? commas(pair->counts.mispredicted) : "");
}

CELL(cycles)
{
	if (pair->counts.timed)
		grid_cell(grid, STYLE_PLAIN, "%.1f",
			  (double)pair->counts.cycles / pair->counts.timed);
	else
		grid_cell(grid, STYLE_PLAIN, "%s", "");
}

CELL(address)
{
	autofree char *label = code_label(view->report, pair->codes[column->end]);

	grid_cell(grid, STYLE_PLAIN, "%s", label);
}

CELL(symbol)
{
	uint32_t code = pair->codes[column->end];
	autofree char *name = code_function(view->report, code);
	autofree char *marked =
		mark_privilege(name, view->report->profile->codes.rows[code].kernel);

	grid_cell(grid, STYLE_PLAIN, "%s", marked);
}

CELL(line)
{
	const struct profile *profile = view->report->profile;
	uint32_t code = pair->codes[column->end];
	const struct frame *frame = &profile->frames.rows[profile->codes.rows[code].frame];

	while (frame->outer && view->report->options->no_inline)
		frame = &profile->frames.rows[frame->outer];
	if (frame->file && frame->line)
		grid_cell(grid, STYLE_PLAIN, "%s:%u", basename(text_of(view, frame->file)),
			  frame->line);
	else
		address_cell(grid, view, pair, column);
}

CELL(dso)
{
	const struct profile *profile = view->report->profile;
	uint32_t dso = profile->codes.rows[pair->codes[column->end]].dso;

	grid_cell(grid, STYLE_PLAIN, "%s", text_of(view, profile->dsos.rows[dso].name));
}

CELL(comm)
{
	grid_cell(grid, STYLE_PLAIN, "%s", text_of(view, pair->task.comm));
}

CELL(id)
{
	grid_cell(grid, STYLE_PLAIN, "%u",
		  column->pair_key == PAIR_PID ? pair->task.pid : pair->task.tid);
}

CELL(type)
{
	grid_cell(grid, STYLE_PLAIN, "%s", branch_type_name(pair->type) ?: "unknown");
}

CELL(flag)
{
	grid_cell(grid, STYLE_PLAIN, "%s", pair->flags & column->pair_key ? "Y" : "N");
}

#define FIGURE (GRID_RIGHT | GRID_OPTIONAL)

/* The names are those of perf report -b. */
const struct branch_column branch_columns[] = {
	{ "overhead", "Share", FIGURE, .fill = share_cell },
	{ "samples", "Count", FIGURE, .fill = count_cell },
	{ "mispredicted", "Mispredicted", FIGURE, .fill = mispredicted_cell },
	{ "cycles", "Cycles", FIGURE, .fill = cycles_cell },
	{ "addr_from", "Source Address", GRID_SHRINK, address_cell, END_FROM, END_ADDRESS, 0 },
	{ "addr_to", "Target Address", GRID_SHRINK, address_cell, END_TO, END_ADDRESS, 0 },
	{ "symbol_from", "Source Symbol", GRID_SHRINK, symbol_cell, END_FROM, END_SYMBOL, 0 },
	{ "symbol_to", "Target Symbol", GRID_SHRINK, symbol_cell, END_TO, END_SYMBOL, 0 },
	{ "srcline_from", "Source Line", GRID_SHRINK, line_cell, END_FROM, END_LINE, 0 },
	{ "srcline_to", "Target Line", GRID_SHRINK, line_cell, END_TO, END_LINE, 0 },
	{ "dso_from", "Source Object", GRID_SHRINK, dso_cell, END_FROM, END_DSO, 0 },
	{ "dso_to", "Target Object", GRID_SHRINK, dso_cell, END_TO, END_DSO, 0 },
	{ "comm", "Command", 0, comm_cell, .pair_key = PAIR_COMM },
	{ "pid", "Pid", GRID_RIGHT, id_cell, .pair_key = PAIR_PID },
	{ "tid", "Tid", GRID_RIGHT, id_cell, .pair_key = PAIR_TID },
	{ "type", "Type", 0, type_cell, .pair_key = PAIR_TYPE },
	{ "mispredict", "Mispredict", 0, flag_cell, .pair_key = PAIR_MISPREDICT },
	{ "in_tx", "In Transaction", 0, flag_cell, .pair_key = PAIR_IN_TX },
	{ "abort", "Abort", 0, flag_cell, .pair_key = PAIR_ABORT },
	/* A key that names no end means the source. */
	{ "sym", "Source Symbol", GRID_SHRINK, symbol_cell, END_FROM, END_SYMBOL, 0 },
	{ "symbol", "Source Symbol", GRID_SHRINK, symbol_cell, END_FROM, END_SYMBOL, 0 },
	{ "srcline", "Source Line", GRID_SHRINK, line_cell, END_FROM, END_LINE, 0 },
	{ "dso", "Source Object", GRID_SHRINK, dso_cell, END_FROM, END_DSO, 0 },
};

/* Adds the columns, and returns whether any column so far is a key. */
static bool add_columns(struct keys *columns, struct pairs_options *model, const struct keys *more)
{
	for (size_t i = 0; i < more->count; i++) {
		const struct branch_column *column = &branch_columns[more->index[i]];

		keys_add(columns, more->index[i]);
		model->ends[column->end] |= column->end_key;
		model->keys |= column->pair_key;
	}
	return model->keys || model->ends[END_FROM] || model->ends[END_TO];
}

static int choose_columns(const struct report_options *options, struct keys *columns,
			  struct pairs_options *model)
{
	struct words words = WORDS_OF(branch_columns, name);
	struct keys fields, sort = {};

	if (keys_parse(&fields, options->fields, DEFAULT_FIGURES, words, "--fields") ||
	    (options->sort && keys_parse(&sort, options->sort, DEFAULT_SORT, words, "-s")))
		return -1;
	model->by_cycles = sort.count && branch_columns[sort.index[0]].fill == cycles_cell;
	columns->count = 0;
	add_columns(columns, model, &fields);

	bool adds_to_usual = !options->sort && options->fields && *options->fields == '+';

	if (!add_columns(columns, model, &sort) || adds_to_usual) {
		keys_parse(&sort, NULL, DEFAULT_SORT, words, "-s");
		add_columns(columns, model, &sort);
	}
	return 0;
}

int branches_check(const struct report_options *options)
{
	struct keys columns;

	return choose_columns(options, &columns, &(struct pairs_options){});
}

int branch_view_init(struct branch_view *view, const struct report *report, size_t most)
{
	const struct report_options *options = report->options;
	struct pairs_options model = { .filter = options->branch_filter,
				       .ranked = options->top ?: most,
				       .no_inline = options->no_inline };

	*view = (struct branch_view){ .report = report };
	if (choose_columns(options, &view->columns, &model) ||
	    branch_filter_check(model.filter, report->profile, options->branch_history))
		return -1;
	pairs_init(&view->model, report->profile, &model);
	view->count = MIN(model.ranked, view->model.groups.count);
	return 0;
}

static bool is_figure(const struct branch_column *column)
{
	return !column->end_key && !column->pair_key;
}

void branch_view_cells(struct grid *grid, const struct branch_view *view, const struct pair *pair,
		       bool figures_only)
{
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct branch_column *column = &branch_columns[view->columns.index[i]];

		if (figures_only && !is_figure(column))
			continue;
		if (pair)
			column->fill(grid, view, pair, column);
		else
			grid_column(grid, column->title, column->flags);
	}
}
