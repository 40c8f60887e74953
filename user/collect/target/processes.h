/* Keeps the machine, which gives addresses their names, in step with the target's processes. */
#pragma once

#include "collect/target/cgroups.h"
#include "collect/target/members.h"

struct tracked_process;
struct sampler;

struct processes {
	struct machine *machine;
	struct sampler *bpf;
	const struct target *target;
	struct sideband sideband;
	struct members members;
	struct cgroups cgroups;
	struct tracked_process *by_pid;
	pid_list exits; /* heard of since processes_regain() last looked */
	uint64_t time;	/* of the last change */
	uint64_t last_full_check;
	/* Rows would mix old and new code at one address. The caller clears it. */
	bool code_replaced;
	bool records_lost;
	bool some_cpus_unwatched; /* they are isolated. The caller sets it */
	uint32_t unreadable;	  /* a process that was sampled. The caller clears it */
};

/* Starts listening. Reports its own failure; deinit it either way. */
int processes_init(struct processes *processes, const struct target *target,
		   const struct cpulist *online, struct machine *machine, struct sampler *bpf);
void processes_deinit(struct processes *processes);

/* Reads from /proc those that the target has now. */
void processes_scan(struct processes *processes);

/* Reads from /proc one whose changes we have missed. */
void processes_rescan(struct processes *processes, uint32_t pid);

/* Stops listening. processes_attach() starts again, makes up for the gap, and opens the events. */
void processes_detach(struct processes *processes);
int processes_attach(struct processes *processes, struct events *events,
		     const struct cpulist *online);

/*
 * The kernel takes a thread's events away when it runs a set-user-ID or set-group-ID program, and
 * reports that as an exit. If a process has outlived its exit, this opens the events again.
 */
void processes_regain(struct processes *processes, struct events *events,
		      const struct cpulist *online);

void processes_follow_cpus(struct processes *processes, const struct cpu_change *change);

/* Applies the changes that have arrived. */
void processes_update(struct processes *processes);

/* For each drain: forgets those that are gone, and makes up for changes that we did not hear of. */
void processes_review(struct processes *processes);

/* Call it before looking up a sampled address, which may be the first sign of a process or library.
 */
void processes_meet(struct processes *processes, uint32_t pid, uint64_t time, uint64_t ip);
