#include "profile/schema.h"

#include <string.h>
#include <sys/param.h>

int section_index(const char *name)
{
	if (!name)
		return TARGET_NONE;
	for (int index = 0; profile_sections[index]; index++)
		if (!strcmp(profile_sections[index]->name, name))
			return index;
	return strcmp(name, "strings") == 0 ? TARGET_STRINGS : TARGET_NONE;
}

void section_targets(const struct section *section, int targets[MAX_COLUMNS])
{
	for (const struct column *column = section->columns; column->name; column++)
		targets[column - section->columns] = section_index(column->refers_to);
}

static uint64_t combine(const struct column *column, uint64_t old, uint64_t added)
{
	switch (column->rule) {
	case RULE_FIRST:
		return old ?: added;
	case RULE_SUM:
		return old + MIN(added, column_max(column) - old);
	case RULE_OR:
		return old | added;
	case RULE_LEAST:
		return old && added ? MIN(old, added) : old | added;
	case RULE_SAME:
		return old == added ? old : column_max(column);
	case RULE_KEY:
		break;
	}
	return old;
}

void row_combine(const struct section *section, void *into, const void *from)
{
	for (const struct column *column = section->columns; column->name; column++)
		for (uint32_t i = 0; i < column->count; i++)
			column_set(column, into, i,
				   combine(column, column_get(column, into, i),
					   column_get(column, from, i)));
}

/* An old row can gain a reference to a newer one of its own table, which the model forbids. */
static void clear_forward_references(const struct section *section, uint32_t id, void *row)
{
	for (const struct column *column = section->columns; column->name; column++)
		if (column->rule != RULE_KEY && column->refers_to &&
		    column_get(column, row, 0) >= id && !strcmp(column->refers_to, section->name))
			column_set(column, row, 0, 0);
}

uint32_t section_add(const struct section *section, struct profile *profile, const void *row)
{
	struct table *table = section_table(section, profile);
	uint32_t old_count = table->count;
	uint32_t id = table_intern(table, row);

	if (id <= old_count) {
		row_combine(section, table_row(table, id), row);
		clear_forward_references(section, id, table_row(table, id));
	}
	return id;
}
