/* Types, as far as layout goes, whether DWARF or BTF described them. Names have no qualifiers. */
#pragma once

#include <stdbool.h>

#include "base/table.h"
#include "base/vec.h"
#include "profile/data.h"

/* Larger sizes and offsets are taken for corrupt, so that sums of them cannot overflow. */
#define MAX_TYPE_SIZE (1LL << 44)
/* How deeply types may nest. */
#define MAX_TYPE_DEPTH 48

enum type_kind {
	TYPE_SCALAR,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION, /* a Rust enum too */
};

/* What a struct or union is to the program's author. */
enum type_role {
	ROLE_OWN,
	ROLE_WRAPPER, /* an atomic, lock, cell or container, whose members mean nothing to them */
	ROLE_COUNTED, /* the block in which a shared pointer keeps its counts */
};

struct declaration {
	const char *file; /* NULL if unknown */
	uint32_t line;
};

struct member {
	const char *name; /* NULL for a base class or an anonymous struct or union */
	struct type *type;
	int64_t offset;
	int64_t bitfield_bytes; /* that a bitfield touches; 0 for any other member */
	struct declaration declared;
	const void *key; /* what it was read from; may be NULL */
};

/* A member for a profile's `members`. Its strings belong to the pool. */
struct spelled_member {
	struct declared_member row;
	const char *name, *declaration;
};

struct spelled_record {
	struct declared_record row;
	const char *name;
	VEC(struct spelled_member) members; /* by offset */
};

struct type {
	enum type_kind kind;
	enum type_role role;
	enum language language;
	const char *name;   /* as its language spells it; NULL if it has none */
	int64_t size;	    /* 0 if unknown, as for a flexible array */
	uint64_t alignment; /* only if the source asks for one */
	struct declaration declared;
	struct type *target; /* of a pointer, where NULL is void, or of an array */
	VEC(struct member) members;
	bool hides_members; /* bytes that no member covers may be in use: a tag, a virtual base */
	signed char holds_own; /* the answer of type_holds_own(), once known: 1 or -1 */
	uint32_t qualifiers;   /* of a scalar or pointer: PART_VOLATILE, PART_ATOMIC */

	/* Optional, and for one call only: the struct as source. False if it cannot be spelled. */
	bool (*spell)(struct type *type, struct spelled_record *record);
	uint32_t record; /* the profile's row that was made from that */

	/* Members are read when they are first needed, by type_complete(). */
	void (*complete)(struct type *type);
	void *reader;
	const void *key; /* what it was read from */
};

/* Owns types, each under the address of what it was read from, and their strings. */
struct type_pool {
	TABLE(struct pooled_type {
		const void *key;
		struct type *type;
	}) types;
	VEC(char *) strings;
};

void type_pool_init(struct type_pool *pool);
void type_pool_deinit(struct type_pool *pool);

struct type *type_pool_find(const struct type_pool *pool, const void *key);

/* Stores a copy of `type`; under a NULL key, it cannot be found again. */
struct type *type_pool_add(struct type_pool *pool, const void *key, const struct type *type);

/* Takes over a string from malloc(), and gives it back. */
const char *type_pool_keep(struct type_pool *pool, char *string);

/* A `count` of 0 makes a flexible array. */
struct type type_array(struct type_pool *pool, struct type *element, uint64_t count,
		       enum language language);
struct type type_pointer(struct type_pool *pool, struct type *target, enum language language);

/* Reads the members, and the size of a type that was only declared. Gives `type`. */
struct type *type_complete(struct type *type);

/* `name` is qualified, and has no "struct". */
enum type_role type_role_of(const char *name, enum language language);

static inline bool type_is_record(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static inline bool type_is_own(const struct type *type)
{
	return type_is_record(type) && type->role == ROLE_OWN;
}

/* An array of bytes, as used for padding and for raw storage. */
bool type_is_bytes(const struct type *type);

/* Whether a wrapper has something inside that the author would name: their struct, an array. */
bool type_holds_own(struct type *type);

/* Each unit has its own copy of a type. */
bool type_equal(const struct type *a, const struct type *b);

/* Never NULL. */
const char *type_name(const struct type *type);
