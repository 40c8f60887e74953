/*
 * A worker that outlives its job, so that a large file is parsed once in a run. Its copy of the
 * machine is as old as its fork, so each job comes with an order that says what naming needs.
 */
#pragma once

#include "base/clock.h"
#include "symbols/machine/machine_private.h"

/* For how long an unused file is kept. */
#define RESIDENT_IDLE_NS (300 * NS_PER_S)

/* How much a worker has of what the machine knows about the kernel. */
struct kernel_mark {
	uint64_t kallsyms_time; /* 0 if it has no list */
	uint32_t kept_functions;
};

struct kernel_mark kernel_mark_of(const struct kernel *kernel);

/* For the parent. `known` is brought up to date. False if the order could not be written. */
bool resident_write_order(struct machine *machine, const struct profile *profile,
			  struct kernel_mark *known, FILE *order);

/* For the parent: whether a worker's request is for a file of the image. `*fd` is then set. */
bool resident_open(struct image *image, const char *request, int *fd);

/*
 * For the worker: makes its machine ready for the job, and reads that job's profile into an empty
 * one. What was parsed may take `room` bytes between jobs.
 */
bool resident_begin(struct machine *machine, FILE *order, struct profile *profile, uint64_t room);

/* For the worker: drops what has long been unused, and what there is no room for. */
void resident_end(struct machine *machine);
