/* A value as a constant plus multiples of a few unknowns. Arithmetic wraps, as in a register. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_TERMS 4

struct term {
	uint64_t unknown;
	uint64_t factor;
};

/* Unused terms are zeros and come last; the others are sorted, so equal sums have equal bytes. */
struct sum {
	uint64_t constant;
	struct term terms[MAX_TERMS];
};

#define sum_for_each(term, sum)                                     \
	for (__auto_type(term) = (const struct term *)(sum)->terms; \
	     (term) < (sum)->terms + MAX_TERMS && (term)->factor; (term)++)

static inline struct sum sum_of(uint32_t unknown, uint64_t factor)
{
	return (struct sum){ .terms[0] = { unknown, factor } };
}

/* Adds `factor` times `other`. False, with `sum` unchanged, if that takes too many terms. */
bool sum_add(struct sum *sum, const struct sum *other, uint64_t factor);

/* The factor of an unknown; 0 if it does not occur. */
uint64_t sum_factor(const struct sum *sum, uint32_t unknown);

static inline struct sum sum_without(struct sum sum, uint32_t unknown)
{
	struct sum term = sum_of(unknown, sum_factor(&sum, unknown));

	sum_add(&sum, &term, -1);
	return sum;
}

/* The greatest common divisor of the magnitudes of two signed numbers. */
uint64_t common_stride(uint64_t a, uint64_t b);
