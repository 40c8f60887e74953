/* Comparators of plain numbers for qsort() and bsearch(), smallest first. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* For pid_t and descriptors too. */
static inline int compare_int(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

static inline int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Sorts the numbers and drops repeats. Gives how many are left. */
size_t sort_unique_u32(uint32_t *numbers, size_t count);
