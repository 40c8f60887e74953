/* The perf events of a run, wherever its target needs them, each with its BPF program. */
#pragma once

#include "collect/host/topology.h"
#include "collect/target/target.h"

struct bpf_program;

struct event_spec {
	char name[64];
	struct perf_event_attr attr; /* used as it is, but for what opening and reading it need */
	struct bpf_program *program;
	bool has_leader; /* it opens only in the group of `leader`, which takes no samples */
	struct perf_event_attr leader;
	bool some_cpus; /* it opens only on `cpus` */
	struct cpulist cpus;
	bool whole_cpu_only; /* its PMU knows no tasks or cgroups, so BPF picks out the target */
};

typedef VEC(struct event_spec) event_specs;

struct open_event {
	int fd, leader_fd; /* leader_fd is -1 if it has none */
	int switches_fd;   /* counts the context switches that this event slows; or -1 */
	int cpu;	   /* -1: any */
	pid_t tid;	   /* 0: it is on a CPU */
	uint32_t spec;
	bool on;
	uint64_t count;			 /* when a burst last ended, on an isolated CPU */
	uint64_t enabled_ns, running_ns; /* when last read */
};

struct events {
	const event_specs *specs;
	const struct target *target;
	VEC(struct open_event) open;
	struct cpulist isolated; /* the caller keeps it up to date */
	bool count_switches;	 /* the caller sets it */
	bool enabled, detached;
	bool deserted;	/* no thread was left to attach to */
	bool overlap;	/* some thread may have an inherited event beside its own */
	uint32_t round; /* how often they were detached */
	uint64_t closed_time, closed_switches; /* what the closed events had counted */
};

/* Reports why perf_open() failed, by errno, and is -1. */
int perf_open_failed(const char *name, const struct perf_event_attr *attr);

/* Opens them, disabled; `events` starts as zeros. Reports its own failure; close them either way.
 */
int events_open(struct events *events, const event_specs *specs, const struct target *target,
		const struct cpulist *online);
void events_close(struct events *events);

/* Beside a cgroup: opens events on the threads of these processes, and closes all such events. */
int events_add_strays(struct events *events, const pid_list *pids, const struct cpulist *online);
void events_drop_strays(struct events *events);

/* Closes them all, and opens them again: on the threads of `pids`, if they follow threads. */
void events_detach(struct events *events);
int events_attach(struct events *events, const pid_list *pids, const struct cpulist *online);

void events_enable(struct events *events, bool enable);

/*
 * Between bursts, at each tick. Switching an event interrupts its CPU, so a cgroup's event on an
 * isolated CPU stays on until the target has run there.
 */
void events_rest(struct events *events);

/* Restarts the events that the kernel may have throttled and would not restart by itself. */
void events_unthrottle(struct events *events);

/* A CPU's events die when it goes offline. This opens new ones on those that have come back. */
void events_follow_cpus(struct events *events, const struct cpu_change *change);

/* The CPU time for which the target has been sampled; 0 if the events cannot tell. */
uint64_t events_cpu_time(const struct events *events);

/* The context switches so far at which the kernel had to move our events; 0 if not counted. */
uint64_t events_switches(const struct events *events);

/* Ends a period: says which events often lacked a counter, and which CPUs an event. */
void events_add_caveats(struct events *events, const struct cpulist *online,
			struct profile *profile);
