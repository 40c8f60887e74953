/*
 * Replacing a file all at once. The new one has mode 0600, and no name until it is complete, so a
 * failure or a kill leaves the old one and no litter. Each function reports its own failure.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct replacement {
	FILE *file; /* write the contents here */
	const char *path;
	const char *name; /* the last part of the path */
	int directory;
	char *draft;	/* the name of the new file, while it has one that is not final */
	bool is_stream; /* a device or a pipe, which is written in place */
};

/* Refuses a symbolic link. `path` must outlive the replacement. Deinit it even on failure. */
int replacement_init(struct replacement *replacement, const char *path);
int replacement_commit(struct replacement *replacement);

/* Discards what was not committed. */
void replacement_deinit(struct replacement *replacement);

/* Whether a file of this name is a draft whose writer was killed. */
bool replacement_is_abandoned(const char *name);
