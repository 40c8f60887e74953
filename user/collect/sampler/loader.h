/* The BPF object: sizing and loading it, switching generations, and emptying its maps. */
#pragma once

#include "collect/sampler/plan.h"
#include "sampler.skel.h"

/* When there are more, the oldest goes. If it is still in use, one miss brings it back. */
#define MOST_RECIPES 32768

struct loader {
	struct sampler *bpf;
	unsigned int cpu_count; /* possible ones */
	struct counters *counters;
	size_t counters_size;
};

/* In this order, with the plan made after the first. A failure is reported; deinit either way. */
int loader_init(struct loader *loader);
void loader_configure(struct loader *loader, const struct plan *plan, const struct target *target,
		      const struct collect_options *options);
int loader_load(struct loader *loader, const struct target *target);
void loader_deinit(struct loader *loader);

/* The size of the table that holds each line's last sample. */
uint32_t loader_slot_count(unsigned int cpu_count);

static inline struct counters *loader_counters(const struct loader *loader, unsigned int cpu,
					       unsigned int generation)
{
	return &loader->counters[cpu * GENERATIONS + generation];
}

/* The sum over all CPUs, for one generation. */
void loader_sum(const struct loader *loader, unsigned int generation, struct counters *sum);

/*
 * BPF economises on a CPU that has used much of its share of the rows. This takes the rows of each
 * CPU that are above `most` off its count for the current generation, and returns how many.
 */
uint64_t loader_forgive_rows(struct loader *loader, uint64_t most);

/* Moves BPF to the other generation, waits until it has left this one, and returns this one. */
unsigned int loader_switch(struct loader *loader);

/* Passes each row of a quiet map to `visit`, and deletes it. Reports its own failure. */
int loader_empty(const struct bpf_map *map,
		 void (*visit)(const void *key, const void *value, void *context), void *context);

bool loader_read_kernel(struct loader *loader, uint64_t address, void *bytes, size_t size);

struct kernel_function {
	uint64_t start, end;
	const char *module; /* "[ext4]", until the next call; NULL for the kernel itself */
};

bool loader_kernel_function(struct loader *loader, uint64_t ip, struct kernel_function *function);

/* The memory set aside for the maps. Recipes and unwind rules take more as they are added. */
uint64_t loader_map_bytes(const struct loader *loader);
