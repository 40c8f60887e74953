/*
 * Names are worked out from facts that a profile keeps: its files, the addresses in them, and the
 * accesses. To name a saved profile again, those facts are copied to a draft, the draft is named as
 * a live run's profile is, and the profile takes back each name that is no worse than its own.
 * One draft can serve many profiles, so that a history's debug information is read once.
 */
#pragma once

#include "profile/profile.h"

/* Where the rows of one profile are in a draft, by their ids in the profile; 0 if they are not. */
struct renaming {
	struct profile *profile;
	uint32_t *dsos, *codes, *lines, *accesses;
};

/*
 * Copies to `draft`, without their names, the codes of the dsos that are `chosen`, and the lines
 * that lie in those dsos or that their code accessed.
 */
struct renaming renaming_begin(struct profile *draft, struct profile *profile, const bool *chosen);

/* Once the draft is named. A line is renamed whole, or not at all. Frees the renaming. */
void renaming_end(struct renaming *renaming, const struct profile *draft);
