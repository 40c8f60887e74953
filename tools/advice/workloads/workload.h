/* `PROGRAM SECONDS` calls setup(), then step(0) and step(1) over and over on a CPU each. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define LINE_START __attribute__((aligned(64)))
#define BUMP(counter) __atomic_fetch_add(&(counter), 1, __ATOMIC_RELAXED)

static void step(int id);

#ifdef HAS_SETUP
static void setup(void);
#endif

static void *work(void *argument)
{
	int id = (intptr_t)argument, seen = 0;
	cpu_set_t allowed, chosen;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&chosen);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && seen++ == id)
			CPU_SET(cpu, &chosen);
	sched_setaffinity(0, sizeof(chosen), &chosen);
	for (;;)
		step(id);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

#ifdef HAS_SETUP
	setup();
#endif
	pthread_create(&thread, NULL, work, (void *)0);
	pthread_create(&thread, NULL, work, (void *)1);
	usleep(argc > 1 ? atof(argv[1]) * 1e6 : 1e6);
	_exit(0);
}
