/*
 * Keeps a CPU busy, in a function that a test can tell from the other one.
 *
 *   spin [first|second]                  for ever
 *   spin first|second MS                 until it has run for so many milliseconds
 *   spin first|second MS WAKE RESTED     for so long after each line in the FIFO WAKE, and then
 *                                        writes a line to the FIFO RESTED
 */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stopwatch.h"

#define STEPS 50000

static volatile long counters[2];

__attribute__((noinline)) static void spin_first(void)
{
	for (int i = 0; i < STEPS; i++)
		counters[0]++;
}

__attribute__((noinline)) static void spin_second(void)
{
	for (int i = 0; i < STEPS; i++)
		counters[1]++;
}

static void run(void (*spin)(void), long ms)
{
	for (struct stopwatch watch = {}; stopwatch_ms(&watch) < ms;)
		spin();
}

int main(int argc, char **argv)
{
	void (*spin)(void) = argc > 1 && !strcmp(argv[1], "second") ? spin_second : spin_first;
	long ms = argc > 2 ? atol(argv[2]) : LONG_MAX;

	if (argc < 5) {
		run(spin, ms);
		return 0;
	}

	int wake = open(argv[3], O_RDWR), rested = open(argv[4], O_RDWR);
	char line;

	while (read(wake, &line, 1) == 1) {
		run(spin, ms);
		if (write(rested, &line, 1) != 1)
			break;
	}
	return 1;
}
