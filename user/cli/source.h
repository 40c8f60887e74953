/* Symbolized profiles, one for each period of a live run, or one for all of the input files. */
#pragma once

#include "cli/options/options.h"

struct source;

enum source_event {
	SOURCE_FAILED = -1,
	SOURCE_ENDED,	/* there are no more profiles */
	SOURCE_PROFILE, /* here is the next one */
	SOURCE_WOKEN,	/* a watched descriptor can be read */
};

/*
 * Starts the run that the options describe, which must outlive it. From here on SIGINT, SIGTERM
 * and SIGHUP end a live run after one last profile; start any threads later, so that they inherit
 * the signal mask. Reports its own failure, and returns NULL.
 */
struct source *source_open(const struct options *options);

/* Makes source_next() of a live run return whenever `fd` can be read. */
int source_watch(struct source *source, int fd);

/*
 * Samples until a period has ended and has its names, and replaces `profile`, which is initialized,
 * with it. Later periods are cut on time meanwhile, and wait their turn.
 * Sampling goes on between calls, so come back soon.
 */
enum source_event source_next(struct source *source, struct profile *profile);

/*
 * Calls `work` on another thread, and samples until it returns. It must not use the machine. Not
 * for a source that watches descriptors.
 */
void source_sample_during(struct source *source, void (*work)(void *context), void *context);

/* Runs to the end, and merges all periods into the empty `profile`, each with its timeline. */
int source_merge(struct source *source, struct profile *profile);

/* Finds the binaries of the latest profile. */
struct machine *source_machine(const struct source *source);

struct source_status {
	struct collector_status collector; /* zeros for files */
	uint64_t symbol_fallbacks;	   /* the sum of what symbolize() returned */
	int signal;			   /* that ended the run, or 0 */
};

void source_status(const struct source *source, struct source_status *status);

/* Ends the run and its command. Returns the command's exit status if it failed, else `status`. */
int source_close(struct source *source, int status);
