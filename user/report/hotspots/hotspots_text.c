/* `bpfc2c profile` as a table, with the callers under each row. */
#include <string.h>

#include "base/capture.h"
#include "report/hotspots/hotspot_view.h"

#define SCREENFUL 40
#define SCREENFUL_WITH_CALLERS 20
#define CALLERS_INDENT 10

static void add_callers(struct grid *grid, const struct hotspot_view *view, size_t rank)
{
	struct report_options plain = *view->report->options;
	struct report report = *view->report;
	struct capture capture;

	/* The grid measures its text, so it must hold no colour. */
	plain.color = false;
	report.options = &plain;
	calltree_text(capture_start(&capture), &report, &view->callers[rank],
		      view->model.total.weight, CALLTREE_MIN_SHARE, CALLERS_INDENT);

	autofree char *text = capture_finish(&capture);

	for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
		grid_note(grid, 0, STYLE_DIM, "%s", line);
}

static void print_table(FILE *out, const struct hotspot_view *view)
{
	cleanup(grid_deinit) struct grid grid = { .options = view->report->options, .indent = 1 };

	hotspot_view_titles(&grid, view);
	for (size_t rank = 0; rank < view->count; rank++) {
		hotspot_view_cells(&grid, view, hotspot_view_row(view, rank));
		if (view->callers)
			add_callers(&grid, view, rank);
	}
	grid_print(out, &grid);
}

static void print_events(FILE *out, const struct hotspot_view *view)
{
	const struct profile *profile = view->report->profile;
	uint32_t shown = view->model.options.event;
	uint64_t samples = view->model.total.samples;

	if (shown)
		fprintf(out, "Event %s: %s sample%s\n",
			profile_text(profile, profile->events.rows[shown].name), commas(samples),
			plural(samples));
	table_for_each(id, &profile->events) {
		const struct event *event = &profile->events.rows[id];

		if (id != shown && event->samples)
			fprintf(out, "Not shown: %s sample%s of %s; choose it with -e.\n",
				commas(event->samples), plural(event->samples),
				profile_text(profile, event->name));
	}
}

int hotspots_text(FILE *out, const struct report *report)
{
	bool callers =
		report->profile->info.contents & CONTENT_CALLERS && !report->options->no_callers;
	struct hotspot_view view;

	if (hotspot_view_init(&view, report, callers ? SCREENFUL_WITH_CALLERS : SCREENFUL))
		return -1;
	print_header(out, report);
	print_events(out, &view);
	print_stack_losses(out, report);
	fputc('\n', out);
	if (view.count)
		print_table(out, &view);
	else
		fputs("No samples. If the target was busy, sample for longer or raise -F.\n", out);

	size_t hidden = view.model.spots.count - view.count;

	if (hidden)
		fprintf(out, "\n%s more row%s; --top N shows more.\n", commas(hidden),
			plural(hidden));
	hotspot_view_deinit(&view);
	return 0;
}
