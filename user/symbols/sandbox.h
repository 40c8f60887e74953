/* The worker's side: giving up privileges, and asking the parent for what then cannot be done. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One packet on the socket. It is sent only up to the end of its text. */
struct request {
	enum request_kind {
		REQUEST_WARNING,
		REQUEST_OPEN, /* of a .dwo file; the reply is one byte, and a descriptor if it
				 opened */
	} kind;
	char text[PATH_MAX];
};

/*
 * Closes all descriptors but `keep`, which holds `socket`, limits the growth of this process's
 * memory, and gives up its user and capabilities for good. False if it could not.
 */
bool sandbox_enter(int socket, int *keep, size_t keep_count, uint64_t memory);

/* The parent's reply to REQUEST_OPEN; `fd` may be negative. */
void sandbox_reply(int socket, int fd);
