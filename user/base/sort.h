/* Sorting and searching. The comparators are for qsort() and bsearch(), smallest first. */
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

/* A binary search: how many `index` below `count` meet the condition, if those come first. */
#define partition_point(index, count, condition)                   \
	({                                                         \
		size_t low_ = 0;                                   \
		for (size_t high_ = (count); low_ < high_;) {      \
			size_t(index) = low_ + (high_ - low_) / 2; \
			if (condition)                             \
				low_ = (index) + 1;                \
			else                                       \
				high_ = (index);                   \
		}                                                  \
		low_;                                              \
	})

/* Sorts the numbers and drops repeats. Gives how many are left. */
size_t sort_unique_u32(uint32_t *numbers, size_t count);
