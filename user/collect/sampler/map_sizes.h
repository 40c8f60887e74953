/*
 * How large the BPF maps are made, and what that takes of the kernel's memory. The object's other
 * settings must be complete. `cpu_count` counts the possible CPUs.
 */
#pragma once

#include "collect/sampler/plan.h"

struct sampler;

/* Lowers the plan's map_entries until the maps would be within their allowance. */
void fit_rows(struct sampler *bpf, struct plan *plan, unsigned int cpu_count);

/* With `preallocated`, for a kernel that lets no hash map grow. */
void size_maps(struct sampler *bpf, const struct plan *plan, unsigned int cpu_count,
	       bool preallocated);

/* The memory set aside for the maps. Those that are not preallocated take more as they fill. */
uint64_t map_bytes(const struct sampler *bpf, unsigned int cpu_count);

/* The size of the table that holds each line's last sample. */
uint32_t line_slot_count(unsigned int cpu_count);
