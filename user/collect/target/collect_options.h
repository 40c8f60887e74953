/* What the user asks of a live run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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
	bool with_children;   /* those that `pids` have already, and those that outlive `command` */
};

struct drain;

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
	/* For tools/replay: BPF exports its observations, and each drain calls this. */
	int (*read_exports)(struct drain *drain);
};
