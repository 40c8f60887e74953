/* Which findings --ignore excuses. */
#pragma once

#include "analyze/findings.h"

/*
 * Each name is a line's id, a variable, a field, a type or a function, or a shell pattern for one.
 * The name of an object covers its fields and elements.
 */
struct excuses {
	char *const *names;
	size_t count;
};

/* A line is excused if it is named, or if its verdict would not hold without the named accesses. */
bool line_is_excused(struct excuses excuses, const struct profile *profile,
		     const struct line_finding *line);

/* A site is excused if its function is named, or all of the data that it was seen to contend on. */
bool site_is_excused(struct excuses excuses, const struct profile *profile,
		     const struct site_finding *site);
