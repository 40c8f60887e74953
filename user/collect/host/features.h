/* What a live run needs of the host. Each is probed: kernel versions say too little. */
#pragma once

#include <stdbool.h>

struct feature {
	const char *name;    /* "privileges" */
	const char *problem; /* what is wrong if it is absent */
	const char *remedy;
	bool (*present)(void);
	bool slow; /* it loads a program, so is tried only to explain a failure */
};

/* In the order in which to fix them: a later probe may fail for an earlier cause. Ends empty. */
extern const struct feature features[];

/* Reports the first absent feature, and is then -1. */
int features_require(bool slow_too);

/* Whether a program for perf events may use a hash map that is not preallocated: Linux 6.1. */
bool has_growing_hashes(void);

/* Whether AMD's IBS samples come with their data's address and source: Linux 6.1. */
bool kernel_decodes_ibs(void);

/* A kernel setting such as "perf_event_paranoid"; `fallback` if it cannot be read. */
long kernel_setting(const char *name, long fallback);

/* In Hz. The kernel lowers it by itself when interrupts are slow. */
unsigned int highest_sample_rate(void);
