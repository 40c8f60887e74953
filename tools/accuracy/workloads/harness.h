/*
 * The harness of the C and C++ workloads: `PROGRAM WORKLOAD SECONDS`. docs/accuracy.md gives the
 * format of the output. Each file is built twice, and -DFIXED=1 makes the twin.
 */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef FIXED
#define FIXED 0
#endif

#define LINE 64
#define ALIGNED __attribute__((aligned(LINE)))

/* The cure for false sharing: in the twin, this starts a line. */
#if FIXED
#define APART ALIGNED
#else
#define APART
#endif

/* The same for an array of scalars: the elements from one thread's to the next's. */
#define SPACING(type) (FIXED ? LINE / sizeof(type) : 1)

/* The cure for true sharing: in the twin, each thread has its own copy. */
#define SHARD(id) (FIXED ? (id) : 0)

/* Make the compiler compute a value. */
#define KEEP(value) __asm__ volatile("" : : "g"(value))

/* Describe one member of `count` objects in a row. An optional string continues the path. */
#define FIELD(owner, objects, count, member, ...)                                              \
	describe(owner "." #member __VA_ARGS__, &(objects)->member, sizeof((objects)->member), \
		 count, sizeof(*(objects)))

#define MUTEX_INSIDES "(pthread_mutex_t|__pthread_mutex_s|mutex|__mutex_base).*"

#ifdef __cplusplus
extern "C" {
#endif

struct workload {
	const char *name;
	void (*setup)(void);  /* builds and describes the data */
	void (*step)(int id); /* one operation of one worker; worker 0 is the main thread */
	int workers;
	bool processes; /* fork the workers */
};

/* Each program defines this, and ends it with an empty entry. */
extern const struct workload workloads[];

void describe(const char *path, const volatile void *first, size_t size, size_t count,
	      size_t stride);

/* A step that waits for another worker must give up once this is false. */
bool running(void);

/* How much of the run has passed, from 0 to 1. */
double run_progress(void);

/* Zeroed memory that starts a line. */
void *allocate(size_t size);
void *allocate_shared(size_t size);

/* A sequence of the calling thread's own. */
uint32_t next_random(void);

#ifdef __cplusplus
}
#endif
