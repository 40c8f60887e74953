/* `bpfc2c profile --format json`. */
#include "report/hotspots/hotspot_view.h"

/* A row names what its keys ask for, and what follows from them where all its frames agree. */
static struct spot shown_spot(const struct hotspot_view *view, const struct hotspot *row)
{
	unsigned int keys = view->model.options.keys;
	struct spot spot = row->common;

	if (!(keys & BY_LINE))
		spot.line = 0;
	if (!(keys & (BY_FUNCTION | BY_LINE)))
		spot.function = spot.code = spot.inlined = 0;
	if (!(keys & (BY_FUNCTION | BY_LINE | BY_FILE)))
		spot.file = 0;
	return spot;
}

static void add_task(json_t *object, const struct hotspot_view *view, const struct task *task)
{
	unsigned int keys = view->model.options.keys;

	if (keys & BY_COMM)
		json_put(object, "comm", string_json(view->report, task->comm));
	if (keys & BY_PID)
		json_put(object, "pid", json_integer(task->pid));
	if (keys & BY_TID)
		json_put(object, "tid", json_integer(task->tid));
	if (keys & BY_CGROUP)
		json_put(object, "cgroup", string_json(view->report, task->cgroup));
	if (keys & BY_CONTAINER)
		json_put(object, "container", string_json(view->report, task->container));
	if (keys & BY_POD)
		json_put(object, "pod", string_json(view->report, task->pod));
}

static json_t *row_json(const struct hotspot_view *view, size_t rank)
{
	const struct report *report = view->report;
	const struct hotspot *row = hotspot_view_row(view, rank);
	struct spot spot = shown_spot(view, row);
	autofree char *location = row->key.code ? code_label(report, row->key.code) : NULL;
	json_t *object = json_object();

	json_put(object, "function", string_json(report, spot.function));
	json_put(object, "dso", string_json(report, report->profile->dsos.rows[spot.dso].name));
	json_put(object, "file", string_json(report, spot.file));
	json_put(object, "line", spot.line ? json_integer(spot.line) : json_null());
	json_put(object, "inlined", json_boolean(spot.inlined));
	json_put(object, "kernel", json_boolean(spot.kernel));
	json_put(object, "location", location ? json_string(location) : json_null());
	add_task(object, view, &row->task);
	json_put(object, "self", count_json(row->self.samples));
	json_put(object, "children", count_json(row->children.samples));
	json_put(object, "self_percent", decimal_json(hotspot_percent(view, &row->self)));
	json_put(object, "children_percent", decimal_json(hotspot_percent(view, &row->children)));
	if (view->callers)
		json_put(object, "callers",
			 calltree_json(report, &view->callers[rank], view->least));
	return object;
}

int hotspots_json(FILE *out, const struct report *report)
{
	struct hotspot_view view;

	if (hotspot_view_init(&view, report, SIZE_MAX))
		return -1;

	const struct event *event = &report->profile->events.rows[view.model.options.event];
	json_t *root = envelope_json(report, "profile"), *rows = json_array();

	for (size_t rank = 0; rank < view.count; rank++)
		json_array_append_new(rows, row_json(&view, rank));
	json_put(root, "event", string_json(report, event->name));
	json_put(root, "event_samples", count_json(view.model.total.samples));
	json_put(root, "rows", rows);
	hotspot_view_deinit(&view);
	return envelope_print(out, report, root);
}
