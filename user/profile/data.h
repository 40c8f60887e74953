/* Rows that name the data on a line. code.h has the conventions. */
#pragma once

#include <stdbool.h>

#include "profile/code.h"

enum language {
	LANGUAGE_UNKNOWN,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
	LANGUAGE_JAVA,
};

enum member_flag {
	MEMBER_BITFIELDS = 1 << 0, /* a run of them, which cannot be parted */
	MEMBER_ALIGNED = 1 << 1,   /* the source asks for its alignment */
	MEMBER_BASE = 1 << 2,	   /* a base class, or the pointer to virtual functions */
	MEMBER_OPEN = 1 << 3,	   /* a flexible array, which must stay last */
};

/* A data member as its source declares it. The whole row is the key. */
struct declared_member {
	uint64_t offset, size;
	uint32_t alignment; /* in bytes */
	uint32_t flags;
	string_id name; /* 0 if it has none */
	string_id
		declaration; /* "volatile long hits[4]", "hits: AtomicU64"; a base's is its type */
	uint32_t file_line;
	uint32_t previous; /* the member before it */
};

enum record_flag {
	RECORD_CLASS = 1 << 0,	 /* C++ declares it with `class` */
	RECORD_TYPEDEF = 1 << 1, /* its only name is a typedef's */
};

/* All of one of the program's own structs, for advice to rearrange. The whole row is the key. */
struct declared_record {
	uint64_t size;
	uint32_t alignment; /* in bytes */
	uint32_t flags;
	string_id
		name; /* as its declaration has it, without a keyword or scope; 0 if it has none */
	string_id file;
	uint32_t file_line;
	uint32_t last; /* a member */
};

enum part_kind {
	PART_VARIABLE,
	PART_OBJECT, /* known only by the type of a pointer to it */
	PART_MEMBER,
	PART_ELEMENT, /* of an array, whose stride is its size */
};

enum part_flag {
	PART_RECORD = 1 << 0,	  /* a struct or class that the program itself declares */
	PART_BITFIELD = 1 << 1,	  /* one or more */
	PART_INDEXED = 1 << 2,	  /* an object that the code reached by indexing a pointer */
	PART_MISALIGNED = 1 << 3, /* its type asks for a line's alignment, and did not get it */
	PART_FLOATING = 1 << 4,	  /* its start is unknown, and given as 0 */
	PART_VOLATILE = 1 << 5,	  /* qualifiers that `type` leaves out */
	PART_ATOMIC = 1 << 6,
	PART_ALIGNED = 1 << 7,	/* a variable with an alignment of its own, of a line at most */
	PART_STATICS = 1 << 8,	/* an object whose members are the static fields of a class */
	PART_INTERNAL = 1 << 9, /* a runtime's own, such as a header: no program can pad it */
	PART_LOCK = 1 << 10,	/* a runtime's lock, all of whose bytes are one unit */
};

/*
 * One step from an object down to a field: the object itself, a member or an element. The whole
 * row is the key, so two fields of one line that share a part lie in one instance of it.
 */
struct part {
	int64_t start;	/* from the line's first byte */
	uint64_t size;	/* 0 if unknown */
	uint32_t outer; /* the part that holds it; 0 for a variable or an object */
	uint32_t kind;
	uint32_t flags;
	string_id name; /* a variable's or member's own, an element's array; 0 for a base class */
	string_id next; /* only in profiles of version 0.1.0, where it tells rows apart */
	string_id type; /* "struct shard", "long[8]" */
	string_id file; /* that declares the variable or the member; for the others, the type */
	uint32_t file_line;
	uint32_t record; /* of its type; 0 if that is no struct, or cannot be declared */
};

/*
 * A named range of bytes on a line. Bytes of an object that no field covers are holes. Fields
 * overlap only where accesses used a union or bitfields in several ways.
 */
struct field {
	uint32_t line;
	uint32_t offset, size; /* cut to the line */
	string_id name;	       /* "counters.errors", "(struct session).hits", "table+0x48" */
	/* End of key. */
	string_id type;
	string_id file; /* of its declaration */
	uint32_t file_line;
	uint32_t language;
	uint32_t part; /* the innermost */
};

/* Names of the JVM's own data, by which the advice knows it. */
#define CARD_TABLE_NAME "<card table>"
#define CLASS_DATA_NAME "<class data>"
#define HEADER_NAME "<header>"
#define MONITOR_NAME "<monitor>"
#define PROFILE_NAME "<method profile>"

/* Whether a Java class or method is one of the JDK's, whose source the user cannot change. */
bool is_jdk_name(const char *name);

/* Whether it was read from the memory of a live process, and not from a file. */
#define field_is_from_runtime(field) ((field)->language == LANGUAGE_JAVA)

extern const struct section members_section, records_section, parts_section, fields_section;
