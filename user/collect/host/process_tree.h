/* Who descends from whom, as /proc shows it now. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

typedef VEC(pid_t) pid_list;

struct process_stat {
	pid_t pid, parent, group;
	uint64_t start;	  /* in clock ticks since the boot */
	uint64_t ignored; /* bit N - 1 stands for signal N */
	bool exiting;	  /* its first thread has begun to exit, or is done */
	bool dead;	  /* it only waits to be reaped */
	bool helper;	  /* forked from this program, and still running it */
};

typedef VEC(struct process_stat) stat_list;

bool has_pid(const pid_list *pids, pid_t pid);

/* Append the ids of all processes, and those of the threads of one. */
void list_processes(pid_list *pids);
void list_threads(pid_t pid, pid_list *tids);

/* False if there is no such process, or it is hidden. */
bool process_stat(pid_t pid, struct process_stat *stat);

/*
 * Appends the living among `roots` and those of their descendants that started after we did,
 * parents first. With `adopted`, our own children are roots too, but for our helpers.
 */
void process_tree(const pid_list *roots, bool adopted, stat_list *tree);

/* Appends the descendants of `roots`, however old, less the roots, ourselves and our own. */
void list_descendants(const pid_list *roots, pid_list *pids);
