/* This host's CPUs. */
#pragma once

#include "base/cpulist.h"

/* One more than the highest number that a CPU can have. */
unsigned int possible_cpus(void);

/* False if the list cannot be read. It then holds CPU 0 alone. */
bool online_cpus(struct cpulist *list);

/* The lowest CPU that shares a core with this one. */
uint32_t cpu_core(uint32_t cpu);

struct watched_cpu {
	bool seen; /* online, at some time */
	uint32_t node;
	uint64_t stint; /* changes each time that it comes online */
};

struct cpu_watch {
	struct cpulist online;
	unsigned int count;
	struct watched_cpu *cpus; /* by number */
};

/* A CPU that has gone offline and come back is in both lists. */
struct cpu_change {
	struct cpulist gone, come;
};

int cpu_watch_init(struct cpu_watch *watch);
void cpu_watch_deinit(struct cpu_watch *watch);

/* False if nothing has changed since the last call, or if there is no telling. The CPUs in `spared`
 * count as offline. */
bool cpu_watch_update(struct cpu_watch *watch, const struct cpulist *spared,
		      struct cpu_change *change);
