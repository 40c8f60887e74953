#include "report/cachelines/layout.h"

#include "report/envelope.h"

#define MAX_LISTED_THREADS 2

static void threads_cell(struct grid *grid, const thread_list *threads, bool brief,
			 const char *none)
{
	if (threads->count > MAX_LISTED_THREADS && brief)
		grid_cell(grid, STYLE_PLAIN, "%u +%zu", threads->items[0], threads->count - 1);
	else if (threads->count > MAX_LISTED_THREADS)
		grid_cell(grid, STYLE_PLAIN, "%zu threads", threads->count);
	else if (threads->count == 2)
		grid_cell(grid, STYLE_PLAIN, "%u,%u", threads->items[0], threads->items[1]);
	else if (threads->count)
		grid_cell(grid, STYLE_PLAIN, "%u", threads->items[0]);
	else
		grid_cell(grid, STYLE_PLAIN, "%s", none);
}

/* A goroutine may run on any thread, so its threads would make it look like several users. */
void users_cell(struct grid *grid, const struct span *span, bool writers, bool brief)
{
	uint32_t routine = sole_routine(writers ? span->writing_routines : span->reading_routines);

	if (routine)
		grid_cell(grid, STYLE_PLAIN, "goroutine %u", routine);
	else
		threads_cell(grid, writers ? &span->writers : &span->readers, brief,
			     writers && span->written && !brief ? "(unsampled)" : "");
}

static void add_row(struct grid *grid, const struct profile *profile, const struct layout *layout,
		    const struct span *span)
{
	const struct field *field = &profile->fields.rows[span->field];

	grid_cell(grid, STYLE_PLAIN, "0x%x", span->offset);
	grid_cell(grid, STYLE_PLAIN, "%u", span->size);
	if (layout->object_count > 1 && span->object)
		grid_cell(grid, STYLE_PLAIN, "%u", span->object);
	else
		grid_cell(grid, STYLE_PLAIN, "%s", "");
	grid_cell(grid, STYLE_PLAIN, "%s", span_label(profile, span));
	grid_cell(grid, STYLE_PLAIN, "%s", profile_text(profile, field->type));
	users_cell(grid, span, true, false);
	users_cell(grid, span, false, false);
}

void layout_text(FILE *out, const struct report *report, const struct finding *finding)
{
	const struct profile *profile = report->profile;
	cleanup(grid_deinit) struct grid grid = { .options = report->options, .indent = 4 };
	cleanup(layout_deinit) struct layout layout;
	bool named = false;

	layout_init(&layout, profile, finding);
	vec_for_each(span, &layout.spans)
		named |= span->kind == SPAN_FIELD;
	if (!named)
		return;
	grid_column(&grid, "Layout", GRID_RIGHT);
	grid_column(&grid, "Size", GRID_RIGHT);
	grid_column(&grid, "Object", GRID_RIGHT | GRID_OPTIONAL);
	grid_column(&grid, "Field", GRID_SHRINK);
	grid_column(&grid, "Type", GRID_SHRINK | GRID_OPTIONAL);
	grid_column(&grid, "Written by", GRID_OPTIONAL);
	grid_column(&grid, "Read by", GRID_OPTIONAL);
	vec_for_each(span, &layout.spans)
		if (span->kind != SPAN_UNKNOWN)
			add_row(&grid, profile, &layout, span);
	grid_print(out, &grid);
	fputc('\n', out);
}

static json_t *threads_json(const thread_list *threads)
{
	json_t *array = json_array();

	vec_for_each(thread, threads)
		json_array_append_new(array, count_json(*thread));
	return array;
}

static json_t *routine_json(struct routines routines)
{
	return sole_routine(routines) ? count_json(sole_routine(routines)) : json_null();
}

static json_t *span_json(const struct report *report, const struct span *span)
{
	const struct field *field = &report->profile->fields.rows[span->field];
	json_t *object = json_object();

	json_put(object, "offset", count_json(span->offset));
	json_put(object, "size", count_json(span->size));
	json_put(object, "kind", json_string(span_kind_name(span->kind)));
	json_put(object, "object", span->object ? count_json(span->object) : json_null());
	json_put(object, "data", string_json(report, field->name));
	json_put(object, "type", string_json(report, field->type));
	json_put(object, "file", string_json(report, field->file));
	json_put(object, "line", field->file ? count_json(field->file_line) : json_null());
	json_put(object, "reads", count_json(span->reads));
	json_put(object, "writes", count_json(span->writes));
	json_put(object, "readers", threads_json(&span->readers));
	json_put(object, "writers", threads_json(&span->writers));
	json_put(object, "reader_goroutine", routine_json(span->reading_routines));
	json_put(object, "writer_goroutine", routine_json(span->writing_routines));
	json_put(object, "written", json_boolean(span->written));
	json_put(object, "contested", json_boolean(span->contested));
	return object;
}

json_t *layout_json(const struct report *report, const struct finding *finding)
{
	cleanup(layout_deinit) struct layout layout;
	json_t *array = json_array();

	layout_init(&layout, report->profile, finding);
	vec_for_each(span, &layout.spans)
		json_array_append_new(array, span_json(report, span));
	return array;
}
