/* What a run has counted and cost so far. */
#pragma once

#include "collect/prices.h"
#include "collect/sampler/loader.h"

struct meter {
	struct prices prices; /* zeros if the cost is not measured */
	uint64_t *cpu_cost;   /* of each CPU's samples that are still in the maps, when last read */
	uint64_t samples, switches, own_ns; /* likewise; and our CPU time */
	double busy_cpus;		    /* when last sampled */
	uint64_t cost_ns;
};

/* Since the last reading, in nanoseconds on the worst hit CPU. */
struct meter_reading {
	double sampling; /* interrupts, BPF and context switches */
	double own;	 /* its part of our CPU time */
	double resting;	 /* what the context switches would have cost with sampling off */
};

/* Reports its own failure; deinit it either way. */
int meter_init(struct meter *meter, const struct loader *loader, bool measure_cost);
void meter_deinit(struct meter *meter);

/* Our own CPU time counts from here on. */
void meter_start(struct meter *meter);

struct meter_reading meter_read(struct meter *meter, const struct loader *loader,
				const struct plan *plan, const struct events *events,
				uint64_t elapsed_ns);

/* Call it before a generation's counters are cleared. */
void meter_retire(struct meter *meter, const struct loader *loader, unsigned int generation);

uint64_t counted_samples(const struct counters *counters);
