/* Adding one profile to another, and cutting one down. */
#pragma once

#include "profile/profile.h"

enum merge_match {
	MATCH_IDENTITY, /* periods of one run: lines match by their key */
	MATCH_NAME,	/* other runs or hosts: lines match by their id and build-id */
};

/*
 * Adds all of `from` to `into`; durations add up too. Two lines of `from` never become one.
 * Fails, changing nothing, if their engines measured different things.
 */
int profile_merge(struct profile *into, const struct profile *from, enum merge_match match);

/*
 * Removes the lines that show no sign of sharing (no handoff, probed write, HITM, peer hit or
 * transfer), then others until at most `most_accesses` rows are left, and then every row that
 * nothing refers to. Totals do not change; ids do. If any sharing is lost, a caveat says so.
 *
 * The strongest lines choose first. One that does not fit keeps its busiest rows, and becomes
 * partial, but leaves the weaker lines what they need, up to half of the room. When little room is
 * left, it is passed over instead. What then remains goes to the other halves of the kept lines'
 * 128-byte pairs. A path outlives its line.
 */
void profile_prune(struct profile *profile, uint32_t most_accesses);
