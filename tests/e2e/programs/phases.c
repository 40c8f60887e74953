/*
 * phases QUIET SHARING [QUIET]: two threads add to counters of their own, for so many seconds in
 * each phase. In the second phase, those counters share a line.
 */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define PHASES 3

static long together[2] __attribute__((aligned(256)));
static long apart[2][64] __attribute__((aligned(256)));
static double ends[PHASES];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void *count(void *second)
{
	int id = second != NULL;

	for (int phase = 0; phase < PHASES; phase++) {
		long *counter = phase == 1 ? &together[id] : apart[id];

		while (now() < ends[phase])
			for (int i = 0; i < 1000; i++)
				__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	double end = now();
	pthread_t thread;

	for (int phase = 0; phase < PHASES; phase++)
		ends[phase] = end += phase + 1 < argc ? strtod(argv[phase + 1], NULL) : 0;
	if (pthread_create(&thread, NULL, count, ends))
		return 1;
	count(NULL);
	return pthread_join(thread, NULL);
}
