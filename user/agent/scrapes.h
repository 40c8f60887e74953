/*
 * Requests for /pprof?seconds=N. Each waits in a thread of its own, while the HTTP library sets its
 * connection aside.
 */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

#include "agent/backlog.h"

#define MAX_SCRAPES 16
#define MAX_SCRAPE_SECONDS 3600

struct scrapes {
	struct backlog backlog;
	int closing_fd; /* can be read once the agent is stopping */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t changed;
	unsigned int suspended, unanswered;
	bool closing;
};

struct scrape;

/* Reports its own failure. Call scrapes_deinit() either way. */
int scrapes_init(struct scrapes *scrapes);
void scrapes_deinit(struct scrapes *scrapes);

/* Ends every wait now, and leaves a moment for the answers. It must precede MHD_stop_daemon(). */
void scrapes_close(struct scrapes *scrapes);

/*
 * For the request's handler, which is called again when the wait is over. Gives NULL, and does
 * nothing, if there is no room for another.
 */
struct scrape *scrape_create(struct scrapes *scrapes, struct MHD_Connection *connection,
			     const char *client, unsigned int seconds);

/* For that second call. The caller frees the bytes; see backlog_finish(). */
struct pprof_file scrape_take_result(struct scrape *scrape);

/* For when the request has ended, in whatever way. */
void scrape_destroy(struct scrape *scrape);
