/*
 * Describes each table of a profile, so that one piece of code can create, merge, save and load
 * them all. Saved profiles know sections and columns by these names: add freely, never rename.
 */
#pragma once

#include "profile/profile.h"

/* What becomes of a column when two rows have one key. */
enum column_rule {
	RULE_KEY,
	RULE_FIRST, /* the first value that is not 0 */
	RULE_SUM,
	RULE_OR,
};

struct column {
	const char *name;
	uint32_t offset;
	uint32_t width; /* 4 or 8 bytes */
	uint32_t count; /* 1, or the length of an array */
	enum column_rule rule;
	const char *refers_to; /* a section's name, "strings", or NULL for a plain number */
};

struct section {
	const char *name;
	size_t table_offset; /* in struct profile */
	size_t row_size;
	const struct column *columns; /* keys first; ends with a NULL name */
};

/* In the order of struct profile; ends with NULL. */
extern const struct section *const profile_sections[];

static inline struct table *section_table(const struct section *section,
					  const struct profile *profile)
{
	return (struct table *)((char *)profile + section->table_offset);
}

/* For the files that define sections, with ROW defined as the type of the row. */
#define COLUMN_OF(member, bytes, how, target)                                       \
	{                                                                           \
		.name = #member, .offset = offsetof(ROW, member), .width = (bytes), \
		.count = sizeof(((ROW *)0)->member) / (bytes), .rule = RULE_##how,  \
		.refers_to = (target)                                               \
	}
#define NUMBER(member, how) COLUMN_OF(member, sizeof(((ROW *)0)->member), how, NULL)
#define COUNTERS(member) COLUMN_OF(member, sizeof(uint64_t), SUM, NULL)
#define REFERENCE(member, how, target) COLUMN_OF(member, sizeof(uint32_t), how, #target)
#define STRING(member, how) REFERENCE(member, how, strings)
#define SECTION(table, ...)                                            \
	const struct section table##_section = {                       \
		.name = #table,                                        \
		.table_offset = offsetof(struct profile, table),       \
		.row_size = sizeof(ROW),                               \
		.columns = (const struct column[]){ __VA_ARGS__, {} }, \
	}
