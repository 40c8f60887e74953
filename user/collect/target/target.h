/*
 * What to sample, and so where events go. A cgroup is preferred: it needs no descriptor for each
 * thread, and its timers run on across threads too brief to fill a period. For `pids` it is
 * used if it holds nobody else whom the events would disturb; see members.h for later changes.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/cpulist.h"
#include "collect/host/cgroup.h"
#include "collect/target/collect_options.h"
#include "collect/target/command.h"
#include "profile/profile.h"

enum scope {
	SCOPE_CPUS,   /* one event on each CPU */
	SCOPE_CGROUP, /* one on each CPU, bound to `cgroup_fd` */
	SCOPE_TASKS,  /* one on each thread of `pids`, inherited by what they start */
};

struct target {
	enum scope scope;
	struct cpulist cpus; /* that it may use, online or not */
	bool some_cpus;	     /* -C was given */
	char *cgroup;	     /* a folder */
	int cgroup_fd;
	pid_list pids;
	bool is_command; /* `pids` holds the child */
	bool with_children;
	pid_t survivor;	 /* a process that the command left running when the run ended; or 0 */
	uint64_t start;	 /* by now_ns() */
	VEC(int) pidfds; /* the run ends when all of these processes have exited */
	struct child child;
	struct own_cgroup own_cgroup;
};

/* Reports its own failure; deinit it either way. A command is forked, and waits to be released. */
int target_init(struct target *target, const struct target_options *options);
void target_deinit(struct target *target);

/* Appends its processes, which are its own `pids` if it has any. */
void target_processes(const struct target *target, pid_list *pids);

/* Whether its events may fire for other processes than its own. */
bool target_has_strangers(const struct target *target);

/* Appends the descendants that the processes of -p have now, and that are not among its `pids`. */
void target_earlier_children(const struct target *target, pid_list *pids);

/* With --with-children, adds those to its `pids`. Call it again just before events are opened. */
void target_add_children(struct target *target);

/* With --with-children, what the command has left running keeps the target alive. */
bool target_ended(struct target *target);

/* Says that it has ended, unless that was a command's doing, which is no news. */
void target_note_end(const struct target *target);

/* perf_event_open() on a CPU of the target, or on one of its threads if `tid` is not 0. */
int perf_open(const struct target *target, struct perf_event_attr attr, pid_t tid, int cpu,
	      int leader_fd);
