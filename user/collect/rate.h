/*
 * Reduces the rate of a run that has settled. Evidence needs samples that are close in time, and a
 * new period would not reach inherited events. So the timer keeps its period, and rests between
 * bursts. Each burst has a generation of the maps to itself, and stands for the rest before it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collect/sampler/settling.h"

/* The samples left out for each that is taken, while the rate is reduced. */
#define RATE_SKIPPED 7

struct rate {
	struct settling settling;
	unsigned int skipped; /* RATE_SKIPPED, or 0 at the full rate */
	uint64_t rest_end;    /* by now_ns() */
	int64_t owed_ns;      /* the sampling that the rests so far call for, less what there was */
	struct stretch stretch; /* the caller adds to it */
	unsigned int seed;
};

void rate_init(struct rate *rate, unsigned int seed);
void rate_deinit(struct rate *rate);

/* Books time in which sampling was on. */
void rate_sampled(struct rate *rate, uint64_t elapsed_ns);

static inline bool rate_rests(const struct rate *rate, uint64_t now)
{
	return rate->skipped && now < rate->rest_end;
}

/* Then sampling is to be switched off, the maps drained and the rate reviewed. */
static inline bool rate_burst_is_over(const struct rate *rate, uint64_t now)
{
	return rate->skipped && now >= rate->rest_end && rate->owed_ns <= 0;
}

/* At the reduced rate: the time until the rest or the burst ends. */
uint64_t rate_time_left(const struct rate *rate, uint64_t now);

/* After a drain: begins a rest, or the full rate. A rest counts from `since`. */
void rate_review(struct rate *rate, uint64_t since, size_t event_count);
