/*
 * pingpong CPUS SECONDS: two processes pass a byte back and forth through pipes, on one CPU or two.
 * Prints how many round trips each hundredth of a second had.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long hundredths(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 100 + now.tv_nsec / 10000000;
}

static void keep_to(long index)
{
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && index--)
			CPU_CLR(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	int there[2], back[2];
	char byte = 0;

	if (argc != 3 || pipe(there) || pipe(back))
		return 2;
	if (!fork()) {
		keep_to(strtol(argv[1], NULL, 10) - 1);
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	keep_to(0);
	for (long now = hundredths(), end = now + 100 * strtol(argv[2], NULL, 10); now < end;
	     now++) {
		long trips = 0;

		while (hundredths() <= now && write(there[1], &byte, 1) == 1 &&
		       read(back[0], &byte, 1) == 1)
			trips++;
		printf("%ld\n", trips);
	}
	close(there[1]);
	wait(NULL);
	return 0;
}
