/* Branch history: the branches that led to a sample, above its call chain. */
#pragma once

#include "analyze/callers/chain.h"

/* No hardware keeps this many branches. Older ones are ignored. */
#define HISTORY_MAX_BRANCHES 256

/*
 * Replaces the chain with the sampled instruction's frames, its branches from the newest back with
 * loops collapsed, and the callers whose calls are not among those branches. Returns how many
 * links are the instruction's own.
 */
size_t chain_of_path(struct chain *chain, const struct profile *profile, const struct path *path,
		     const struct chain_options *options);

/*
 * Whether the paths that have a line are to be left out of a view of hot code. Live, only contended
 * accesses keep theirs, so they would skew the paths of a branch event beside them.
 */
bool memory_paths_are_extra(const struct profile *profile);

/* The paths of memory samples, by what they accessed. */
struct path_index {
	const struct profile *profile;
	uint32_t *paths;
	size_t count;
};

void path_index_init(struct path_index *index, const struct profile *profile);
void path_index_deinit(struct path_index *index);

/* The paths with this access's line, offset, code and task: `*count` ids. */
const uint32_t *path_index_find(const struct path_index *index, const struct access *access,
				size_t *count);
