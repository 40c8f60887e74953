/* Which events and programs a run uses. collect/engines/ fills it in. */
#pragma once

#include "collect/host/memory_nodes.h"
#include "collect/target/events.h"
#include "maps.h"

struct drain;

struct plan {
	const char *engine;
	char reason[160];
	unsigned int contents; /* a mask of enum profile_content */
	event_specs events;
	unsigned int memory_event; /* the place of the first that PEBS or IBS has */
	uint64_t period_ns;	   /* of the event that finds cachelines */
	uint64_t branch_filter;
	unsigned int rate;  /* samples a second on a busy CPU, of all events */
	bool whole_cpus;    /* some event is whole_cpu_only */
	bool fixed_periods; /* see keep_ticks_stopped() */
	bool adaptive;	    /* the rate may be reduced: see collect/rate.h */
	unsigned int cpu_count;
	unsigned int map_entries;  /* for each map of rows; see plan_init() */
	struct memory_nodes nodes; /* if the source gives physical addresses */
	/* A source's own maps are drained by these, after the common ones. */
	VEC(int (*)(struct drain *drain)) drains;
	/* If set, it is called after each drain with that drain's counters. */
	void (*watch)(const struct counters *counters);
};
