/* What count_touch() and the drain do, with a trace's entries in place of the interrupts. */
#pragma once

#include "maps.h"
#include "trace.h"

struct replay {
	struct trace *trace;
	void *slot_memory;
	struct line_slot *slots;
	__u64 *tags;
	struct cpu_facts *cpus;
	uint64_t *last_shared; /* for each CPU: the time of the last sample that got a row */
	uint64_t shared;       /* samples */
};

/* The counts go into the trace's names, so a trace serves once. Its names may grow meanwhile. */
void replay_init(struct replay *replay, struct trace *trace);
void replay_deinit(struct replay *replay);

void replay_add(struct replay *replay, const struct trace_entry *entry);

/* Whether BPF would now time its probes of a line of the names, and watch it. */
bool replay_tracks(struct replay *replay, uint32_t line, uint64_t time);

/* Fills an empty profile. */
void replay_finish(struct replay *replay, struct profile *profile);
