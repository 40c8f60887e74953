/* Where samples fell: Children and Self, by function, source line, file, library or task. */
#pragma once

#include "analyze/callers/calltree.h"

enum hotspot_key {
	BY_FUNCTION = 1 << 0,
	BY_LINE = 1 << 1,
	BY_FILE = 1 << 2,
	BY_DSO = 1 << 3,
	BY_COMM = 1 << 4,
	BY_PID = 1 << 5,
	BY_TID = 1 << 6,
	BY_CGROUP = 1 << 7,
	BY_CONTAINER = 1 << 8,
	BY_POD = 1 << 9,
};

struct hotspots_options {
	unsigned int keys; /* a mask of enum hotspot_key */
	uint32_t event;
	bool by_self; /* rank by Self, and not by Children */
	struct chain_options chains;
};

struct weighed {
	uint64_t samples, weight;
};

struct hotspot {
	/* Only what the keys ask for is set. */
	struct spot key;
	struct task task;
	/* End of key. */
	struct link link;   /* the first frame that fell here */
	struct spot common; /* what all its frames agree on; the rest is 0 */
	uint32_t last_hit;  /* so that a recursion counts once */
	struct weighed self, children;
};

struct hotspots {
	const struct profile *profile;
	struct hotspots_options options;
	TABLE(struct hotspot) spots;
	uint32_t *ranking; /* the ids of all spots, hottest first */
	struct weighed total;
};

void hotspots_init(struct hotspots *hotspots, const struct profile *profile,
		   const struct hotspots_options *options);
void hotspots_deinit(struct hotspots *hotspots);

/*
 * Fills a sorted tree with the callers of each of the first `count` spots of the ranking. One that
 * weighs less than `least` gets only its direct callers, which keeps the trees small.
 */
void hotspots_callers(const struct hotspots *hotspots, struct calltree *trees, size_t count,
		      uint64_t least);

/* What a hit counts for in a percentage. */
static inline uint64_t hit_weight(const struct hit *hit)
{
	return hit->period ?: hit->samples;
}

/*
 * Finds the event with this name, with or without its modifiers; for NULL, the first that has
 * samples, or 0 if none has. Reports a name that is not there.
 */
int hotspots_event(const struct profile *profile, const char *name, uint32_t *event);
