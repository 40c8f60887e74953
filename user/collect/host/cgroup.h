/* Control groups, in the hierarchy that perf events can be bound to. */
#pragma once

#include "base/cpulist.h"
#include "collect/host/process_tree.h"

#define OWN_CGROUP_PREFIX "bpfc2c-command-"

/* Each function that gives a folder gives NULL if there is none; the caller frees it. */

/* From a name as /proc/PID/cgroup shows it, or from the folder itself. Reports its own failure. */
char *cgroup_folder(const char *name);

/* The folder of a process's cgroup. */
char *cgroup_of(pid_t pid);

/* The host's root, and not just that of a container. */
bool cgroup_is_root(const char *folder);
bool cgroup_is_version_2(const char *folder);

/* Whether the process is known to be neither in the folder nor below it. */
bool cgroup_has_lost(const char *folder, pid_t pid);

/* Appends the processes in it and below it. */
void cgroup_processes(const char *folder, pid_list *pids);

/* Whether a program in it would learn of a limit that one in a new cgroup below it may miss. */
bool cgroup_is_limited(const char *folder);

/* Adds the CPUs of isolated cpuset partitions. */
void cgroup_isolated_cpus(struct cpulist *cpus);

/* A cgroup below our own, which a janitor process removes however we end. */
struct own_cgroup {
	char *folder;
	pid_t janitor;
	int lifeline;
};

/* Moves `pid` into a new cgroup below `parent`. False, silently, where that is not allowed. */
bool own_cgroup_init(struct own_cgroup *own, const char *parent, pid_t pid);

/* What still runs in it goes back to our cgroup. Does nothing to one that is all zeros. */
void own_cgroup_deinit(struct own_cgroup *own);
