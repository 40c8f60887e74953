/* Which events and programs a run uses. A source of samples is one function that adds to a plan. */
#pragma once

#include "collect/host/memory_nodes.h"
#include "collect/target/events.h"
#include "maps.h"

struct drain;
struct sampler;

struct plan {
	const char *engine;
	char reason[160];
	unsigned int contents; /* a mask of enum profile_content */
	event_specs events;
	uint64_t period_ns; /* of the event that finds cachelines */
	uint64_t branch_filter;
	unsigned int rate;  /* samples a second on a busy CPU, of all events */
	bool whole_cpus;    /* some event is whole_cpu_only */
	bool fixed_periods; /* see keep_ticks_stopped() */
	unsigned int cpu_count;
	unsigned int map_entries;  /* for each map of rows; see plan_init() */
	struct memory_nodes nodes; /* if the source gives physical addresses */
	/* A source's own maps are drained by these, after the common ones. */
	VEC(int (*)(struct drain *drain)) drains;
	/* If set, it is called after each drain with that drain's counters. */
	void (*watch)(const struct counters *counters);
};

/*
 * Chooses the sources. `bpf` is open but not loaded, with every program switched off and every map
 * at one entry, so a source may change its settings. The programs of the events get loaded.
 * Reports its own failure; deinit it either way.
 */
int plan_init(struct plan *plan, const struct collect_options *options, unsigned int cpu_count,
	      struct sampler *bpf);
void plan_deinit(struct plan *plan);

/* The timer engine, for cachelines. Its event must be the plan's first. */
void plan_timer(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* The pebs or ibs engine. If `auto` finds neither fit, it adds no event, but gives the reason. */
int plan_memory(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* Branch pairs, and paths if they are among the contents. */
int plan_branches(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* Reports the first name in the list of -e that is no event. */
int plan_check_events(const char *events);

/* The events of -e, counted by instruction. With none, cpu-clock, which plan_timer() may share. */
int plan_hits(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* For any hardware event: keeps its handlers brief enough for the kernel. */
void plan_pace(struct plan *plan, struct sampler *bpf);
