/* A live run: targets, perf events and BPF programs in, profiles out. */
#pragma once

#include <sys/types.h>

#include "symbols/machine/machine.h"

enum engine {
	ENGINE_AUTO,
	ENGINE_TIMER,
	ENGINE_PEBS,
	ENGINE_IBS,
};

/* With none of `pids`, `cgroup`, `cpus` and `command`, the target is the whole host. */
struct target_options {
	const pid_t *pids;
	size_t pid_count;
	const char *cgroup;
	const char *cpus;     /* "0,2-5" */
	bool all;	      /* -a was given */
	char *const *command; /* beside another target, it only sets the duration */
	const char *user;     /* who runs the command */
};

struct collect_options {
	struct target_options target;
	enum engine engine;
	unsigned int contents;	   /* a mask of enum profile_content */
	unsigned int frequency;	   /* 0: the engine's default */
	unsigned int load_latency; /* -l; 0: the default */
	bool exclude_user, exclude_kernel;
	const char *events;	  /* -e as typed, for CONTENT_HITS; NULL: cpu-clock */
	uint64_t branch_filter;	  /* PERF_SAMPLE_BRANCH_*; 0: any */
	unsigned int max_stack;	  /* 0: the most that we can */
	unsigned int map_entries; /* rows in each map; 0: sized for the CPUs */
	double max_overhead;	  /* in percent of each CPU; 0: no limit */
};

/* Running totals since the start. */
struct collector_status {
	uint64_t samples, dropped;
	uint64_t map_bytes;
	uint64_t cost_ns; /* CPU time that sampling took, interrupts included; 0 if not measured */
	unsigned int cpu_count;
};

enum collector_event {
	COLLECTOR_FAILED = -1,
	COLLECTOR_DEADLINE,
	COLLECTOR_WOKEN,
	COLLECTOR_TARGET_ENDED,
};

struct collector;

/* Starts sampling, and then the command. Reports its own failure, and returns NULL. */
struct collector *collector_create(const struct collect_options *options, struct machine *machine);

/* Detaches everything. A command that still runs is left running. */
void collector_destroy(struct collector *collector);

/*
 * Serves the run until now_ns() reaches `deadline`, `wake_fd` (or -1) can be read, or the target
 * ends. Samples wait in fixed-size maps while it is not called, so call it again within a second.
 */
enum collector_event collector_run(struct collector *collector, uint64_t deadline, int wake_fd);

/* Ends sampling. What was collected can still be taken. */
void collector_stop(struct collector *collector);

/*
 * Replaces `profile`, which is initialized, with all that was sampled since the last call, pruned
 * but not yet symbolized. Symbolize it before the next call, which expires the machine's past.
 */
int collector_take(struct collector *collector, struct profile *profile);

void collector_status(const struct collector *collector, struct collector_status *status);

/*
 * Waits for the command. If it still runs, it and its descendants first get `signal`, unless that
 * was sent to them too. Returns its status as a shell would; 0 if there is none, or if we ended it.
 */
int collector_end_command(struct collector *collector, int signal);
