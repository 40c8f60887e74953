/* Copies rows from one profile to another, and translates the ids in them on the way. */
#pragma once

#include "profile/profile.h"
#include "profile/schema.h"

struct copier {
	struct profile *into;
	const struct profile *from;
	uint32_t *ids[MAX_SECTIONS]; /* in `into`, by section and id in `from`; 0 if not copied */
	string_id *strings;
	int targets[MAX_SECTIONS][MAX_COLUMNS];
};

void copier_init(struct copier *copier, struct profile *into, const struct profile *from);
void copier_deinit(struct copier *copier);

string_id copier_string(struct copier *copier, string_id id);

/* The info of `from`, in the ids of `into`. */
struct profile_info copier_info(struct copier *copier);

/* Fills `row` with a row of `from`, in the ids of `into`. What was not copied becomes 0. */
void copier_translate(struct copier *copier, int section, uint32_t id, void *row);

/* Adds the translated form of row `id`, or folds it into the row that has its key. */
void copier_add(struct copier *copier, int section, uint32_t id, const void *row);

/* Both steps at once. */
void copier_copy(struct copier *copier, int section, uint32_t id);

/* Copies a row, after all that it refers to, unless that has been done. Gives its id in `into`. */
uint32_t copier_pull(struct copier *copier, const struct section *section, uint32_t id);
