/*
 * Whether more samples at the full rate would still teach a run anything. It sees the rows as they
 * are drained, and no names, so that it costs next to nothing.
 */
#pragma once

#include "base/table.h"
#include "maps.h"

struct settling_code {
	uint64_t ip; /* 0: all code together */
	/* End of key. */
	uint64_t sightings, signs;	    /* since the last change */
	uint64_t new_signs, new_watch_hits; /* since the last review */
	bool had_watch_hits;
};

struct settling_line {
	uint64_t hash;
	/* End of key. */
	uint64_t sightings;
};

/* An instruction that showed a sign of contention on a line: the ids of the two. */
struct suspect {
	uint32_t code, line;
	/* End of key. */
	uint32_t review; /* the last before which it did so */
};

struct settling {
	TABLE(struct settling_code) codes;
	TABLE(struct settling_line) lines;
	TABLE(struct suspect) suspects;
	uint64_t samples, sampled_ns; /* since the last change */
	double highest_rate;
	uint32_t review,
		last_change; /* the number of the next, and of the last that saw a change */
};

/* What was sampled since the last review. */
struct stretch {
	uint64_t samples, sampled_ns;
	uint64_t new_instructions; /* that had never been sampled */
};

void settling_init(struct settling *settling);
void settling_deinit(struct settling *settling);

void settling_add(struct settling *settling, const struct access_key *key,
		  const struct access_value *value);

/* Call it once the stretch's rows have been added. True if the run may sample less. */
bool settling_review(struct settling *settling, struct stretch stretch);
