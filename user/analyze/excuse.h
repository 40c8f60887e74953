/* Which findings --ignore excuses. */
#pragma once

#include "analyze/findings.h"

struct excuses {
	const struct profile *profile;
	char *const *names;
	size_t count;
	bool *lines; /* by id: part of a finding that is excused */
};

/*
 * Each name is a line's id, a variable, a field, a type or a function, or a shell pattern for one.
 * The name of an object covers its fields and elements.
 */
void excuses_init(struct excuses *excuses, const struct profile *profile,
		  const struct findings *findings, char *const *names, size_t count);
void excuses_deinit(struct excuses *excuses);

bool name_matches_an_access(const struct profile *profile, char *name);

/* A line is excused if its verdict would not hold without the named accesses. */
bool line_is_excused(const struct excuses *excuses, const struct line_finding *line);

/* A site is excused if its function is named, or nearly all of the data that it contends on. */
bool site_is_excused(const struct excuses *excuses, const struct site_finding *site);
