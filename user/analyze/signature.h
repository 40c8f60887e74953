/* What identifies a finding across runs and rebuilds: names, never addresses or line numbers. */
#pragma once

#include "analyze/findings.h"

/* The caller frees the strings. */
struct signature {
	char *program;
	char *name;	/* findings of one program with one name are the same thing, repeated */
	char *fallback; /* for when the name has changed */
};

/* Named for one of its hot fields, less any index; without fields, for one of its hot functions. */
struct signature line_signature(const struct profile *profile, const struct line_finding *line);

/* Named for its function, and the innermost one inlined there. */
struct signature site_signature(const struct profile *profile, const struct site_finding *site);
