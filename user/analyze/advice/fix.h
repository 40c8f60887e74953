/* One change to a program that would end its sharing, or lessen it. */
#pragma once

#include "profile/profile.h"

/*
 * How far apart to keep two users, in bytes. It is two lines, because a CPU that writes one line
 * may prefetch its neighbour too.
 */
#define APART 128
#define APART_TEXT "128"

enum fix_kind {
	/* These move bytes apart. */
	FIX_SPLIT_STRUCT,  /* group a struct's members by their users */
	FIX_PAD_STRUCT,	   /* give each instance of a struct lines of its own */
	FIX_PAD_VARIABLES, /* likewise, by wrapping what is not the program's own struct */
	FIX_PAD_ELEMENTS,
	FIX_PAD_OBJECTS,
	FIX_ALIGN_PAYLOAD, /* wrap the data that a library's lock or shared pointer holds */
	FIX_ALIGN_BLOCKS,  /* start each thread's part of an array on a line */
	FIX_USE_BLOCKS,	   /* give each thread one part of an array, not every nth element */
	FIX_SEPARATE_BYTES,
	FIX_ALLOCATE_ALIGNED,
	FIX_RAISE_ALIGNMENT, /* of a variable, which may not ask for less than its type */
	FIX_ALIGN_ACCESS,
	FIX_LOCAL_COPY,
	/* These are for bytes that are truly shared, by what they are for. */
	FIX_REFERENCE_COUNT,
	FIX_ALLOCATOR,
	FIX_BARRIER,
	FIX_READ_WRITE_LOCK,
	FIX_LOCK,
	FIX_QUEUE,
	FIX_LOCK_TABLE,
	FIX_TABLE,
	FIX_ONE_WRITER,
	FIX_COUNTER,
	/* Here the data is not the program's to change, or too little is known. */
	FIX_LIBRARY,
	FIX_KERNEL,
	FIX_RUNTIME,
	FIX_SAMPLE_LONGER,
	FIX_KIND_COUNT,
};

static inline bool changes_struct(enum fix_kind kind)
{
	return kind == FIX_SPLIT_STRUCT || kind == FIX_PAD_STRUCT;
}

/* It puts data into a new, padded type. */
static inline bool wraps_data(enum fix_kind kind)
{
	return kind >= FIX_PAD_VARIABLES && kind <= FIX_ALIGN_PAYLOAD;
}

static inline bool is_for_true_sharing(enum fix_kind kind)
{
	return kind >= FIX_REFERENCE_COUNT && kind <= FIX_COUNTER;
}

/* A member of a struct, in its new place. */
struct arranged_member {
	struct declared_member row; /* without a record, only its name, offset and size */
	bool used;		    /* it takes part in the sharing */
	bool parted;		    /* an alignment or a gap is to be added before it */
};

/* Members that can share lines. */
struct member_group {
	VEC(struct arranged_member) members;
	char *users; /* "Written by one thread, in send_packets" */
	bool written;
};

struct fix {
	enum fix_kind kind;
	const struct dialect *dialect; /* never NULL */
	double weight;		       /* ranks the fixes of one finding */
	bool alternative;	       /* instead of those before it, not as well as them */
	VEC(uint32_t) parts;	       /* what it changes; several only for variables */

	/* Of a struct. */
	VEC(struct member_group) groups;
	bool reordered;
	bool padded; /* it must also keep clear of what follows it */
	bool fenced; /* and of what comes before, which is of another type */

	uint32_t offsets[2];		  /* of two uses without names, on a line; else equal */
	uint64_t size_before, size_after; /* of the struct or element; 0 if unknown */
	const char *subject, *file;	  /* in the profile; NULL if unknown */
	uint32_t file_line;
	char *text;	   /* whole sentences, with code in backquotes */
	char *declaration; /* lines of source; or NULL */
};

/* The best first. */
struct advice {
	VEC(struct fix) fixes;
};

/* "split-struct", as in JSON. */
const char *fix_kind_name(enum fix_kind kind);

/* Appends a fix; `part` may be 0. The pointer holds until the next one is added. */
struct fix *advice_add(struct advice *advice, enum fix_kind kind, const struct dialect *dialect,
		       uint32_t part);
void advice_remove(struct advice *advice, struct fix *fix);
void advice_deinit(struct advice *advice);

static inline const struct part *fix_part(const struct profile *profile, const struct fix *fix)
{
	return &profile->parts.rows[fix->parts.count ? fix->parts.items[0] : 0];
}
