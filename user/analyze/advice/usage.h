/* Who uses which bytes of a finding's lines: the model from which all advice follows. */
#pragma once

#include "analyze/advice/ownership.h"

struct user {
	uint64_t thread;
	double uses, writes;
};

/* One field on one line, or bytes without a name that an access covers. */
struct use {
	uint32_t line, field; /* rows of the profile; the field may be 0 */
	uint32_t offset, size;
	uint64_t position; /* of its line, which orders the lines of one object */
	level_list levels;
	VEC(struct user) users; /* none if only probes saw it change */
	/* The thread that makes nearly all its writes, or accesses; 0 if there is no one such. */
	uint64_t sole_writer, sole_user;
	uint32_t code, caller; /* the busiest instruction, and what called it if that is known */
	double weight;	       /* how often it was seen */
	double bystanding;     /* ...by accesses whose bytes nobody else was after */
	double still;	       /* ...and that nobody writes */
	uint64_t changed;      /* the bytes of its line that changed while its user stood still */
	bool written;	       /* here, or in a group on any of its lines */
	bool contested;
};

struct usage {
	const struct profile *profile;
	const struct finding *finding;
	VEC(struct use) uses; /* by line, then by offset */
};

void usage_init(struct usage *usage, const struct profile *profile, const struct finding *finding);
void usage_deinit(struct usage *usage);

enum relation {
	RELATION_HARMLESS, /* they can share a line, or must */
	RELATION_UNSURE,   /* threads cannot tell, as tasks move between them or samples are few */
	RELATION_HARMFUL,  /* one is written, and the other has another user */
};

enum relation use_relation(const struct use *a, const struct use *b);

/* How many of their levels are the same instances. */
size_t common_levels(const struct use *a, const struct use *b);

/* Where a level starts, in the terms of `position`. */
static inline uint64_t level_start(const struct use *use, size_t level)
{
	return use->position + use->levels.items[level].part->start;
}

/* With --double-cl, a finding has two lines. */
static inline uint32_t offset_in_finding(const struct usage *usage, const struct use *use)
{
	return use->position % usage->finding->size + use->offset;
}

/* Whether the field itself is private to a library. */
static inline bool is_library_use(const struct use *use)
{
	return use->levels.count && use->levels.items[use->levels.count - 1].owner == OWNER_LIBRARY;
}
