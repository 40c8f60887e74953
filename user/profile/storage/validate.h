/* What every reader of a profile may take for granted, whoever wrote the file. */
#pragma once

#include "profile/profile.h"
#include "profile/schema.h"

/* The most rows in a chain of frames, callers or branch steps. */
#define MAX_CHAIN_DEPTH 1024

#define MAX_NODES 1024

/*
 * NULL if references lead to rows that exist, chains end, enums, offsets and sizes are in range,
 * and no counter's total passes 64 bits. Else the first fault, which the caller frees.
 */
char *profile_flaw(const struct profile *profile);

struct value_range {
	uint64_t least, most;
};

/* The values that a column may have, given the rows that the profile now has. */
struct value_range column_range(const struct profile *profile, const struct section *section,
				const struct column *column);
