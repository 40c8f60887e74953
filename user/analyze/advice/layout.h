/* A listed line's bytes, field by field, with who reads and who writes each. */
#pragma once

#include "analyze/findings/findings.h"

enum span_kind {
	SPAN_FIELD,   /* has a name */
	SPAN_HOLE,    /* padding inside an object of a known type */
	SPAN_UNNAMED, /* was accessed, but has no name */
	SPAN_UNKNOWN, /* nothing is known about these bytes */
};

/* Thread ids, ascending. A process's id stands for its threads that were not listed. */
typedef VEC(uint32_t) thread_list;

struct span {
	enum span_kind kind;
	uint32_t offset, size;	/* from the finding's address */
	uint32_t field;		/* a row of the profile, for SPAN_FIELD; else 0 */
	uint32_t object;	/* numbers the line's objects from 1, by address; 0 if unknown */
	uint64_t reads, writes; /* samples; a read-modify-write counts as both */
	thread_list readers, writers;
	struct routines reading_routines, writing_routines;
	bool written;	/* also if only a probe saw it change */
	bool contested; /* one thread writes bytes of it that another uses */
};

struct layout {
	VEC(struct span) spans; /* by offset; they cover every byte once */
	uint32_t object_count;
};

/* A site has no one layout, and gets no spans. */
void layout_init(struct layout *layout, const struct profile *profile,
		 const struct finding *finding);
void layout_deinit(struct layout *layout);

/* "field", "hole", "unnamed" or "unknown", as in JSON. */
const char *span_kind_name(enum span_kind kind);

/* The field's name, or words such as "(padding)". It lives as long as the profile. */
const char *span_label(const struct profile *profile, const struct span *span);
