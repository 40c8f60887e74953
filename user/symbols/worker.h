/* Running the parsers of other people's files in a child that can do no harm, and may fail. */
#pragma once

#include "symbols/machine/machine_private.h"

struct worker_job {
	struct machine *machine;
	struct profile *profile;
	VEC(struct image *) images; /* what it may read: open binaries, and JIT maps */
	uint64_t memory;	    /* 0 here and below: the default */
	unsigned int limit_ms;
	void (*run)(struct machine *machine, struct profile *profile);
};

struct worker_failure {
	const char *cause;   /* "it took too long" */
	struct image *image; /* the one that was being parsed, or NULL */
};

enum worker_status {
	WORKER_BUSY,
	WORKER_DONE,   /* the profile has been replaced with what the child made of it */
	WORKER_FAILED, /* the profile is unchanged */
};

struct worker;

/*
 * An ordinary worker forks a child for each job. A resident one keeps its child, and with it what
 * was parsed, until a job fails. Its jobs must be of one live machine, and have one `run`.
 */
struct worker *worker_create(bool resident);
void worker_destroy(struct worker *worker);

/* The job, its profile and its images must last until it is over. */
void worker_begin(struct worker *worker, const struct worker_job *job);
bool worker_is_busy(const struct worker *worker);

/* Readable when a busy worker needs to be served. */
int worker_fd(const struct worker *worker);

/* Gives the child what it asks for, and takes its result. With `wait`, until the job is over. */
enum worker_status worker_serve(struct worker *worker, bool wait, struct worker_failure *failure);

/* All of one job, in a worker of its own. */
bool worker_run(const struct worker_job *job, struct worker_failure *failure);

/* The CPU time of the children that run now. That of the others is in RUSAGE_CHILDREN. */
uint64_t workers_cpu_ns(void);
