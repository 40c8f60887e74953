#include "report/hotspots/hotspot_view.h"

#include <math.h>
#include <string.h>

#define DEFAULT_SORT "dso,sym,srcline"
#define DEFAULT_FIGURES "children,self"

#define CELL(name)                                                                  \
	static void name##_cell(struct grid *grid, const struct hotspot_view *view, \
				const struct hotspot *row)

static const char *text_of(const struct hotspot_view *view, string_id id)
{
	return id ? profile_text(view->report->profile, id) : "[unknown]";
}

static void percent_cell(struct grid *grid, double percent)
{
	grid_cell(grid, percent_style(percent), "%.2f%%", percent);
}

static void name_cell(struct grid *grid, char *name, bool inlined)
{
	grid_place(grid, STYLE_PLAIN,
		   &(struct code_place){ .function = name, .source = "", .inlined = inlined });
}

CELL(children)
{
	percent_cell(grid, hotspot_percent(view, &row->children));
}

CELL(self)
{
	percent_cell(grid, hotspot_percent(view, &row->self));
}

CELL(samples)
{
	(void)view;
	grid_cell(grid, STYLE_PLAIN, "%s", commas(row->self.samples));
}

CELL(period)
{
	(void)view;
	grid_cell(grid, STYLE_PLAIN, "%s", commas(row->self.weight));
}

CELL(symbol)
{
	autofree char *name = link_function(view->report, &row->link);
	autofree char *marked = mark_privilege(name, row->key.kernel);

	name_cell(grid, marked, row->key.inlined);
}

CELL(line)
{
	bool mark = row->common.inlined && !(view->model.options.keys & BY_FUNCTION);
	autofree char *source =
		row->key.line && row->key.file
			? xasprintf("%s:%u", basename(text_of(view, row->key.file)), row->key.line)
			: code_label(view->report, row->link.code);

	name_cell(grid, source, mark);
}

CELL(file)
{
	const char *path = text_of(view, row->key.file);

	grid_cell(grid, STYLE_PLAIN, "%s",
		  view->report->options->full_symbols ? path : basename(path));
}

CELL(dso)
{
	grid_cell(grid, STYLE_PLAIN, "%s",
		  text_of(view, view->report->profile->dsos.rows[row->key.dso].name));
}

CELL(comm)
{
	grid_cell(grid, STYLE_PLAIN, "%s", text_of(view, row->task.comm));
}

CELL(cgroup)
{
	grid_cell(grid, STYLE_PLAIN, "%s", text_of(view, row->task.cgroup));
}

CELL(container)
{
	grid_cell(grid, STYLE_PLAIN, "%s", text_of(view, row->task.container));
}

CELL(pod)
{
	grid_cell(grid, STYLE_PLAIN, "%s", text_of(view, row->task.pod));
}

CELL(pid)
{
	(void)view;
	grid_cell(grid, STYLE_PLAIN, "%u", row->task.pid);
}

CELL(tid)
{
	(void)view;
	grid_cell(grid, STYLE_PLAIN, "%u", row->task.tid);
}

struct hotspot_column {
	const char *name, *title;
	unsigned int flags; /* enum grid_flags */
	unsigned int key;   /* what it groups by; 0 for a figure */
	bool self;	    /* as a sort key, it ranks by Self */
	void (*fill)(struct grid *grid, const struct hotspot_view *view, const struct hotspot *row);
	const char *alias_of; /* perf's other name for a column, which sets nothing else */
};

static const struct hotspot_column hotspot_columns[] = {
	{ "children", "Children", GRID_RIGHT, .fill = children_cell },
	{ "self", "Self", GRID_RIGHT, .self = true, .fill = self_cell },
	{ "samples", "Samples", GRID_RIGHT, .self = true, .fill = samples_cell },
	{ "period", "Period", GRID_RIGHT, .self = true, .fill = period_cell },
	{ "sym", "Symbol", GRID_SHRINK, BY_FUNCTION, .fill = symbol_cell },
	{ "srcline", "Source:Line", GRID_SHRINK, BY_LINE, .fill = line_cell },
	{ "srcfile", "Source File", GRID_SHRINK, BY_FILE, .fill = file_cell },
	{ "dso", "Shared Object", GRID_SHRINK, BY_DSO, .fill = dso_cell },
	{ "comm", "Command", 0, BY_COMM, .fill = comm_cell },
	{ "pid", "Pid", GRID_RIGHT, BY_PID, .fill = pid_cell },
	{ "tid", "Tid", GRID_RIGHT, BY_TID, .fill = tid_cell },
	{ "cgroup", "Cgroup", GRID_SHRINK, BY_CGROUP, .fill = cgroup_cell },
	{ "container", "Container", GRID_SHRINK, BY_CONTAINER, .fill = container_cell },
	{ "pod", "Pod", GRID_SHRINK, BY_POD, .fill = pod_cell },
	{ "symbol", .alias_of = "sym" },
	{ "overhead", .alias_of = "self" },
	{ "overhead_children", .alias_of = "children" },
	{ "sample", .alias_of = "samples" },
};

static int parse_columns(struct keys *keys, const char *typed, const char *defaults,
			 const char *option)
{
	struct words words = WORDS_OF(hotspot_columns, name);
	struct keys as_typed;

	if (keys_parse(&as_typed, typed, defaults, words, option))
		return -1;
	keys->count = 0;
	for (size_t i = 0; i < as_typed.count; i++) {
		const struct hotspot_column *column = &hotspot_columns[as_typed.index[i]];

		keys_add(keys, words_find(words, column->alias_of ?: column->name));
	}
	return 0;
}

static unsigned int grouping(const struct keys *keys)
{
	unsigned int mask = 0;

	for (size_t i = 0; i < keys->count; i++)
		mask |= hotspot_columns[keys->index[i]].key;
	return mask;
}

/* As in perf, the columns are --fields and then -s, and each that is not a figure is a key. */
static int choose_columns(const struct report_options *options, struct keys *columns,
			  struct hotspots_options *model)
{
	const char *usual = options->no_source ? "dso,sym" : DEFAULT_SORT;
	struct keys sort = {};

	if (parse_columns(columns, options->fields, DEFAULT_FIGURES, "--fields") ||
	    (options->sort && parse_columns(&sort, options->sort, usual, "-s")))
		return -1;
	for (size_t i = sort.count; i--;)
		if (!hotspot_columns[sort.index[i]].key)
			model->by_self = hotspot_columns[sort.index[i]].self;
	keys_add_all(columns, &sort);
	if (!keys_have(columns, words_find(WORDS_OF(hotspot_columns, name), "children")))
		model->by_self = true;

	bool adds_to_usual = !options->sort && options->fields && *options->fields == '+';

	if (!grouping(columns) || adds_to_usual) {
		parse_columns(&sort, NULL, usual, "-s");
		keys_add_all(columns, &sort);
	}
	model->keys = grouping(columns);
	return 0;
}

int hotspots_check(const struct report_options *options)
{
	struct keys columns;

	return choose_columns(options, &columns, &(struct hotspots_options){});
}

int hotspot_view_init(struct hotspot_view *view, const struct report *report, size_t most)
{
	const struct report_options *options = report->options;
	struct hotspots_options model = { .chains = chain_options_of(options) };

	*view = (struct hotspot_view){ .report = report };
	if (choose_columns(options, &view->columns, &model) ||
	    hotspots_event(report->profile, options->event, &model.event))
		return -1;
	hotspots_init(&view->model, report->profile, &model);
	view->count = MIN(options->top ?: most, view->model.spots.count);
	view->least = ceil(view->model.total.weight * CALLTREE_MIN_SHARE);
	if (report->profile->info.contents & CONTENT_CALLERS && !options->no_callers) {
		view->callers = xcalloc(view->count + 1, sizeof(*view->callers));
		hotspots_callers(&view->model, view->callers, view->count, view->least);
	}
	return 0;
}

void hotspot_view_deinit(struct hotspot_view *view)
{
	for (size_t i = 0; view->callers && i < view->count; i++)
		calltree_deinit(&view->callers[i]);
	free(take(view->callers));
	hotspots_deinit(&view->model);
}

void hotspot_view_titles(struct grid *grid, const struct hotspot_view *view)
{
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct hotspot_column *column = &hotspot_columns[view->columns.index[i]];

		grid_column(grid, column->title, column->flags);
	}
}

void hotspot_view_cells(struct grid *grid, const struct hotspot_view *view,
			const struct hotspot *row)
{
	for (size_t i = 0; i < view->columns.count; i++)
		hotspot_columns[view->columns.index[i]].fill(grid, view, row);
}
