/* How unlikely a count is. A surprise is minus the logarithm of an upper bound on its chance. */
#pragma once

/* Of at least `hits` in `trials`, each with that chance; 0 if as many were to be expected. */
double surprise_above(double hits, double trials, double chance);

/* Of at most `seen` rare events; 0 if no more were expected. */
double surprise_below(double seen, double expected);
