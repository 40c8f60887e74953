/*
 * Measures for how long a thread has really run. Every clock of the guest, CPU time included, goes
 * on while the host runs something else, and the thread gets no samples in that time.
 */
#pragma once

#include <time.h>

struct stopwatch {
	long last_ms, ran_ms;
};

static inline long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Counts the milliseconds in which it was called, so call it several times in each. */
static inline long stopwatch_ms(struct stopwatch *watch)
{
	long ms = now_ms();

	watch->ran_ms += ms != watch->last_ms;
	watch->last_ms = ms;
	return watch->ran_ms;
}
