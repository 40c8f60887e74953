/*
 * Describes each table of a profile, so that one piece of code can create, merge, save and load
 * them all. Saved profiles know sections and columns by these names: add freely, never rename.
 */
#pragma once

#include "base/table.h"

struct profile;

/* What becomes of a column when two rows have one key. */
enum column_rule {
	RULE_KEY,
	RULE_FIRST, /* the first value that is not 0 */
	RULE_SUM,
	RULE_OR,
	RULE_LEAST, /* the lowest value that is not 0 */
	RULE_SAME,  /* the value if both have it, and else the highest that there is */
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

/* Bounds on the schema itself, which a unit test checks. */
#define MAX_SECTIONS 40
#define MAX_COLUMNS 32
#define MAX_ROW_SIZE 1024

/* The one row of struct profile_info. It has no table. */
extern const struct section info_section;

/* What a column refers to, when that is not an index in profile_sections. */
enum {
	TARGET_NONE = -1,
	TARGET_STRINGS = -2,
};

/* The index in profile_sections, TARGET_STRINGS, or TARGET_NONE for NULL or an unknown name. */
int section_index(const char *name);

/* Looks up what each column refers to, once for a loop over many rows. */
void section_targets(const struct section *section, int targets[MAX_COLUMNS]);

/* Folds `from` into `into`, each column by its rule. Sums stop at their highest value. */
void row_combine(const struct section *section, void *into, const void *from);

/* Adds a row, or folds it into the one that has its key. Gives the id. */
uint32_t section_add(const struct section *section, struct profile *profile, const void *row);

/* Room for one row of any section. */
struct any_row {
	uint64_t words[MAX_ROW_SIZE / sizeof(uint64_t)];
};

static inline uint64_t column_get(const struct column *column, const void *row, uint32_t element)
{
	const void *values = (const char *)row + column->offset;

	return column->width == sizeof(uint32_t) ? ((const uint32_t *)values)[element]
						 : ((const uint64_t *)values)[element];
}

static inline void column_set(const struct column *column, void *row, uint32_t element,
			      uint64_t value)
{
	void *values = (char *)row + column->offset;

	if (column->width == sizeof(uint32_t))
		((uint32_t *)values)[element] = value;
	else
		((uint64_t *)values)[element] = value;
}

static inline uint64_t column_max(const struct column *column)
{
	return column->width == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
}
