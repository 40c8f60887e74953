/* Counters by label set, bounded in number. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#define MOST_COUNTERS 3

/* Each belongs to another metric. They share their labels, and so come and go together. */
struct series_counts {
	double of[MOST_COUNTERS];
};

struct series;

/* All zeros but for the first three members is empty. */
struct series_set {
	unsigned int limit; /* the overflow series is one of these */
	uint64_t idle_ns;   /* a series that has not grown for this long is dropped */
	const char *overflow_labels;
	struct series *all;
	struct series_counts overflow;
};

void series_deinit(struct series_set *set);

/* Adds to the series with these labels; if there is no room for it, to the overflow series. */
void series_add(struct series_set *set, const char *labels, struct series_counts counts,
		uint64_t now);

void series_expire(struct series_set *set, uint64_t now);

/* With the overflow series, which is always there. */
unsigned int series_count(const struct series_set *set);

/* One line for each series, in Prometheus's text format. `counter` is an index into `of`. */
void series_print(FILE *out, const char *metric, const struct series_set *set, int counter);
