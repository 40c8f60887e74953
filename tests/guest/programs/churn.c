/*
 * One thread moves between a function on each CPU, and prints an x after each round. Another never
 * stops starting threads.
 */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define STEPS 5000000
#define LIFE_US 500000
#define PAUSE_US 1000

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

static void *linger(void *unused)
{
	usleep(LIFE_US);
	return unused;
}

static void *start_threads(void *unused)
{
	for (pthread_t thread; !pthread_create(&thread, NULL, linger, NULL); usleep(PAUSE_US))
		pthread_detach(thread);
	return unused;
}

static void move_to(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(void)
{
	pthread_t starter;

	if (pthread_create(&starter, NULL, start_threads, NULL))
		return 1;
	do {
		move_to(0);
		spin_first();
		move_to(1);
		spin_second();
	} while (write(STDOUT_FILENO, "x", 1) == 1);
	return 1;
}
