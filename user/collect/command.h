/* The `-- COMMAND` child. It is forked first and held, so that its events exist before it runs. */
#pragma once

#include <sys/types.h>

struct child {
	pid_t pid; /* 0 once it has been waited for */
	int gate;
	int status;
	const char *name;
};

/* `user` may be NULL. Reports its own failure. */
int child_init(struct child *child, char *const *command, const char *user);

/* Lets it run. Reports why it could not be executed. */
int child_release(struct child *child);

/* As collector_end_command(). */
int child_end(struct child *child, int signal);

/* One that was never released exits; one that runs is left to run. */
void child_deinit(struct child *child);
