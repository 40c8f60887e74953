#include "agent/series.h"

#include <string.h>

#include "base/alloc.h"
#include "base/table.h"

/* Targets choose the labels, so the hash must be seeded. */
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_bytes(key, size))
#include <uthash.h>

struct series {
	struct series_counts counts;
	uint64_t grown_at;
	UT_hash_handle hh;
	char labels[];
};

static void drop_older_than(struct series_set *set, uint64_t time)
{
	struct series *series, *next;

	HASH_ITER(hh, set->all, series, next) {
		if (series->grown_at >= time)
			continue;
		HASH_DEL(set->all, series); /* NOLINT(clang-analyzer-unix.Malloc) */
		free(series);
	}
}

void series_deinit(struct series_set *set)
{
	drop_older_than(set, UINT64_MAX);
}

void series_expire(struct series_set *set, uint64_t now)
{
	drop_older_than(set, now - MIN(now, set->idle_ns));
}

unsigned int series_count(const struct series_set *set)
{
	return HASH_COUNT(set->all) + 1;
}

static void add_counts(struct series_counts *sum, struct series_counts counts)
{
	for (int i = 0; i < MOST_COUNTERS; i++)
		sum->of[i] += counts.of[i];
}

void series_add(struct series_set *set, const char *labels, struct series_counts counts,
		uint64_t now)
{
	size_t length = strlen(labels);
	struct series *series;

	HASH_FIND(hh, set->all, labels, length, series);
	if (!series && series_count(set) >= set->limit) {
		add_counts(&set->overflow, counts);
		return;
	}
	if (!series) {
		series = xcalloc(1, sizeof(*series) + length + 1);
		memcpy(series->labels, labels, length + 1);
		HASH_ADD_KEYPTR(hh, set->all, series->labels, length, series);
	}
	add_counts(&series->counts, counts);
	series->grown_at = now;
}

void series_print(FILE *out, const char *metric, const struct series_set *set, int counter)
{
	for (const struct series *series = set->all; series; series = series->hh.next)
		fprintf(out, "%s{%s} %.15g\n", metric, series->labels, series->counts.of[counter]);
	fprintf(out, "%s{%s} %.15g\n", metric, set->overflow_labels, set->overflow.of[counter]);
}
