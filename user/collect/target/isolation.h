/* The CPUs that the host keeps free of interrupts, and how sampling stays out of their way. */
#pragma once

#include "collect/target/target.h"

/* Those of isolcpus=, nohz_full= and isolated cpuset partitions. */
void isolated_cpus(struct cpulist *cpus);

/* Those on which a whole-CPU event must not open: neither -C nor the target's affinity names them.
 */
struct spared_cpus {
	struct cpulist cpus;
	struct cpulist named; /* by a thread of the target, at some time */
};

void spared_cpus_update(struct spared_cpus *spared, const struct cpulist *isolated,
			const struct target *target);

/* Says which were left out of a run on the whole host. */
void spared_cpus_add_caveat(const struct spared_cpus *spared, const struct target *target,
			    struct profile *profile);

/*
 * While an event in frequency mode exists anywhere, the kernel keeps the tick running on every
 * nohz_full CPU. On a host that has any, this gives the event a fixed period, and is true.
 */
bool keep_ticks_stopped(struct perf_event_attr *attr);
