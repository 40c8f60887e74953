/* Writes the objects of one line into a profile, as its fields and their parts. */
#pragma once

#include "profile/profile.h"
#include "runtime/runtime.h"

/* An object has at least 8 bytes, and the first may start on an earlier line. */
#define MOST_LINE_OBJECTS (MAX_LINE_SIZE / 8 + 1)

struct line_object {
	int64_t start; /* from the line's first byte */
	uint64_t size;
	const struct runtime_type *type;
	uint64_t type_id;
};

struct line_objects {
	enum language language;
	uint32_t count;
	struct line_object items[MOST_LINE_OBJECTS]; /* no two overlap */
};

/* A mask of its bytes on the line, of which it has some. */
uint64_t line_object_bytes(const struct line_object *object);

/* `used` is a mask of the bytes that were accessed. */
void lay_out_line(struct profile *profile, uint32_t line, const struct line_objects *objects,
		  uint64_t used);
