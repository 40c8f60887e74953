/*
 * What identifies a finding across runs and rebuilds: names, never addresses or line numbers.
 * A diff's `name` and a metric's labels are made from these. A line's id is part of them, but is
 * chosen when its data is named (symbols/data/line_id.h), because profiles are merged by it.
 */
#pragma once

#include "analyze/findings/finding.h"

/* The names of one access, of which a finding's are a choice. They live as long as the profile. */
struct access_names {
	const char *dso, *function, *field; /* "" if unknown */
};

struct access_names names_of_access(const struct profile *profile, const struct access *access);

/* For an access inside a lock, the code outside that called it; 0 if there is none, or unknown. */
uint32_t lock_caller(const struct profile *profile, const struct access *access);

/*
 * "slots[3].hits" gives "slots[].hits", and "table+0x48" gives "table". With `ranges`, an index
 * such as "[0..3]" goes too. The caller frees it.
 */
char *without_position(const char *name, bool ranges);

/* The field of an access, without any index or offset. The caller frees it. */
char *plain_field_name(const struct profile *profile, const struct access *access);

/* The array or type that a group lies in: "item_locks[]", "(struct session)" or "". Free it. */
char *group_data(const struct profile *profile, const struct finding *group);

/* That, or else "data used by scatter" or "locks taken by item_get". Free it. */
char *group_name(const struct profile *profile, const struct finding *group);

/* The "scatter" of "data used by scatter"; NULL if the name is the data's own. */
const char *function_in_name(const char *name);

/* Of a line or a group: the line's data if that has a name, or else as group_name(). Free it. */
char *finding_data_name(const struct profile *profile, const struct finding *finding);

typedef VEC(char *) name_set;

/*
 * Every name that group_name() could give a group with these accesses. A line and a group that
 * have one in common have the same cause. A line of a plain variable has none.
 */
name_set cause_names(const struct profile *profile, const struct finding *finding);
void names_free(name_set *names);

/* Sets `repeats` and `repeat_count` of the lines, which must be sorted hottest first. */
void mark_repeats(const struct profile *profile, finding_list *findings);

struct finding_identity {
	char *program;
	/*
	 * Findings of one program with one name are the same thing, repeated. A line is named for
	 * one of its hot fields or else functions; a group by group_name(); any other site for its
	 * function, and the innermost inlined there.
	 */
	char *name;
	char *id; /* a line's is in its profile; a group's is its name; a site's, its function */
};

struct finding_identity identify(const struct profile *profile, const struct finding *finding);
void identity_deinit(struct finding_identity *identity);
