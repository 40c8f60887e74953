#pragma once

#include "profile/profile.h"

enum merge_match {
	MATCH_IDENTITY, /* periods of one run: lines match by their key */
	MATCH_NAME,	/* other runs or hosts: lines match by their id and build-id */
};

/* Adds all of `from` to `into`. Fails if their engines measured different things. */
int profile_merge(struct profile *into, const struct profile *from, enum merge_match match);

/*
 * Removes the lines that show no sign of sharing (no handoff, probed write, HITM, peer hit or
 * transfer), then the weakest until at most `most_accesses` rows are left, and then every row
 * that nothing refers to. Totals do not change; ids do.
 */
void profile_prune(struct profile *profile, uint32_t most_accesses);
