/* The socket that --listen names. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#define DEFAULT_PORT "9742"

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/*
 * Takes "127.0.0.1:80", "[::1]:80" or "localhost:80". ":80" and "80" mean loopback, and port 0 any
 * free one. It looks up no name. Reports wrong usage and returns -1.
 */
int endpoint_parse(union endpoint *endpoint, const char *text);

/* "127.0.0.1:80". The caller frees it. */
char *endpoint_text(const union endpoint *endpoint);

bool endpoint_is_loopback(const union endpoint *endpoint);

/* Returns a listening socket, and fills in the port that it got. Reports its own failure. */
int listener_open(union endpoint *endpoint);
