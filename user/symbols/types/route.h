/* The way from an object, through members and elements, down to some of its bytes. */
#pragma once

#include "symbols/types/type.h"

struct hop {
	struct type *type;
	const struct member *member; /* NULL for the root and for an element */
	int64_t start, size;	     /* in the route's own coordinates */
	int64_t index;		     /* of an element; INDEX_UNKNOWN if it was in a register */
};

#define INDEX_UNKNOWN (-1)

enum root_kind {
	ROOT_VARIABLE, /* `name` is that of a variable with a fixed address */
	ROOT_LOCAL,    /* `name` is that of a variable in a stack frame */
	ROOT_POINTEE,  /* `name`, if there is one, is that of the pointer */
};

struct root {
	enum root_kind kind;
	struct type *type;
	const char *name;
	struct declaration declared;
	uint64_t alignment; /* of a variable, only if the source asks for one */
	bool by_local; /* `name` is that of a local pointer, and holds for its function alone */
	bool indexed;  /* one of an array of them */
};

struct route {
	struct root root;
	int count;
	struct hop hops[MAX_TYPE_DEPTH]; /* the first is the root */
	/* The last hop may stand for a run of bitfields, or of elements, up to this one. */
	const struct member *last_bitfield;
	int64_t last_index;
};

enum descent {
	TO_FIELD,  /* stop at what the author would name, such as an atomic */
	TO_SCALAR, /* go through wrappers too */
};

void route_init(struct route *route, const struct root *root, int64_t start);

/* Keeps the first `count` hops. */
void route_cut(struct route *route, int count);

static inline struct hop *route_end(struct route *route)
{
	return &route->hops[route->count - 1];
}

/*
 * Goes on from the last hop to the byte at `position`. The `size` of the access, 0 if there is
 * none, chooses among union members and bitfields. False, with nothing added, at a hole.
 */
bool route_descend(struct route *route, int64_t position, int64_t size, enum descent descent);

/*
 * For a route that was followed to one of many addresses, `stride` apart and over at least `reach`
 * bytes: finds the array that explains that, and forgets the indexes. False if none does.
 */
bool route_index(struct route *route, uint64_t stride, uint64_t reach);

/* Goes on to a `type` at `start`, through whichever member of a union has one. */
bool route_seek(struct route *route, const struct type *type, int64_t start);

/* Whether a hop has this type and this start. */
bool route_passes(const struct route *route, const struct type *type, int64_t start);

/* Moves the origin of the coordinates. */
void route_shift(struct route *route, int64_t distance);

/* What the word at `offset` in a `type` points to; NULL if it is no pointer, or points to void. */
struct type *pointee_at(struct type *type, int64_t offset);
