/*
 * Targets for the collector's tests: contend MODE SECONDS. Each prints "ready" once it has started,
 * and its CPU time in seconds when it ends.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLEEPERS 2000
#define JIT_SITES 60000

struct pair {
	long slot[2];
} __attribute__((aligned(128)));

static struct pair early, late;
static struct {
	double start, seconds;
	int cpu[2], event;
	long *slot[2];
	void (*step)(int id);
} plan __attribute__((aligned(128)));

static double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static double progress(void)
{
	return (seconds_of(CLOCK_MONOTONIC) - plan.start) / plan.seconds;
}

static void __attribute__((noinline)) hammer(long *counter)
{
	for (int i = 0; i < 2000; i++)
		__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

static void step_steady(int id)
{
	hammer(plan.slot[id]);
}

static void step_moving(int id)
{
	hammer(&(progress() < 0.5 ? &early : &late)->slot[id]);
}

static void step_eventfd(int id)
{
	for (int i = 0; i < 100; i++)
		eventfd_write(plan.event, id);
}

static void *once(void *counter)
{
	hammer(counter);
	return NULL;
}

static void step_brief(int id)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, once, plan.slot[id]))
		pthread_join(thread, NULL);
}

static void *work(void *argument)
{
	int id = (intptr_t)argument;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(plan.cpu[id], &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	while (progress() < 1)
		plan.step(id);
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[2];

	for (intptr_t id = 0; id < 2; id++)
		pthread_create(&threads[id], NULL, work, (void *)id);
	for (int id = 0; id < 2; id++)
		pthread_join(threads[id], NULL);
}

static void run_processes(void)
{
	work((void *)(intptr_t)!fork());
	wait(NULL);
}

static void *sleep_on(void *unused)
{
	pause();
	return unused;
}

/* The last of many threads starts the workers, and only when it reads a line. */
static void *start_on_input(void *unused)
{
	getchar();
	plan.start = seconds_of(CLOCK_MONOTONIC);
	run_threads();
	exit(0);
	return unused;
}

static void start_crowd(void)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	for (int i = 0; i <= SLEEPERS; i++)
		if (pthread_create(&thread, &small, i < SLEEPERS ? sleep_on : start_on_input, NULL))
			exit(1);
}

/* Code with no file, and with more instructions than there is room for recipes. */
static void (*generated)(long *counter);

static void generate(void)
{
	uint8_t *code = mmap(NULL, JIT_SITES * 9 + 1, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	generated = (void *)code;
	for (uint32_t i = 0; i < JIT_SITES; i++) {
		/* lock add qword [rdi], 4096 + i is eight bytes; then a nop. */
		uint32_t amount = 4096 + i;

		code = mempcpy(code, "\xf0\x48\x81\x07", 4);
		code = mempcpy(code, &amount, sizeof(amount));
		*code++ = 0x90;
	}
	*code = 0xc3;
}

static void step_generated(int id)
{
	generated(plan.slot[id]);
}

static void map_twice(int flags)
{
	int fd = memfd_create("slots", 0);

	if (ftruncate(fd, 8192))
		exit(1);
	plan.slot[0] = (long *)mmap(NULL, 8192, PROT_READ | PROT_WRITE, flags, fd, 0) + 512;
	plan.slot[1] = (long *)mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, fd, 4096) + 1;
}

static void choose_cpus(void)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	/* The two ends of the list are the least likely to be one core. */
	for (int cpu = 0, found = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			plan.cpu[found++ > 0] = cpu;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	const char *mode = argv[1];
	void (*run)(void) = run_threads;

	choose_cpus();
	plan.seconds = strtod(argv[2], NULL);
	plan.slot[0] = &early.slot[0];
	plan.slot[1] = &early.slot[1];
	plan.event = eventfd(0, 0);
	plan.step = !strcmp(mode, "moving")	 ? step_moving
		    : !strcmp(mode, "eventfd")	 ? step_eventfd
		    : !strcmp(mode, "brief")	 ? step_brief
		    : !strcmp(mode, "generated") ? step_generated
						 : step_steady;
	if (!strcmp(mode, "shared") || !strcmp(mode, "private")) {
		map_twice(!strcmp(mode, "shared") ? MAP_SHARED : MAP_PRIVATE);
		run = run_processes;
	}
	if (plan.step == step_generated)
		generate();
	if (!strcmp(mode, "crowd"))
		start_crowd();
	fputs("ready\n", stderr);
	if (!strcmp(mode, "crowd"))
		pause();
	plan.start = seconds_of(CLOCK_MONOTONIC);
	run();
	fprintf(stderr, "cpu %f\n", seconds_of(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
