#include "agent/series.h"

#include <inttypes.h>

#include "agent/labels.h"

/* Targets choose the labels, so the hash must be seeded. */
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_bytes(key, size))
#include <uthash.h>

struct series {
	uint64_t samples;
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

void series_add(struct series_set *set, const char *labels, uint64_t samples, uint64_t now)
{
	size_t length = strlen(labels);
	struct series *series;

	HASH_FIND(hh, set->all, labels, length, series);
	if (!series && series_count(set) >= set->limit) {
		set->overflow += samples;
		return;
	}
	if (!series) {
		series = xcalloc(1, sizeof(*series) + length + 1);
		memcpy(series->labels, labels, length + 1);
		HASH_ADD_KEYPTR(hh, set->all, series->labels, length, series);
	}
	series->samples += samples;
	series->grown_at = now;
}

void series_print(FILE *out, const char *metric, const struct series_set *set)
{
	for (const struct series *series = set->all; series; series = series->hh.next)
		fprintf(out, "%s{%s} %" PRIu64 "\n", metric, series->labels, series->samples);
	fprintf(out, "%s{" OVERFLOW_LABELS "} %" PRIu64 "\n", metric, set->overflow);
}
