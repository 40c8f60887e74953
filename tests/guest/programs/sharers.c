/*
 * `sharers PATTERN MILLISECONDS`: a thread on each allowed CPU, up to eight, adds to counters,
 * until each has run for that long. Prints how many of them the host ran at a time, on average.
 *
 *   false   its own counter, on a line with the others'
 *   true    one counter for all
 *   padded  its own counter, on its own line
 *   table   its own column of a table, and in turn a table of its own
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stopwatch.h"

#define MOST_THREADS 8
#define ROWS 64
#define BATCH 2048

struct row {
	long counters[MOST_THREADS];
} __attribute__((aligned(64)));

static struct row table[ROWS], own_tables[MOST_THREADS][ROWS];
static const char *pattern;
static long wanted_ms;
static sem_t finished;

static long *choose(intptr_t thread, int turn)
{
	if (!strcmp(pattern, "table"))
		return &(turn % 2 ? table : own_tables[thread])[turn / 2].counters[thread];
	if (!strcmp(pattern, "padded"))
		return own_tables[thread][0].counters;
	return &table[0].counters[strcmp(pattern, "true") != 0 ? thread : 0];
}

/*
 * QEMU takes interrupts only between the blocks that it translates, and a page ends a block. So
 * with the addition's five bytes at the end of one, samples land just after it, as on a real CPU.
 */
static void add_one(long *counter) /* NOLINT(readability-non-const-parameter) */
{
	__asm__ volatile("jmp 1f; .p2align 12; .skip 4096 - 5, 0x90; 1: lock addq $1, (%0)"
			 :
			 : "D"(counter)
			 : "memory", "cc");
}

static void add_many(long *const *counters)
{
	for (unsigned int turn = 0; turn < BATCH; turn++)
		add_one(counters[turn % (2 * ROWS)]);
}

static void *work(void *thread)
{
	long *counters[2 * ROWS];

	for (int turn = 0; turn < 2 * ROWS; turn++)
		counters[turn] = choose((intptr_t)thread, turn);
	for (struct stopwatch watch = {}; stopwatch_ms(&watch) < wanted_ms;)
		add_many(counters);
	sem_post(&finished);
	for (;;)
		add_many(counters);
	return NULL;
}

int main(int argc, char **argv)
{
	cpu_set_t allowed, one;
	pthread_attr_t attributes;
	pthread_t thread;
	intptr_t count = 0;

	if (argc != 3 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return 2;
	pattern = argv[1];
	wanted_ms = atol(argv[2]);
	sem_init(&finished, 0, 0);
	pthread_attr_init(&attributes);
	for (int cpu = 0; cpu < CPU_SETSIZE && count < MOST_THREADS; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_attr_setaffinity_np(&attributes, sizeof(one), &one);
		if (pthread_create(&thread, &attributes, work, (void *)count++))
			return 1;
	}

	long start_ms = now_ms();

	for (intptr_t i = 0; i < count; i++)
		sem_wait(&finished);
	fprintf(stderr, "at a time: %.2f\n", (double)count * wanted_ms / (now_ms() - start_ms));
	return 0;
}
