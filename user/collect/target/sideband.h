/* The kernel's records of what the target maps, forks and executes, from one ring on each CPU. */
#pragma once

#include "collect/host/topology.h"
#include "collect/target/target.h"
#include "symbols/machine/machine.h"

enum change_kind {
	CHANGE_MMAP,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT,
};

/* Of a process; those of its other threads are left out. */
struct change {
	enum change_kind kind;
	uint64_t time;
	uint32_t pid, parent;
	struct mapping mapping;
};

struct sideband_ring {
	int cpu;
	void *pages;
	VEC(int) fds; /* the first owns the ring */
};

struct sideband {
	const struct target *target;
	int poll_fd; /* readable when a ring is filling up */
	size_t ring_size;
	VEC(struct sideband_ring) rings;
	bool partial;	   /* there were too many threads to listen to them all */
	uint64_t last_gap; /* when we last found that records may be missing */
};

/* Reports its own failure; deinit it either way. */
int sideband_init(struct sideband *sideband, const struct target *target,
		  const struct cpulist *online);
void sideband_deinit(struct sideband *sideband);

/* Stops listening, and starts again: to the threads of `pids`, if the target is one of threads. */
void sideband_detach(struct sideband *sideband);
int sideband_attach(struct sideband *sideband, const pid_list *pids, const struct cpulist *online);

/* Beside a cgroup: listens to these processes too, and stops listening to all such. */
void sideband_add_strays(struct sideband *sideband, const pid_list *pids);
void sideband_drop_strays(struct sideband *sideband);

void sideband_follow_cpus(struct sideband *sideband, const struct cpu_change *change);

/* Passes on what has arrived, in order of time. False if the kernel had to discard some. */
bool sideband_read(struct sideband *sideband,
		   void (*apply)(const struct change *change, void *context), void *context);
