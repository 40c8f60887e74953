/*
 * Which findings --ignore covers. Each name is a line's id, a variable, a field, a type or a
 * function, or a shell pattern for one. The name of an object covers its fields and elements.
 */
#pragma once

#include "analyze/findings/findings.h"

struct ignore_list {
	const struct profile *profile;
	char *const *names;
	size_t count;
};

/* For each of the findings, whether it is ignored. The caller frees them. */
bool *ignored_findings(const struct ignore_list *list, const finding_list *findings);

/* Whether a name covers any access of the profile. */
bool ignore_list_matches(const struct ignore_list *list);
