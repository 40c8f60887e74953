#pragma once

#include <errno.h>
#include <signal.h>
#include <stdbool.h>

/* It may be a zombie, another user's, or hidden by /proc. No signal is sent. */
static inline bool pid_exists(pid_t pid)
{
	return pid > 0 && (!kill(pid, 0) || errno != ESRCH);
}
