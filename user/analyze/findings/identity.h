/*
 * What identifies a finding across runs and rebuilds: names, never addresses or line numbers.
 * A diff's `name` and a metric's labels are made from these. A line's id is part of them, but is
 * chosen when its data is named (symbols/data/line_id.h), because profiles are merged by it.
 */
#pragma once

#include "analyze/findings/findings.h"

/* The names of one access, of which a finding's are a choice. They live as long as the profile. */
struct access_names {
	const char *dso, *function, *field; /* "" if unknown */
};

struct access_names names_of_access(const struct profile *profile, const struct access *access);

/*
 * "slots[3].hits" gives "slots[].hits", and "table+0x48" gives "table". With `ranges`, an index
 * such as "[0..3]" goes too. The caller frees it.
 */
char *without_position(const char *name, bool ranges);

struct finding_identity {
	char *program;
	/*
	 * Findings of one program with one name are the same thing, repeated. A line is named for
	 * one of its hot fields or else functions; a site for its function, and the innermost
	 * inlined there.
	 */
	char *name;
	char *id; /* a line's is the one that its profile holds; a site's is its function */
};

struct finding_identity identify(const struct profile *profile, const struct finding *finding);
void identity_deinit(struct finding_identity *identity);
