#include "profile/timeline.h"

#include "base/clock.h"

/* For each period, which bounds a long run's timeline. */
#define MOST_LINES 64

static int compare_hottest(const void *a, const void *b)
{
	const struct moment *left = a, *right = b;

	return COMPARE(right->samples, left->samples) ?: COMPARE(left->line, right->line);
}

void profile_add_moments(struct profile *profile)
{
	const struct profile_info *info = &profile->info;
	size_t count = profile->lines.count + 1;

	if (profile->moments.count || !info->start_ns)
		return;

	autofree struct moment *moments = xcalloc(count, sizeof(*moments));

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		moments[access->line].line = access->line;
		moments[access->line].samples += access->seen[SEEN_SAMPLES];
	}
	moments[0].samples = profile_samples(profile);
	qsort(moments + 1, count - 1, sizeof(*moments), compare_hottest);
	for (size_t i = 0; i < count && i <= MOST_LINES && (!i || moments[i].samples); i++) {
		moments[i].start_ns = info->start_ns;
		moments[i].duration_ms = MIN(info->duration_ns / NS_PER_MS, UINT32_MAX);
		table_intern(&profile->moments.table, &moments[i]);
	}
}
