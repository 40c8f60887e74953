/* From files and history folders to one symbolized profile. */
#pragma once

#include "cli/options/options.h"
#include "profile/merge.h"

/*
 * Reads, filters and merges the paths into an empty profile. "-" is standard input. `*machine`
 * finds the binaries afterwards; the caller destroys it, after a failure too.
 */
int inputs_read(const struct options *options, char *const *paths, size_t count,
		struct profile *profile, struct machine **machine);

/* Merges, and drops the weakest lines if `into` would grow without bound. */
int merge_bounded(struct profile *into, const struct profile *from, enum merge_match match);
