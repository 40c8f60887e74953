/*
 * `sharers PATTERN MILLISECONDS`: a thread on each allowed CPU, up to eight, adds to counters.
 *
 *   false   its own counter, on a line with the others'
 *   true    one counter for all
 *   padded  its own counter, on its own line
 *   table   its own column of a table, and in turn a table of its own
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_THREADS 8
#define ROWS 64

struct row {
	long counters[MOST_THREADS];
} __attribute__((aligned(64)));

static struct row table[ROWS], own_tables[MOST_THREADS][ROWS];
static const char *pattern;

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

static void *work(void *thread)
{
	long *counters[2 * ROWS];

	for (int turn = 0; turn < 2 * ROWS; turn++)
		counters[turn] = choose((intptr_t)thread, turn);
	for (unsigned int turn = 0;; turn++)
		add_one(counters[turn % (2 * ROWS)]);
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
	usleep(1000 * atoi(argv[2]));
	return 0;
}
