/* Chooses the sources of samples. A source is one function that adds its events to a plan. */
#pragma once

#include "collect/sampler/plan.h"

struct sampler;

/* Memory samples come faster than the timer's, and private lines get rows too. */
#define HARDWARE_ROWS_FACTOR 2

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

/*
 * The pebs or ibs engine, and for `auto` the timer beside it. If `auto` finds neither fit, it adds
 * no event, but gives the reason.
 */
int plan_memory(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* Branch pairs, and paths if they are among the contents. */
int plan_branches(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* Reports the first name in the list of -e that is no event. */
int plan_check_events(const char *events);

/* The events of -e, counted by instruction. With none, cpu-clock, which plan_timer() may share. */
int plan_hits(struct plan *plan, const struct collect_options *options, struct sampler *bpf);

/* For any hardware event: keeps its handlers brief enough for the kernel. */
void plan_pace(struct plan *plan, struct sampler *bpf);
