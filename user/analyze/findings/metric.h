/* Which of the counters of memory sampling list and rank the lines. */
#pragma once

#include "analyze/findings/finding.h"

static inline bool has_mem_classes(const struct profile *profile)
{
	return profile->info.contents & CONTENT_MEM_CLASSES;
}

static inline bool has_hardware_alone(const struct profile *profile)
{
	return has_mem_classes(profile) && !has_both_sources(profile);
}

/*
 * A mask of enum mem_counter; 0 without memory sampling. Where hardware reported no HITM, peer hits
 * or other transfers stand in for DISPLAY_TOTAL, whichever are more.
 */
uint32_t hardware_metric(const struct profile *profile, enum display display);

/* The same, but 0 where the timer's samples rank the lines: if it ran, and -d names no counter. */
uint32_t ranking_metric(const struct profile *profile, enum display display);

/* Adds the samples of an access to each counter of its class. */
void counters_add(uint64_t counters[MEM_COUNTER_COUNT], const struct access *access);

uint64_t counters_sum(const uint64_t counters[MEM_COUNTER_COUNT], uint32_t mask);
