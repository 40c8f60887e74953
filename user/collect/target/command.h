/* The `-- COMMAND` child. It is forked first and held, so that its events exist before it runs. */
#pragma once

#include "collect/host/process_tree.h"

struct child {
	pid_t pid; /* 0 once it has been waited for */
	int gate;
	int status;
	uint64_t reaped_ns; /* the CPU time of its processes that we have waited for */
	const char *name;
	bool adopting; /* its orphans become our children, and nobody else's do */
	pid_t witness; /* see start_witness() */
	int lifeline;  /* the witness exits when this is closed */
};

/* Call it first of all: a command gets the signal mask and dispositions that we have now. */
void child_save_signals(void);

/* `user` may be NULL. Reports its own failure. */
int child_init(struct child *child, char *const *command, const char *user);

/* Lets it run. Reports why it could not be executed. */
int child_release(struct child *child);

/* Call it often: the orphans that we adopt stay zombies until then. True if the command has ended.
 */
bool child_reap(struct child *child);

/* As collector_end_command(). `known` are processes that descend from it, if any are known. */
int child_end(struct child *child, int signal, const pid_list *known);

/* One that was never released exits; one that runs is left to run. */
void child_deinit(struct child *child);
