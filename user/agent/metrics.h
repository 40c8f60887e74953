/* What /metrics says. docs/agent.md lists the metrics. */
#pragma once

#include "agent/series.h"
#include "analyze/findings/findings.h"

#define METRICS_MEDIA_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Totals since the agent started. */
struct metrics {
	/* From the profiles. */
	struct series_set contended;
	struct series_set lost_cpu; /* seconds: the estimate, its low end and its high end */
	double target_cpu;	    /* seconds, in the intervals that have a cost */
	uint64_t unsampled_ns;	    /* the latest intervals, if sampling was off throughout */
	uint64_t fates[FATE_COUNT], lost;
	uint64_t intervals, duration_ns, sampled_ns;
	uint64_t last_report_ns;	  /* since the Unix epoch */
	uint64_t findings[VERDICT_COUNT]; /* of the latest interval */
	char engine[16];

	/* The caller keeps these up to date. */
	uint64_t interval_ns;
	uint64_t cost_ns;
	double budget; /* a share of each CPU */
	unsigned int cpu_count;
	uint64_t map_bytes;
	uint64_t symbol_fallbacks;
	uint64_t history_failures, history_bytes;
};

void metrics_init(struct metrics *metrics, unsigned int max_series, uint64_t interval_ns);
void metrics_deinit(struct metrics *metrics);

/* Counts one interval's symbolized profile. `now` is by now_ns(). */
void metrics_add(struct metrics *metrics, const struct findings *findings, uint64_t now);

/* In Prometheus's text format. */
void metrics_print(FILE *out, const struct metrics *metrics);
