/* `bpfc2c branches --format json`. */
#include <math.h>

#include "analyze/branches/branch_filter.h"
#include "base/percent.h"
#include "report/branches/branch_view.h"

/* An end that stands for several instructions has no address, and only its key's names. */
static json_t *group_json(const struct report *report, const struct spot *key)
{
	json_t *object = json_object(), *frames = json_array();

	if (key->function || key->file) {
		json_t *frame = json_object();

		source_json_add(frame, report, key->function, key->file, key->line);
		json_put(frame, "inlined", json_false());
		json_array_append_new(frames, frame);
	}
	json_put(object, "ip", json_null());
	json_put(object, "dso", string_json(report, report->profile->dsos.rows[key->dso].name));
	json_put(object, "symbol", string_json(report, key->function));
	json_put(object, "frames", frames);
	return object;
}

static json_t *end_json(const struct report *report, const struct pair *pair, enum branch_end end)
{
	if (pair->many_codes[end])
		return group_json(report, &pair->ends[end]);
	return code_json(report, pair->codes[end], 0);
}

static void add_keys(json_t *object, const struct branch_view *view, const struct pair *pair)
{
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct branch_column *column = &branch_columns[view->columns.index[i]];
		unsigned int key = column->pair_key;

		if (key == PAIR_COMM)
			json_put(object, column->name, string_json(view->report, pair->task.comm));
		else if (key == PAIR_PID)
			json_put(object, column->name, json_integer(pair->task.pid));
		else if (key == PAIR_TID)
			json_put(object, column->name, json_integer(pair->task.tid));
		else if (key & (PAIR_MISPREDICT | PAIR_IN_TX | PAIR_ABORT))
			json_put(object, column->name, json_boolean(pair->flags & key));
	}
}

static json_t *pair_json(const struct branch_view *view, const struct pair *pair)
{
	const struct branch_counts *counts = &pair->counts;
	const char *type = branch_type_name(pair->type);
	json_t *object = json_object();

	json_put(object, "from", end_json(view->report, pair, END_FROM));
	json_put(object, "to", end_json(view->report, pair, END_TO));
	json_put(object, "type", type ? json_string(type) : json_null());
	add_keys(object, view, pair);
	json_put(object, "count", count_json(counts->count));
	json_put(object, "percent",
		 decimal_json(percent_of(counts->count, view->model.total.count)));
	json_put(object, "mispredicted", count_json(counts->mispredicted));
	json_put(object, "cycles", count_json(counts->cycles));
	json_put(object, "mean_cycles",
		 decimal_json(counts->timed ? (double)counts->cycles / counts->timed : NAN));
	return object;
}

int branches_json(FILE *out, const struct report *report)
{
	struct branch_view view;

	if (branch_view_init(&view, report, SIZE_MAX))
		return -1;

	json_t *root = envelope_json(report, "branches");
	json_t *totals = json_object(), *branches = json_array();

	json_put(totals, "branches", count_json(view.model.total.count));
	json_put(totals, "mispredicted", count_json(view.model.total.mispredicted));
	for (size_t rank = 0; rank < view.count; rank++)
		json_array_append_new(branches, pair_json(&view, branch_view_row(&view, rank)));
	json_put(root, "totals", totals);
	json_put(root, "bad_stacks", count_json(report->profile->info.bad_stacks));
	json_put(root, "branches", branches);
	if (report->options->branch_history)
		json_put(root, "paths", history_json(report));
	pairs_deinit(&view.model);
	return envelope_print(out, report, root);
}
