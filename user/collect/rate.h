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
	struct stretch stretch; /* the caller adds its samples and instructions */
	bool reduced;
	uint64_t elapsed_ns, undrained_ns; /* in all; and sampled since the last drain */
	uint64_t rest_end;		   /* by now_ns() */
	uint64_t rest_ns, longest_rest_ns;
	int64_t uncovered_ns; /* of the rests, which no drained samples stand for yet */
	unsigned int seed;
};

void rate_init(struct rate *rate, unsigned int seed);
void rate_deinit(struct rate *rate);

/* Books time in which sampling was on or off. */
void rate_book(struct rate *rate, uint64_t elapsed_ns, bool sampled);

/*
 * At a drain: the samples left out for each that is being drained. A burst that we were late to end
 * stands for no more than its rest, so this may be under RATE_SKIPPED.
 */
unsigned int rate_take_skipped(struct rate *rate);

/* At the reduced rate: the time until the rest or the burst ends. */
uint64_t rate_time_left(const struct rate *rate, uint64_t now);

static inline bool rate_rests(const struct rate *rate, uint64_t now)
{
	return rate->reduced && now < rate->rest_end;
}

/* Then sampling is to be switched off, the maps drained and the rate reviewed. */
static inline bool rate_burst_is_over(const struct rate *rate, uint64_t now)
{
	return rate->reduced && !rate_time_left(rate, now);
}

/* After a drain: begins a rest that counts from `since`, if `may_rest`; or else the full rate. */
void rate_review(struct rate *rate, uint64_t since, size_t event_count, bool may_rest);
