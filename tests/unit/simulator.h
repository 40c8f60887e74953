/*
 * Threads with known habits, observed as BPF would observe them. The observations go through
 * tools/replay, and the profile through the ordinary analysis.
 */
#pragma once

#include "analyze/findings/findings.h"

struct use {
	uint32_t line, offset, size;
	enum access_kind kind; /* 0: the thread does not do this */
	const char *function;  /* NULL: one that takes no lock */
	const char *field;     /* NULL: it has no name */
};

struct actor {
	uint32_t thread, threads;
	uint32_t period;
	uint64_t *seed;
};

/* One access that a thread might make. */
typedef struct use habit(struct actor actor);

/* What the sampler can see. */
enum sight {
	SIGHT_FULL,
	SIGHT_VERSION_1, /* probes that are not timed; no meetings, nearby stores or watches */
	SIGHT_UNPROBED,	 /* as for the kernel's lines */
	SIGHT_COUNT,
};

struct run {
	habit *habit;
	uint32_t cpus;	  /* each runs one thread */
	uint32_t periods; /* of a millisecond */
	double share;	  /* of each thread's samples that follow the habit */
	uint64_t seed;
	enum sight sight;

	/* The rest may be 0. */
	uint32_t sharers;   /* only so many threads have the habit */
	uint32_t copies;    /* each access goes to one of so many copies of its line, at random */
	double rate;	    /* accesses a second of each thread; 0: each stalls for a transfer */
	double nearby;	    /* of the other samples, the share that come just before a store */
	habit *rare_habit;  /* a second one... */
	double rare_rate;   /* ...that all threads together follow so many times a second */
	uint64_t unsampled; /* bytes whose accesses get no sample, though probes see them change */
	uint32_t thread_life; /* periods after which each thread gives way to a new one */
	double evictions;     /* the chance that a line is pushed out of the cache in a period */
	double clock_errors;  /* the share of timings that are far off; 0: one in a hundred */
	bool migrates;	      /* each thread moves to the next CPU in each period */
	bool silent;	      /* stores do not change the value */
	bool in_turn;	      /* the others wait for a thread that is interrupted */
};

struct outcome {
	size_t lines, groups;
	unsigned int verdicts;	    /* a bit for each that a line or group has */
	uint64_t stride;	    /* of the busiest group */
	uint64_t samples, handoffs; /* on any line */
	bool faint;
};

struct outcome simulate(struct run run);
