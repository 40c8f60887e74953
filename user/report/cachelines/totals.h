/* The counters of memory sampling by name, and the totals of a run. */
#pragma once

#include <jansson.h>

#include "analyze/findings/metric.h"
#include "report/report.h"

/* As perf c2c adds them up. */
#define MEM_LLC_HITS (MEM_BIT(MEM_LOAD_LLC) | MEM_BIT(MEM_HITM_LOCAL))
#define MEM_LLC_MISSES                                                                  \
	(MEM_BIT(MEM_DRAM_LOCAL) | MEM_BIT(MEM_DRAM_REMOTE) | MEM_BIT(MEM_REMOTE_HIT) | \
	 MEM_BIT(MEM_HITM_REMOTE))

/* {"records", "loads", "hitm_local"...}: every counter. */
json_t *counters_json(const uint64_t counters[MEM_COUNTER_COUNT]);

/* "HITMs", "remote HITMs", "peer hits", "transfers"; "samples" for a mask of 0. */
const char *metric_noun(uint32_t metric);

/* --stats: where the samples went and, from memory sampling, perf c2c's two tables of totals. */
void print_totals(FILE *out, const struct report *report);
