/*
 * Counts memory samples by line. Most lines turn out to be private, so the rows here are small
 * and name nothing; only those of lines with a sign of sharing become rows of the profile.
 */
#pragma once

#include "perfdata/placed_sample.h"

struct sharing {
	struct threads *threads;
	struct waiting *waiting;
	struct recent_use *recent;
	struct table lines; /* of struct watched_line */
	struct table uses;  /* of struct line_use */
};

void sharing_init(struct sharing *sharing, struct threads *threads);
void sharing_deinit(struct sharing *sharing);

/*
 * Counts a load or store that has an address. Samples must come in order of time. The period
 * decides what is simultaneous, and may be 0. False if there was no room.
 */
bool sharing_add(struct sharing *sharing, const struct placed_sample *sample, uint64_t period_ns);

/* The line row of the profile for that address, now. */
uint32_t sharing_line(struct sharing *sharing, const struct placed_sample *sample);

/* Adds the shared lines and their accesses to the profile, and gives the samples their fates. */
void sharing_emit(struct sharing *sharing);
