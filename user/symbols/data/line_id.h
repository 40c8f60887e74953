/* The id of a line, which holds no run-time address and no pid, so that it survives a restart. */
#pragma once

#include "profile/profile.h"

/* A line's access rows. */
struct line_accesses {
	uint32_t line;
	const uint32_t *ids;
	size_t count;
};

/*
 * "sharing:counters+0" for a line `offset` bytes into its first variable. Without a variable, the
 * id is made of the fields that were named, or else of the code; many lines can then have one id.
 */
string_id line_id(struct profile *profile, const struct line_accesses *accesses,
		  const char *variable, uint64_t offset);
