/*
 * The read-only HTTP server. Its thread only hands out pages that were rendered beforehand, so no
 * request can cost the sampling thread time, and it never calls into the rest of the program.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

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

/* Serves nothing until it is started. */
struct server *server_create(void);
void server_destroy(struct server *server);

/* Takes over the listening socket, and starts the thread. Reports its own failure. */
int server_start(struct server *server, int listener);

/* Takes over `body`, which is from malloc(). Requests under way keep the page's last version. */
void server_publish(struct server *server, enum page_id page, const char *media_type, char *body,
		    size_t size);

/* /healthz is well until now_ns() passes `deadline`. */
void server_expect_report(struct server *server, uint64_t deadline);
