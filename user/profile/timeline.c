#include "profile/timeline.h"

#include "base/clock.h"

/* For each period, which bounds a long run's timeline. */
#define MOST_LINES 64

static int compare_hottest(const void *a, const void *b)
{
	const struct timeline_point *left = a, *right = b;

	return COMPARE(right->samples, left->samples) ?: COMPARE(left->line, right->line);
}

void profile_add_timeline(struct profile *profile)
{
	const struct profile_info *info = &profile->info;
	size_t count = profile->lines.count + 1;

	if (profile->timeline.count || !info->start_ns)
		return;

	autofree struct timeline_point *points = xcalloc(count, sizeof(*points));

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		points[access->line].line = access->line;
		points[access->line].samples += access->seen[SEEN_SAMPLES];
	}
	points[0].samples = profile_samples(profile);
	qsort(points + 1, count - 1, sizeof(*points), compare_hottest);
	for (size_t i = 0; i < count && i <= MOST_LINES && (!i || points[i].samples); i++) {
		points[i].start_ns = info->start_ns;
		points[i].duration_ms = MIN(info->duration_ns / NS_PER_MS, UINT32_MAX);
		table_intern(&profile->timeline.table, &points[i]);
	}
}
