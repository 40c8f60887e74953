/*
 * The read-only HTTP server. Its threads only hand out pages that were rendered beforehand, so no
 * request can cost the sampling thread time, and they never touch a profile.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "agent/pprof_join.h"
#include "agent/users.h"

/* One more takes the place of the oldest, so idle or slow clients cannot keep a scraper out. */
#define MAX_CONNECTIONS 32

enum page_id {
	PAGE_METRICS,
	PAGE_JSON,
	PAGE_HTML,
	PAGE_PPROF,
	PAGE_COUNT,
};

struct server;

/* Serves nothing until it is started. `allowed` must outlive it. Reports its own failure. */
struct server *server_create(struct user_list allowed);
void server_destroy(struct server *server);

/* Takes over the listening socket, and starts the thread. Reports its own failure. */
int server_start(struct server *server, int listener);

/* Takes over `body`, which is from malloc(). Requests under way keep the page's last version. */
void server_publish(struct server *server, enum page_id page, const char *media_type, char *body,
		    size_t size);

/* Copies an interval's pprof page for /pprof?seconds=N. The first must precede the start. */
void server_add_interval(struct server *server, struct pprof_file interval);

/* /healthz is well until now_ns() passes `deadline`. */
void server_expect_report(struct server *server, uint64_t deadline);
