/*
 * A receiver and a sender, each counting its own packets. They share no variable, yet slow each
 * other down, because their counters lie on one cacheline. -DFIXED builds the twin without that.
 *
 *   demo [SECONDS]
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct traffic {
	atomic_ulong received;
#ifdef FIXED
	alignas(128) atomic_ulong sent;
#else
	atomic_ulong sent;
#endif
};

static alignas(128) struct traffic traffic;
static alignas(128) atomic_bool closing;

static void *receive_packets(void *unused)
{
	while (!closing)
		traffic.received++;
	return unused;
}

static void *send_packets(void *unused)
{
	while (!closing)
		traffic.sent++;
	return unused;
}

/* Starts a thread on the first of the CPUs, and takes that one out of the set. */
static pthread_t start_on_next(cpu_set_t *cpus, void *(*work)(void *))
{
	pthread_t thread;
	cpu_set_t one;
	int cpu = 0;

	while (!CPU_ISSET(cpu, cpus))
		cpu++;
	CPU_CLR(cpu, cpus);
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (pthread_create(&thread, NULL, work, NULL) != 0) {
		fputs("demo: cannot start a thread\n", stderr);
		exit(1);
	}
	pthread_setaffinity_np(thread, sizeof(one), &one);
	return thread;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 2;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) < 2) {
		fputs("demo: it takes two CPUs to fight over a cacheline\n", stderr);
		return 1;
	}

	pthread_t receiver = start_on_next(&cpus, receive_packets);
	pthread_t sender = start_on_next(&cpus, send_packets);

	usleep(seconds * 1e6);
	closing = 1;
	pthread_join(receiver, NULL);
	pthread_join(sender, NULL);
	fprintf(stderr, "demo: %.0f million packets a second\n",
		(traffic.received + traffic.sent) / seconds / 1e6);
	return 0;
}
