#include "collect/rate.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A rest could hide an episode of sharing, so it is also at most this share of the run so far. */
#define LONGEST_REST_NS (700 * NS_PER_MS)
#define LONGEST_REST_SHARE 0.2
/* A share of the longest. Rests vary, so as not to fall into step with the program. */
#define SHORTEST_REST 0.5

/* What a rest costs, in samples: our wake-ups, and switching each event off and on again. */
#define REST_COST 50
#define EVENT_COST 2

void rate_init(struct rate *rate, unsigned int seed)
{
	*rate = (struct rate){ .seed = seed };
	settling_init(&rate->settling);
}

void rate_deinit(struct rate *rate)
{
	settling_deinit(&rate->settling);
}

void rate_book(struct rate *rate, uint64_t elapsed_ns, bool sampled)
{
	rate->elapsed_ns += elapsed_ns;
	if (sampled) {
		rate->stretch.sampled_ns += elapsed_ns;
		rate->undrained_ns += elapsed_ns;
		rate->rest_ns = 0;
	} else if (rate->reduced) {
		rate->uncovered_ns += elapsed_ns;
		rate->rest_ns += elapsed_ns;
		rate->longest_rest_ns = MAX(rate->longest_rest_ns, rate->rest_ns);
	}
}

unsigned int rate_take_skipped(struct rate *rate)
{
	int64_t sampled = take_or(rate->undrained_ns, 0);
	int64_t nearest = sampled ? (rate->uncovered_ns + sampled / 2) / sampled : 0;
	int64_t skipped = MIN(MAX(nearest, 0), RATE_SKIPPED);

	rate->uncovered_ns -= skipped * sampled;
	return skipped;
}

uint64_t rate_time_left(const struct rate *rate, uint64_t now)
{
	if (now < rate->rest_end)
		return rate->rest_end - now;
	return MAX(rate->uncovered_ns / RATE_SKIPPED - (int64_t)rate->undrained_ns, 0);
}

void rate_review(struct rate *rate, uint64_t since, size_t event_count, bool may_rest)
{
	struct stretch stretch = take_or(rate->stretch, (struct stretch){});
	double longest = MIN(LONGEST_REST_NS, LONGEST_REST_SHARE * rate->elapsed_ns);
	double spared = SHORTEST_REST * longest * stretch.samples / MAX(stretch.sampled_ns, 1);
	double part = SHORTEST_REST + (1 - SHORTEST_REST) * rand_r(&rate->seed) / RAND_MAX;

	rate->reduced = settling_review(&rate->settling, stretch) && may_rest &&
			spared > REST_COST + EVENT_COST * event_count;
	rate->rest_end = since + (uint64_t)(part * longest);
	if (!rate->reduced)
		rate->uncovered_ns = 0;
}
