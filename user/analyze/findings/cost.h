/* The CPU time that contention adds. docs/cost.md gives the method. */
#pragma once

#include <stdbool.h>

/* An estimate with its range, in percent of the target's CPU time. */
struct cost {
	double estimate, low, high;
	const char *reason; /* why there is no estimate, as a sentence; NULL if there is one */
};

/* What an estimate rests on. A member is 0 if it was not measured. */
struct cost_basis {
	double stalled;	  /* percent of the CPU time that was sampled on the accesses */
	double futex;	  /* ...and in the kernel, where threads sleep on its locks and are woken */
	double transfers; /* how often a second its lines change hands, at least */
	double transfer_ns; /* how long one such move took */
};

/* Percent. */
#define NEGLIGIBLE_COST 1.0

static inline bool is_negligible(const struct cost *cost)
{
	return !cost->reason && cost->high < NEGLIGIBLE_COST;
}
