/* This host's CPUs. */
#pragma once

#include "base/cpulist.h"

/* One more than the highest number that a CPU can have. */
unsigned int possible_cpus(void);

void online_cpus(struct cpulist *list);

/* The lowest CPU that shares a core with this one. */
uint32_t cpu_core(uint32_t cpu);

uint32_t cpu_node(uint32_t cpu);
