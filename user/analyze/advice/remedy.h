/* The changes of layout that would keep a line's users apart. advice.c puts them into words. */
#pragma once

#include "analyze/advice/layout.h"

enum remedy_kind {
	REMEDY_MEMBER,	   /* start a new line at this member */
	REMEDY_FOLLOWER,   /* and at the member after this one, lest it move onto that line */
	REMEDY_VARIABLE,   /* start a new line at this variable */
	REMEDY_ELEMENTS,   /* pad this element, or indexed object, to whole lines */
	REMEDY_ALLOCATION, /* give this object lines of its own */
	REMEDY_MISALIGNED, /* put this object where its type asks to be */
	REMEDY_OFFSETS,	   /* the data has no name, or no parts: move it apart by hand */
};

struct remedy {
	enum remedy_kind kind;
	uint32_t part;	/* 0 for REMEDY_OFFSETS */
	uint32_t field; /* that called for it; may be 0 for REMEDY_OFFSETS */
	int64_t start;	/* of the part, from the finding's address */
};

typedef VEC(struct remedy) remedy_list;

/* Nameless bytes that only a probe saw change are most likely the rest of a sampled access. */
static inline bool span_is_used(const struct span *span)
{
	return span->readers.count || span->writers.count || (span->written && span->field);
}

/* Adds what separates the spans that harm one another; the same change is listed once. */
void plan_remedies(remedy_list *remedies, const struct profile *profile,
		   const struct finding *finding, const struct layout *layout);
