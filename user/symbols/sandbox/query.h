/*
 * Small questions about other people's files, which resident workers answer while sampling goes on.
 * An answer is plain bytes from a process that may have been subverted: whoever asks must check it.
 * Only one thread may ask.
 */
#pragma once

#include "symbols/sandbox/sandbox.h"

/* For a question's text with its NUL, and for an answer. */
#define QUERY_BYTES (32768 + 8)

struct binary;

/* A binary that questions are about. The worker keeps a copy of its own from one to the next. */
struct query_file {
	struct binary *binary;
	uint64_t serial;
	int fds[PACKET_FDS];
	struct binary *(*copy)(uint64_t serial, int fds[PACKET_FDS]); /* runs in the worker */
	void (*warn)(struct binary *binary, const char *cause);
};

/* What the worker may ask back while it works: `serve` is called whenever `fd` is readable. */
struct query_service {
	int fd;
	void (*serve)(struct query_service *service);
};

struct query {
	/* Runs in the worker, on a zeroed answer, and gives the number of bytes that it used. */
	size_t (*answer)(const struct query *query, void *answer);
	struct query_file file; /* or all zeros */
	const int *fd;		/* a file, if there is no binary; or NULL */
	uint64_t address;
	const char *text; /* or NULL */
	bool urgent;	  /* sampling waits for it */
	/* For a question about a live process, in place of text. The worker finds them at `text`.
	 */
	const void *bytes;
	size_t size;
	struct query_service *service; /* or NULL */
};

enum query_status {
	QUERY_ANSWERED,
	QUERY_FAILED,
	QUERY_LATE, /* an urgent one, while the worker is busy; it may be asked again */
};

/* What the answer does not fill is zeroed: all of it, if there is none. */
enum query_status query_run(const struct query *query, void *answer, size_t size);

/* Ends the idle workers, or all, and so frees their files. A query starts one again. */
void query_stop_workers(bool busy_too);

/* The CPU time of those that run now. That of the others is in RUSAGE_CHILDREN. */
uint64_t query_workers_cpu_ns(void);
