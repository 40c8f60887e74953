/*
 * The intervals that scrapers of /pprof?seconds=N have yet to get. Alloy asks for a second less
 * than its period, so an interval may close between two scrapes, and do so every time. A client
 * that comes back soon therefore goes on where it stopped. Any thread may call these functions.
 */
#pragma once

#include <pthread.h>

#include "agent/pprof_join.h"
#include "base/clock.h"
#include "base/vec.h"

/* How soon a client must come back. */
#define BACKLOG_GRACE_NS (5 * NS_PER_S)
/* Beyond this the oldest intervals go, though never the latest. */
#define BACKLOG_BYTES (4 << 20)

struct cursor {
	char *client;
	uint64_t next;	  /* the number of the first interval that it has not had */
	uint64_t expires; /* by now_ns(); UINT64_MAX while its scrape waits */
};

struct backlog {
	pthread_mutex_t lock;
	VEC(struct pprof_file) intervals; /* oldest first */
	uint64_t first;			  /* the number of the oldest */
	size_t bytes;
	VEC(struct cursor *) cursors;
};

void backlog_init(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);

/* Copies an interval that has closed. The first must come before any scrape, and may be empty. */
void backlog_add(struct backlog *backlog, struct pprof_file interval, uint64_t now);

/* Starts a scrape. `client` tells scrapers apart; two that look alike still get all, each once. */
struct cursor *backlog_begin(struct backlog *backlog, const char *client, uint64_t now);

/*
 * Ends a scrape, and gives its intervals as one profile, whose bytes the caller frees. They are
 * NULL if some of the intervals did not fit. The cursor is the backlog's again.
 */
struct pprof_file backlog_finish(struct backlog *backlog, struct cursor *cursor, uint64_t now);

/* Ends a scrape that gets no answer. */
void backlog_abandon(struct backlog *backlog, struct cursor *cursor);
