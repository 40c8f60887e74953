/* The timeline of the HTML page: the samples of each listed finding in each period. */
#include <math.h>

#include "base/clock.h"
#include "profile/timeline.h"
#include "report/formats/page_data.h"

/* The samples of one finding in one period. */
struct bar_part {
	uint64_t start_ns;
	uint32_t duration_ms;
	uint32_t place; /* one more than the finding's rank; 0 only marks the period */
	/* End of key. */
	double samples;
};

typedef TABLE(struct bar_part) bar_parts;

static void add_part(bar_parts *parts, const struct timeline_point *point, uint32_t place,
		     double samples)
{
	table_get(parts, point->start_ns, point->duration_ms, .place = place)->samples += samples;
}

static void place_lines(uint32_t *places, const struct finding *finding, uint32_t place)
{
	vec_for_each(placed, &finding->accesses)
		places[placed->row->line] = place;
}

/* For each line of the profile, the place of the listed finding that has it; else 0. */
static uint32_t *places_of_lines(const struct listing *listing)
{
	uint32_t *places = xcalloc(listing->report->profile->lines.count + 1UL, sizeof(*places));

	/* With --show-all a line is listed beside its group, and then stands for itself. */
	for (int kind = FINDING_KIND_COUNT; kind--;)
		for (size_t rank = 0; rank < listed_count(listing); rank++)
			if (listing->summary.items[rank].finding->kind == (enum finding_kind)kind)
				place_lines(places, listing->summary.items[rank].finding, rank + 1);
	vec_for_each(finding, &listing->report->findings->all)
		if (finding->repeats)
			place_lines(places, finding, places[finding->repeats->line]);
	return places;
}

/* The points, without their times, that count a group's samples on lines too cool for their own. */
static void list_codes(point_table *codes, const struct profile *profile,
		       const struct report_entry *group)
{
	bool beyond_rows = group->finding->seen[SEEN_SAMPLES] > group->seen[SEEN_SAMPLES];

	vec_for_each(placed, &group->finding->accesses) {
		struct timeline_point point = point_of_code(profile, placed->row);

		table_intern(&codes->table, &point);
		if (beyond_rows)
			table_id(codes, .code = point.code);
	}
}

static bool is_among(const point_table *codes, const struct timeline_point *point)
{
	struct timeline_point key = { .code = point->code, .caller = point->caller };

	return point->code && table_find(&codes->table, &key);
}

/* Spreads the samples that a group's lines do not account for as its instructions' are spread. */
static void add_rest_of_group(bar_parts *parts, const struct profile *profile,
			      const struct report_entry *group, double in_lines)
{
	double rest = group->finding->due.seen[SEEN_SAMPLES] - in_lines, in_codes = 0;
	point_table codes;

	points_init(&codes);
	list_codes(&codes, profile, group);
	table_for_each(id, &profile->timeline)
		if (is_among(&codes, &profile->timeline.rows[id]))
			in_codes += profile->timeline.rows[id].samples;
	for (uint32_t id = 1; rest > 0 && id <= profile->timeline.count; id++) {
		const struct timeline_point *point = &profile->timeline.rows[id];

		if (is_among(&codes, point))
			add_part(parts, point, group->rank + 1,
				 point->samples * fmin(rest / in_codes, 1));
	}
	table_deinit(&codes.table);
}

static void add_parts(bar_parts *parts, const struct listing *listing)
{
	const struct profile *profile = listing->report->profile;
	autofree uint32_t *places = places_of_lines(listing);
	autofree double *in_lines = xcalloc(listed_count(listing) + 1, sizeof(*in_lines));

	table_for_each(id, &profile->timeline) {
		const struct timeline_point *point = &profile->timeline.rows[id];
		uint32_t place = point->line ? places[point->line] : 0;

		add_part(parts, point, place, point->samples);
		in_lines[place] += point->samples;
	}
	for (size_t rank = 0; rank < listed_count(listing); rank++)
		if (is_group(listing->summary.items[rank].finding))
			add_rest_of_group(parts, profile, &listing->summary.items[rank],
					  in_lines[rank + 1]);
}

static int by_period(const void *left, const void *right)
{
	const struct bar_part *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->place, b->place);
}

json_t *timeline_json(const struct listing *listing)
{
	json_t *periods = json_array(), *findings = NULL;
	bar_parts parts;

	table_init(&parts.table, sizeof(struct bar_part), offsetof(struct bar_part, samples));
	add_parts(&parts, listing);
	qsort(parts.rows + 1, parts.count, sizeof(struct bar_part), by_period);
	table_for_each(id, &parts) {
		const struct bar_part *part = &parts.rows[id];

		if (!findings || part->start_ns != part[-1].start_ns) {
			findings = json_array();
			json_array_append_new(
				periods,
				json_pack("{so so so}", "start_ms",
					  count_json(part->start_ns / NS_PER_MS), "duration_ms",
					  count_json(part->duration_ms), "findings", findings));
		}
		if (part->place && part->samples >= 0.5)
			json_array_append_new(findings,
					      json_pack("[oo]", count_json(part->place - 1),
							decimal_json(part->samples)));
	}
	table_deinit(&parts.table);
	if (json_array_size(periods) < 2)
		json_array_clear(periods);
	return periods;
}
