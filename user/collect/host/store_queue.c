#include "collect/host/store_queue.h"

#include "base/alloc.h"

#define ROUNDS 2
#define FIRST_ROUNDS 40

/* Anything longer than three times the quickest case was interrupted. */
static void add_round(struct store_timings *timings)
{
	uint64_t first = processor_time_misses(0, false), second = processor_time_misses(0, false);
	uint64_t longest = 3 * MIN(first, second);

	for (unsigned int step = 0; step <= STORE_QUEUE_STEPS; step++) {
		uint64_t time = processor_time_misses(step * STORE_QUEUE_STEP, false);

		timings->apart[step] += MIN(time, longest);
	}

	uint64_t time = processor_time_misses(MOST_TIMED_STORES, true);
	uint32_t cycle_ps = processor_time_cycle();

	timings->same_line += MIN(time, longest);
	timings->cycle_ps = MIN(timings->cycle_ps ?: cycle_ps, cycle_ps);
}

void store_timings_add(struct store_timings *timings)
{
	for (int rounds = timings->same_line ? ROUNDS : FIRST_ROUNDS; rounds; rounds--)
		add_round(timings);
}

static uint64_t mean_of_four(const uint64_t *times)
{
	return (times[0] + times[1] + times[2] + times[3]) / 4;
}

struct store_queue store_queue_of(const struct store_timings *timings)
{
	uint64_t overlapped = mean_of_four(timings->apart);
	uint64_t in_turn = mean_of_four(timings->apart + STORE_QUEUE_STEPS - 3);
	/* Near the top, as the queue has half its size while the core's other thread is busy. */
	uint64_t limit = (overlapped + 3 * in_turn) / 4;
	unsigned int step = 4;

	if (in_turn <= overlapped + overlapped / 8)
		return (struct store_queue){};
	while (timings->apart[step] <= limit)
		step++;
	return (struct store_queue){ (step - 1) * STORE_QUEUE_STEP, timings->same_line < limit };
}
