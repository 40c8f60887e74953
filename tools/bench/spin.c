/*
 * Measures the share of a busy CPU that is taken from it: spin SECONDS THREADS [sharing]. Wall time
 * is too noisy for this, so the thread reads the clock in a tight loop and sums the gaps. The other
 * threads only sleep. With `sharing`, a second thread does the same on another CPU, and the two
 * fight over a line.
 */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

/* Longer than a turn of the loop, and shorter than an interrupt. */
#define LEAST_GAP_NS 1200
/*
 * A longer gap counts only if another task had the CPU. Otherwise the hypervisor ran something
 * else, which would drown what we measure.
 */
#define LONGEST_INTERRUPT_NS 100000

struct spinner {
	int place; /* of its CPU, from the last */
	uint64_t *counter;
	uint64_t end, taken, total;
};

static uint64_t counters[2] __attribute__((aligned(64)));

static void *sleep_on(void *unused)
{
	pause();
	return unused;
}

static void stay_on_cpu(int place)
{
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	while (cpu && (!CPU_ISSET(cpu, &cpus) || place--))
		cpu--;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static bool was_preempted(long *switches)
{
	struct rusage usage;
	long before = *switches;

	getrusage(RUSAGE_THREAD, &usage);
	*switches = usage.ru_nivcsw;
	return *switches > before;
}

static void *spin(void *argument)
{
	struct spinner *spinner = argument;
	uint64_t *counter = spinner->counter, taken = 0, total = 0;
	long switches = 0;

	stay_on_cpu(spinner->place);
	was_preempted(&switches);
	for (uint64_t end = spinner->end, last = now_ns(); last < end;) {
		/* Samples land on these, and so take the costliest path: an address and a probe. */
		for (int access = 0; access < 4; access++)
			__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);

		uint64_t gap = now_ns() - last;

		last += gap;
		if (gap > LONGEST_INTERRUPT_NS && !was_preempted(&switches))
			continue;
		total += gap;
		taken += gap >= LEAST_GAP_NS ? gap : 0;
	}
	spinner->taken = taken;
	spinner->total = total;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3 && argc != 4)
		return 2;
	for (long i = strtol(argv[2], NULL, 10); i > 1; i--)
		if (pthread_create(&thread, NULL, sleep_on, NULL))
			return 1;

	uint64_t end = now_ns() + strtod(argv[1], NULL) * NS_PER_S;
	struct spinner first = { .counter = counters, .end = end };
	struct spinner second = { .place = 1, .counter = counters + 1, .end = end };

	if (argc == 4 && pthread_create(&thread, NULL, spin, &second))
		return 1;
	puts("ready");
	fflush(stdout);
	spin(&first);
	if (argc == 4)
		pthread_join(thread, NULL);
	printf("%.3f\n", 100.0 * (first.taken + second.taken) / (first.total + second.total));
	return 0;
}
