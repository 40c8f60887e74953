/*
 * Measures the share of a busy CPU that is taken from it: spin SECONDS THREADS. Wall time is too
 * noisy for this, so the thread reads the cycle counter in a tight loop and sums the gaps. The
 * other threads only sleep.
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <x86intrin.h>

#include "base/clock.h"

/* Longer than a turn of the loop, and shorter than any interrupt. */
#define LEAST_GAP_CYCLES 1000
/* Longer ones are the hypervisor running something else, which would drown what we measure. */
#define LONGEST_GAP_CYCLES 2000000

static uint64_t counter;

static void *sleep_on(void *unused)
{
	pause();
	return unused;
}

static void stay_on_last_cpu(void)
{
	int last = CPU_SETSIZE - 1;
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	while (!CPU_ISSET(last, &cpus))
		last--;
	CPU_ZERO(&cpus);
	CPU_SET(last, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	uint64_t taken = 0, total = 0;
	pthread_t thread;

	if (argc != 3)
		return 2;
	for (long i = strtol(argv[2], NULL, 10); i > 1; i--)
		if (pthread_create(&thread, NULL, sleep_on, NULL))
			return 1;
	stay_on_last_cpu();
	puts("ready");
	fflush(stdout);
	for (uint64_t end = now_ns() + strtod(argv[1], NULL) * NS_PER_S, last = __rdtsc();
	     now_ns() < end;) {
		for (int i = 0; i < 1000; i++) {
			uint64_t gap = __rdtsc() - last;

			/* Samples land on these, and so take the costliest path: an address and a
			 * probe. */
			for (int access = 0; access < 8; access++)
				__atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
			last += gap;
			total += gap < LONGEST_GAP_CYCLES ? gap : 0;
			taken += gap >= LEAST_GAP_CYCLES && gap < LONGEST_GAP_CYCLES ? gap : 0;
		}
	}
	printf("%.3f\n", 100.0 * taken / total);
	return 0;
}
