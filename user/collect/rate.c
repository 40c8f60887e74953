#include "collect/rate.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Rests vary in length, so as not to fall into step with the program. */
#define SHORTEST_REST_MS 300
#define LONGEST_REST_MS 700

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

void rate_sampled(struct rate *rate, uint64_t elapsed_ns)
{
	rate->stretch.sampled_ns += elapsed_ns;
	rate->owed_ns -= rate->skipped ? elapsed_ns : 0;
}

uint64_t rate_time_left(const struct rate *rate, uint64_t now)
{
	return now < rate->rest_end ? rate->rest_end - now : (uint64_t)MAX(rate->owed_ns, 0);
}

void rate_review(struct rate *rate, uint64_t since, size_t event_count)
{
	struct stretch stretch = take_or(rate->stretch, (struct stretch){});
	double spared =
		(double)stretch.samples * SHORTEST_REST_MS * NS_PER_MS / MAX(stretch.sampled_ns, 1);
	bool reduce = settling_review(&rate->settling, stretch) &&
		      spared > REST_COST + EVENT_COST * event_count;
	uint64_t rest = NS_PER_MS * (SHORTEST_REST_MS +
				     rand_r(&rate->seed) % (LONGEST_REST_MS - SHORTEST_REST_MS));
	/* A burst that we ended late has earned a longer rest. */
	uint64_t earned =
		MIN(RATE_SKIPPED * (uint64_t)MAX(-rate->owed_ns, 0), LONGEST_REST_MS * NS_PER_MS);

	rate->skipped = reduce ? RATE_SKIPPED : 0;
	rate->rest_end = since + rest + earned;
	rate->owed_ns = reduce ? rest / RATE_SKIPPED : 0;
}
