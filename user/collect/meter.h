/* What a run has counted and cost so far, read from the counters without a system call. */
#pragma once

#include "collect/loader.h"

struct meter {
	uint64_t interrupt_ns; /* what a sample costs outside BPF; 0 if the cost is not measured */
	uint64_t *cpu_cost; /* of each CPU's samples that are still in the maps, when last read */
	uint64_t own_ns;    /* our CPU time when last read */
	uint64_t cost_ns;
};

void meter_init(struct meter *meter, const struct loader *loader, bool measure_cost);
void meter_deinit(struct meter *meter);

/* The cost to the worst hit CPU since the last call, with its part of our own work. */
double meter_read(struct meter *meter, const struct loader *loader, unsigned int cpu_count);

/* Call it before a generation's counters are cleared. */
void meter_retire(struct meter *meter, const struct loader *loader, unsigned int generation);

uint64_t counted_samples(const struct counters *counters);
