/* crowd THREADS SECONDS: more busy threads than CPUs, each of which also enters the kernel. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t start;

static void *work(void *unused)
{
	static long counter;

	pthread_barrier_wait(&start);
	for (;;) {
		for (int i = 0; i < 100; i++)
			__atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
		getppid();
	}
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long count = strtol(argv[1], NULL, 10);
	pthread_t thread;

	pthread_barrier_init(&start, NULL, count + 1);
	for (long i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, work, NULL))
			return 1;
	fputs("ready\n", stderr);
	alarm(strtol(argv[2], NULL, 10));
	pthread_barrier_wait(&start);
	pause();
	return 0;
}
