/* A live run: targets, perf events and BPF programs in, profiles out. */
#pragma once

#include "collect/target/collect_options.h"
#include "symbols/machine/machine.h"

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
 * but not yet symbolized. The next call expires the machine's past: see machine_keep_files().
 */
int collector_take(struct collector *collector, struct profile *profile);

/* Frees the descriptors that are held back for a report, until the next collector_run(). */
void collector_release_reserve(struct collector *collector);

void collector_status(const struct collector *collector, struct collector_status *status);

/*
 * Waits for the command. If it still runs, it and its descendants first get `signal`, unless that
 * was sent to them too. Returns its status as a shell would; 0 if there is none, or if we ended it.
 */
int collector_end_command(struct collector *collector, int signal);
