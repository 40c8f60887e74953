/* A struct's members in groups that can share lines, and the size that gives it. */
#pragma once

#include "analyze/advice/dialect.h"

/* Two uses that must be parted, which lie in different members of one struct. */
struct conflict {
	const struct use *uses[2]; /* without a second, the first is parted from all members */
	size_t level;		   /* of those members */
	double weight;
};

/* What is known of one struct's users. */
struct struct_usage {
	VEC(struct conflict) conflicts;
	/* The bytes of the struct whose users are known. The others lie on other lines. */
	int64_t seen_from, seen_to;
};

/* Fills in the groups and sizes of a fix that splits or pads a struct. */
void arrange_struct(struct fix *fix, const struct profile *profile,
		    const struct struct_usage *usage);
