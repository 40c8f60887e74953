#pragma once

#include "profile/profile.h"

/*
 * Notes how hot the profile and its hottest lines were, so that a merge of periods keeps their
 * timeline. A group has too many lines for that, so the samples on all other lines are noted by
 * instruction. Does nothing if the profile has a timeline already, or no start time.
 */
void profile_add_timeline(struct profile *profile);

/* The point, without its time, that counts an access whose line has no point of its own. */
static inline struct timeline_point point_of_code(const struct profile *profile,
						  const struct access *access)
{
	return (struct timeline_point){ .code = access->code,
					.caller = profile->stacks.rows[access->stack].code };
}

typedef TABLE(struct timeline_point) point_table;

static inline void points_init(point_table *points)
{
	table_init(&points->table, sizeof(struct timeline_point),
		   offsetof(struct timeline_point, samples));
}
