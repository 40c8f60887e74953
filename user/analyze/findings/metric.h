/* Which of the counters of memory sampling list and rank the lines. */
#pragma once

#include "analyze/findings/finding.h"

static inline bool has_mem_classes(const struct profile *profile)
{
	return profile->info.contents & CONTENT_MEM_CLASSES;
}

/*
 * A mask of enum mem_counter; 0 without memory sampling. Where hardware reported no HITM, peer hits
 * or other transfers stand in for DISPLAY_TOTAL, whichever are more.
 */
uint32_t ranking_metric(const struct profile *profile, enum display display);

/* Adds the samples of an access to each counter of its class. */
void counters_add(uint64_t counters[MEM_COUNTER_COUNT], const struct access *access);

uint64_t counters_sum(const uint64_t counters[MEM_COUNTER_COUNT], uint32_t mask);
