/* The history folder: one saved profile for each interval, bounded by age and size. */
#pragma once

#include <dirent.h>

#include "profile/profile.h"

struct archived {
	uint64_t start_ms; /* since the Unix epoch; it gives the file's name */
	uint64_t bytes;	   /* on the disk */
};

struct archive {
	const char *folder;
	uint64_t max_age_ns, max_bytes;
	DIR *locked; /* the folder, which is ours alone while this is open; or NULL */
	VEC(struct archived) files; /* oldest first */
	uint64_t bytes;
	uint64_t failures;
	bool failing; /* the last save failed, and that has been said */
};

/*
 * Makes the folder if need be, locks it against other agents, and takes on the profiles that one
 * left there. No other file is ever deleted. Reports its own failure; a full disk is none. Call
 * archive_deinit() either way.
 */
int archive_init(struct archive *archive, const char *folder, uint64_t max_age_ns,
		 uint64_t max_bytes);
void archive_deinit(struct archive *archive);

/*
 * Saves the profile whole or not at all, and deletes the oldest others that are past a bound.
 * Failures are counted, and the first of a run of them is reported.
 */
void archive_add(struct archive *archive, const struct profile *profile);
