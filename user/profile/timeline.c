#include "profile/timeline.h"

#include "base/clock.h"

/* Of lines, and again of instructions, in each period. This bounds a long run's timeline. */
#define MOST_POINTS 64

static int hottest_first(const void *a, const void *b, void *rows)
{
	const struct timeline_point *points = rows;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return COMPARE(points[right].samples, points[left].samples) ?: COMPARE(left, right);
}

static struct timeline_point in_period(const struct profile *profile, struct timeline_point point)
{
	point.start_ns = profile->info.start_ns;
	point.duration_ms = MIN(profile->info.duration_ns / NS_PER_MS, UINT32_MAX);
	return point;
}

static void add_point(struct profile *profile, struct timeline_point point)
{
	point = in_period(profile, point);
	table_intern(&profile->timeline.table, &point);
}

static void add_hottest(struct profile *profile, point_table *points)
{
	autofree uint32_t *order = table_ranking(&points->table, hottest_first, points->rows);

	for (uint32_t i = 0; i < MIN(points->count, MOST_POINTS); i++)
		if (points->rows[order[i]].samples)
			add_point(profile, points->rows[order[i]]);
}

static void add_lines(struct profile *profile)
{
	point_table lines;

	points_init(&lines);
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		table_get(&lines, .line = access->line)->samples += access_due_samples(access);
	}
	add_hottest(profile, &lines);
	table_deinit(&lines.table);
}

static void add_codes(struct profile *profile)
{
	autofree uint64_t *in_rows = xcalloc(profile->codes.count + 1UL, sizeof(*in_rows));
	point_table codes;

	points_init(&codes);
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];
		struct timeline_point line = { .line = access->line };
		struct timeline_point code = point_of_code(profile, access);

		line = in_period(profile, line);
		in_rows[access->code] += access_due_samples(access);
		if (!table_find(&profile->timeline.table, &line))
			table_get(&codes, .code = code.code, .caller = code.caller)->samples +=
				access_due_samples(access);
	}
	/* An instruction's totals also count its samples on lines that have no rows. */
	table_for_each(id, &profile->sites) {
		const struct site *site = &profile->sites.rows[id];
		uint64_t all = site_due_samples(site);

		table_get(&codes, .code = site->code)->samples +=
			all - MIN(all, in_rows[site->code]);
	}
	add_hottest(profile, &codes);
	table_deinit(&codes.table);
}

void profile_add_timeline(struct profile *profile)
{
	if (profile->timeline.count || !profile->info.start_ns)
		return;
	add_point(profile, (struct timeline_point){ .samples = profile_samples(profile) +
							       profile_skipped(profile) });
	add_lines(profile);
	add_codes(profile);
}
