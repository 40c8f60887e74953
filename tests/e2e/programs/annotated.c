/*
 * A function whose time and page faults fall on different instructions, and two threads that share
 * a line falsely. Usage: annotated work|share SECONDS
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define PAGES 64UL

struct tallies {
	_Alignas(64) long left;
	long right;
} tallies;

static volatile unsigned long sink;

static inline __attribute__((always_inline)) unsigned long stir(unsigned long value)
{
	return value * 2654435761UL % (sink | 7); /* the slow line */
}

__attribute__((noinline)) void churn(volatile char *pages);
__attribute__((noinline)) void *count_up(void *counter);

void churn(volatile char *pages)
{
	for (unsigned long page = 0; page < PAGES; page++) {
		pages[page * PAGE] = 1; /* the first fault */
		if (page % 4 == 0)
			pages[(PAGES + page) * PAGE] = 2; /* the second fault */
		for (unsigned long i = 0; i < 2000; i++)
			sink = stir(i);
	}
}

void *count_up(void *counter)
{
	long *mine = counter;

	for (;;)
		__atomic_fetch_add(mine, 1, __ATOMIC_RELAXED);
}

static void *work(void *unused)
{
	for (;;) {
		char *pages = mmap(NULL, 2 * PAGES * PAGE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (pages == MAP_FAILED)
			return unused;
		churn(pages);
		munmap(pages, 2 * PAGES * PAGE);
	}
}

/* On a busy host the scheduler may put both on one CPU, where they would share nothing. */
static void start_counters(void)
{
	long *counters[] = { &tallies.left, &tallies.right };
	cpu_set_t allowed, own;
	pthread_t thread;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0, started = 0; cpu < CPU_SETSIZE && started < 2; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&own);
		CPU_SET(cpu, &own);
		pthread_create(&thread, NULL, count_up, counters[started++]);
		pthread_setaffinity_np(thread, sizeof(own), &own);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	if (!strcmp(argv[1], "work"))
		pthread_create(&thread, NULL, work, NULL);
	else
		start_counters();
	usleep((useconds_t)(strtod(argv[2], NULL) * 1e6));
	return 0;
}
