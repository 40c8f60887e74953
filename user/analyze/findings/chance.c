/* Both are Chernoff bounds: on a binomial count, and on a Poisson one. */
#include "analyze/findings/chance.h"

#include <math.h>

static double divergence(double seen, double expected)
{
	return seen > 0 ? seen * log(seen / expected) : 0;
}

double surprise_above(double hits, double trials, double chance)
{
	double all = fmax(trials, hits), expected = all * chance;

	return hits > expected ? divergence(hits, expected) + divergence(all - hits, all - expected)
			       : 0;
}

double surprise_below(double seen, double expected)
{
	return seen < expected ? divergence(seen, expected) + expected - seen : 0;
}
