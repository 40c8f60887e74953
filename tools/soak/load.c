/*
 * What the soak's agent watches.
 *
 *   load churn COUNT SECONDS PROGRAM   start COUNT times `PROGRAM brief`, evenly spaced
 *   load brief                         work for a millisecond on a shared mapping
 *   load share SECONDS                 two threads write neighbouring fields
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct {
	long left, right;
} planted __attribute__((aligned(128)));

static double share_until __attribute__((aligned(128)));

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void count_until(long *counter, double end)
{
	while (now() < end)
		for (int i = 0; i < 1000; i++)
			__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

static int brief(void)
{
	long *counter = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (counter == MAP_FAILED)
		return 1;
	count_until(counter, now() + 0.001);
	return 0;
}

/* Prints how many of them ran well. */
static int churn(long count, double seconds, char *program)
{
	double start = now();
	long ran = 0;

	for (long i = 0; i < count; i++) {
		double early = start + seconds * i / count - now();
		int status = 1;
		pid_t pid;

		if (early > 0)
			usleep(early * 1e6);
		if (!posix_spawn(&pid, program, NULL, NULL, (char *[]){ program, "brief", NULL },
				 environ))
			waitpid(pid, &status, 0);
		ran += !status;
	}
	printf("%ld\n", ran);
	return 0;
}

/* On the first or the last CPU that is allowed. */
static void *write_field(void *field)
{
	cpu_set_t cpus;
	int chosen = -1;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && (chosen < 0 || field == &planted.right))
			chosen = cpu;
	CPU_ZERO(&cpus);
	CPU_SET(chosen, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	count_until(field, share_until);
	return NULL;
}

static int share(double seconds)
{
	pthread_t other;

	share_until = now() + seconds;
	if (pthread_create(&other, NULL, write_field, &planted.right))
		return 1;
	write_field(&planted.left);
	return pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "brief"))
		return brief();
	if (argc == 3 && !strcmp(argv[1], "share"))
		return share(strtod(argv[2], NULL));
	if (argc == 5 && !strcmp(argv[1], "churn"))
		return churn(strtol(argv[2], NULL, 10), strtod(argv[3], NULL), argv[4]);
	return 2;
}
