#include "harness.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_WORKERS 64

/* Nothing here is written while the workers run, so the harness adds no sharing of its own. */
struct control {
	int stop;
	double began, seconds;
	uint64_t steps[MAX_WORKERS];
	pthread_barrier_t start;
};

static struct ALIGNED {
	const struct workload *workload;
	struct control *control;
	cpu_set_t cpus;
} run;

void describe(const char *path, const volatile void *first, size_t size, size_t count,
	      size_t stride)
{
	printf("field %p %zu %zu %zu %s\n", (const void *)first, size, count, stride, path);
}

bool running(void)
{
	return !__atomic_load_n(&run.control->stop, __ATOMIC_RELAXED);
}

void *allocate(size_t size)
{
	void *memory = aligned_alloc(LINE, (size + LINE - 1) / LINE * LINE);

	if (!memory)
		err(1, "aligned_alloc");
	return memset(memory, 0, size);
}

void *allocate_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

uint32_t next_random(void)
{
	static __thread uint64_t state;

	state = state * 6364136223846793005u + ((uintptr_t)&state | 1);
	return state >> 32;
}

static void pin(int id)
{
	int skip = id % CPU_COUNT(&run.cpus), cpu = 0;
	cpu_set_t one;

	while (!CPU_ISSET(cpu, &run.cpus) || skip--)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(1, "sched_setaffinity");
}

static void *work(void *argument)
{
	void (*step)(int) = run.workload->step;
	int id = (intptr_t)argument;
	uint64_t steps = 0;

	/* A lone worker starts threads of its own, which would inherit its one CPU. */
	if (run.workload->workers > 1)
		pin(id);
	if (id)
		pthread_barrier_wait(&run.control->start);
	for (; running(); steps++)
		step(id);
	run.control->steps[id] = steps;
	return NULL;
}

static void start_worker(intptr_t id, pthread_t *thread)
{
	if (!run.workload->processes) {
		if (pthread_create(thread, NULL, work, (void *)id))
			errx(1, "cannot start a thread");
		return;
	}
	fflush(stdout);
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		work((void *)id);
		_exit(0);
	}
}

static void stop(int number __attribute__((unused)))
{
	__atomic_store_n(&run.control->stop, 1, __ATOMIC_RELAXED);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

double run_progress(void)
{
	return (now() - run.control->began) / run.control->seconds;
}

/* Returns the steps per second of all workers together. */
static double measure(long microseconds)
{
	struct itimerval timer = { .it_value = { microseconds / 1000000, microseconds % 1000000 } };
	int workers = run.workload->workers;
	pthread_t threads[MAX_WORKERS] = { 0 };
	pthread_barrierattr_t shared;
	uint64_t steps = 0;

	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&run.control->start, &shared, workers);
	for (int id = 1; id < workers; id++)
		start_worker(id, &threads[id]);
	run.control->began = now();
	run.control->seconds = microseconds / 1e6;
	signal(SIGALRM, stop);
	setitimer(ITIMER_REAL, &timer, NULL);
	pthread_barrier_wait(&run.control->start);
	work(0);
	for (int id = 1; id < workers; id++) {
		if (run.workload->processes)
			wait(NULL);
		else
			pthread_join(threads[id], NULL);
	}
	for (int id = 0; id < workers; id++)
		steps += run.control->steps[id];
	return steps / (now() - run.control->began);
}

int main(int argc, char **argv)
{
	long microseconds = argc == 3 ? strtod(argv[2], NULL) * 1e6 : 0;

	if (microseconds <= 0)
		errx(2, "usage: %s WORKLOAD SECONDS", argv[0]);
	for (run.workload = workloads; run.workload->name; run.workload++) {
		if (strcmp(run.workload->name, argv[1]) != 0)
			continue;
		if (sched_getaffinity(0, sizeof(run.cpus), &run.cpus))
			err(1, "sched_getaffinity");
		run.control = allocate_shared(sizeof(*run.control));
		run.workload->setup();
		printf("rate %f\n", measure(microseconds));
		return 0;
	}
	errx(2, "no workload is called %s", argv[1]);
}
