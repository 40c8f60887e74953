/* Small programs whose sharing is known, and the child process that runs them. */
#pragma once

#include "analyze/findings/finding.h"

#define WORKLOAD_COUNT 5
/* In place of a verdict. */
#define NO_FINDING VERDICT_COUNT

struct workload {
	const char *name;
	enum verdict expected;
	unsigned int threads;
	void (*work)(uint64_t *word); /* one batch, of some microseconds */
	size_t distance;	      /* in words, between what the two threads are given */
};

extern const struct workload workloads[WORKLOAD_COUNT];

/* All that they work on. It has the same address in the child. */
extern uint64_t workload_data[];
bool is_workload_data(uint64_t address);

struct runner {
	pid_t pid;
	int socket;	/* can be read when the workload is over */
	bool two_cores; /* it may use at least two */
};

/* Forks the child, which idles, and dies with us. Reports its own failure; deinit it either way. */
int runner_init(struct runner *runner);
void runner_deinit(struct runner *runner);

/* Starts a workload, which ends by itself within a second. Reports its own failure. */
int runner_start(const struct runner *runner, const struct workload *workload);

/* Gives the percentage of its time in which all of its threads ran. Reports its own failure. */
int runner_result(const struct runner *runner);
