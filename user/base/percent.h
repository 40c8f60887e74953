#pragma once

#include <stdint.h>

/* 0 if there is no whole. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}
