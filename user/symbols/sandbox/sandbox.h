/*
 * Workers: children that parse other people's files. One has no privileges, can open nothing, and
 * can do little but compute on the descriptors that it is handed.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PACKET_FDS 2

/* The parent's hold on a worker. All zeros is none. */
struct sandbox {
	pid_t pid;
	int socket; /* for packets; each side has its own end here */
};

struct sandbox_grant {
	const int *fds; /* all other descriptors are closed */
	size_t fd_count;
	uint64_t memory; /* by how much the worker may grow */
	bool requests;	 /* the parent serves them; if not, warnings are dropped and opens fail */
};

/* One packet from the worker. It is sent only up to the end of its text. */
struct request {
	enum request_kind {
		REQUEST_WARNING,
		REQUEST_OPEN,	 /* the reply is one byte, and a descriptor if the parent agrees */
		REQUEST_SCRATCH, /* likewise, for a new file in memory */
		REQUEST_DONE,	 /* the job's result has been written */
	} kind;
	char text[PATH_MAX];
};

/* Returns as fork() does. A child that cannot be confined ends at once. */
pid_t sandbox_fork(struct sandbox *sandbox, const struct sandbox_grant *grant);

/* Ends the worker, waiting a second at most, and says how it would have failed. */
const char *sandbox_end(struct sandbox *sandbox, bool overdue);

/* Whether this process is a worker. */
bool sandbox_inside(void);

/* A worker notes which binary or JIT map it is parsing, in case that is fatal, in shared memory. */
void sandbox_keep_notes_in(const void *volatile *place);
void sandbox_note_parsing(const void *subject);

/* `serve` makes memory readable as it is touched. A fault that it cannot serve ends the worker. */
void sandbox_serve_faults(bool (*serve)(const void *address));

/* Asks the parent to open a file. A negative errno if it does not, or if this is no worker. */
int sandbox_open(const char *path);

/* Tells the parent that the result of a job is ready. */
void sandbox_say_done(void);

/* The next file that a library opens has these bytes, whatever its path. NULL withdraws that. */
void sandbox_offer_file(const void *bytes, size_t size);

/* Never waits. It passes `fds` up to the first negative one. */
bool packet_send(int socket, const void *bytes, size_t size, const int fds[PACKET_FDS]);

/* For the worker. Waits for a packet; the descriptors that did not come with it are -1. */
bool packet_receive(int socket, void *bytes, size_t size, int fds[PACKET_FDS]);
