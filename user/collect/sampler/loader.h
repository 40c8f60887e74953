/* The BPF object: loading it, switching generations, and emptying its maps. */
#pragma once

#include "collect/sampler/plan.h"
#include "sampler.skel.h"

struct loader {
	struct sampler *bpf;
	unsigned int cpu_count; /* possible ones */
	bool preallocates;	/* every hash map, as the kernel demands */
	struct counters *counters;
	size_t counters_size;
};

/* In this order, with the plan made after the first. A failure is reported; deinit either way. */
int loader_init(struct loader *loader);
void loader_configure(struct loader *loader, struct plan *plan, const struct target *target,
		      const struct collect_options *options);
int loader_load(struct loader *loader, const struct target *target);
void loader_deinit(struct loader *loader);

static inline struct counters *loader_counters(const struct loader *loader, unsigned int cpu,
					       unsigned int generation)
{
	return &loader->counters[cpu * GENERATIONS + generation];
}

/* The sum over all CPUs, for one generation. */
void loader_sum(const struct loader *loader, unsigned int generation, struct counters *sum);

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
