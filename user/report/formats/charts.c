#include "report/formats/charts.h"

#include "base/clock.h"
#include "report/formats/traces.h"

/* Frames narrower than this part of the whole could not be reached even by zooming in twice. */
#define NARROWEST_FRAME 0.00005

static int by_period(const void *left, const void *right)
{
	const struct timeline_point *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->line, b->line);
}

/*
 * For each line of the profile, one more than the rank of its finding; 0 if it is not listed.
 * Groups are left out, since a period keeps only its hottest lines.
 */
static uint32_t *places_of_lines(const struct listing *listing)
{
	const struct profile *profile = listing->report->profile;
	uint32_t *places = xcalloc(profile->lines.count + 1UL, sizeof(*places));
	size_t top = listing->report->options->top ?: SIZE_MAX;

	vec_for_each(row, &listing->summary)
		if (row->rank < top && !is_group(row->finding))
			places[row->finding->line] = row->rank + 1;
	vec_for_each(row, &listing->rows[FINDING_LINE]) {
		uint32_t place = places[(row->finding->repeats ?: row->finding)->line];

		for (size_t i = 0; i < row->member_count; i++)
			places[row->members[i].row->line] = place;
	}
	return places;
}

static json_t *period_json(const struct timeline_point *point)
{
	json_t *period = json_object();

	json_put(period, "start_ms", count_json(point->start_ns / NS_PER_MS));
	json_put(period, "duration_ms", count_json(point->duration_ms));
	json_put(period, "samples", point->line ? json_null() : count_json(point->samples));
	json_put(period, "lines", json_array());
	return period;
}

json_t *timeline_json(const struct listing *listing)
{
	const struct profile *profile = listing->report->profile;
	autofree uint32_t *places = places_of_lines(listing);
	autofree VEC(struct timeline_point) points = {};
	json_t *periods = json_array(), *period = NULL;

	table_for_each(id, &profile->timeline)
		vec_push(&points, profile->timeline.rows[id]);
	vec_sort(&points, by_period);
	vec_for_each(point, &points) {
		if (!period || point->start_ns != point[-1].start_ns) {
			period = period_json(point);
			json_array_append_new(periods, period);
		}
		if (places[point->line])
			json_array_append_new(json_object_get(period, "lines"),
					      json_pack("[oo]", count_json(places[point->line] - 1),
							count_json(point->samples)));
	}
	if (json_array_size(periods) < 2)
		json_array_clear(periods);
	return periods;
}

static const char *flame_subject(const struct report *report)
{
	if (report->options->view == VIEW_BRANCHES)
		return report->options->branch_history ? "paths" : "branches";
	return report->profile->hits.count ? "code" : "accesses";
}

json_t *flame_json(const struct report *report)
{
	struct report_options options = *report->options;
	struct report source = { report->profile, &options, report->machine, report->findings };
	cleanup(calltree_deinit) struct calltree tree;

	if (options.view == VIEW_CACHELINES && report->profile->hits.count) {
		options.view = VIEW_PROFILE;
		options.event = NULL;
	}
	if (traces_tree(&tree, &source))
		return NULL;

	json_t *nodes = json_array();

	for (uint32_t id = tree.first_root; id;) {
		const struct call_node *node = &tree.nodes.rows[id];
		bool wide = node->weight >= NARROWEST_FRAME * tree.weight;
		autofree char *name = wide ? link_function(report, &node->link) : NULL;

		if (wide)
			json_array_append_new(nodes, json_pack("[isboo]", node->depth, name,
							       node->spot.inlined,
							       count_json(node->samples),
							       decimal_json(node->weight)));
		id = calltree_next(&tree, id, wide);
	}
	return json_pack("{sssososo}", "of", flame_subject(report), "samples",
			 count_json(tree.samples), "weight", decimal_json(tree.weight), "nodes",
			 nodes);
}
