#include "profile/storage/validate.h"

#include <string.h>

#include "base/cpulist.h"

/* XSAVE areas are the largest operands. */
#define MAX_ACCESS_SIZE UINT16_MAX
/* Four bits of type, and four of extended type. */
#define MAX_BRANCH_TYPE 31

static const struct {
	const struct section *section;
	const char *column;
	uint64_t least, most;
} ranges[] = {
	{ &info_section, "start_ns", 0, INT64_MAX },
	{ &dsos_section, "kind", 0, DSO_JIT },
	{ &dsos_section, "language", 0, LANGUAGE_GO },
	{ &dsos_section, "types", 0, TYPES_PRESENT },
	{ &codes_section, "kernel", 0, 1 },
	{ &codes_section, "access_size", 0, MAX_ACCESS_SIZE },
	{ &codes_section, "write_kind", 0, ACCESS_RMW },
	{ &cpus_section, "number", 0, MAX_CPUS - 1 },
	{ &cpus_section, "node", 0, MAX_NODES - 1 },
	{ &lines_section, "space", 0, SPACE_KERNEL },
	{ &lines_section, "partial", 0, 1 },
	{ &parts_section, "kind", 0, PART_ELEMENT },
	{ &fields_section, "line", 1, UINT32_MAX },
	{ &fields_section, "offset", 0, MAX_LINE_SIZE - 1 },
	{ &fields_section, "language", 0, LANGUAGE_JAVA },
	{ &accesses_section, "line", 1, UINT32_MAX },
	{ &accesses_section, "offset", 0, MAX_LINE_SIZE - 1 },
	{ &accesses_section, "size", 0, MAX_ACCESS_SIZE },
	{ &accesses_section, "kind", ACCESS_LOAD, ACCESS_RMW },
	{ &accesses_section, "mem_class", 0, (1ULL << MEM_COUNTER_COUNT) - 1 },
	{ &accesses_section, "skipped", 0, MOST_SKIPPED },
	{ &sites_section, "kind", 0, ACCESS_RMW },
	{ &timeline_section, "start_ns", 0, INT64_MAX },
	{ &branches_section, "type", 0, MAX_BRANCH_TYPE },
	{ &paths_section, "offset", 0, MAX_LINE_SIZE - 1 },
};

/* The rows of a section, with ids from 1. */
struct rows {
	const struct section *section;
	const char *first;
	uint32_t count;
};

static uint64_t value_of(const struct rows *rows, uint32_t id, const struct column *column,
			 uint32_t element)
{
	return column_get(column, rows->first + (id - 1) * rows->section->row_size, element);
}

struct value_range column_range(const struct profile *profile, const struct section *section,
				const struct column *column)
{
	struct value_range range = { .most = column_max(column) };
	int target = section_index(column->refers_to);

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (ranges[i].section == section && !strcmp(ranges[i].column, column->name))
			range = (struct value_range){ ranges[i].least, ranges[i].most };
	if (target == TARGET_STRINGS)
		range.most = profile_string_count(profile);
	else if (target != TARGET_NONE)
		range.most = section_table(profile_sections[target], profile)->count;
	return range;
}

static const char *chain_flaw(const struct rows *rows, const struct column *column)
{
	autofree uint16_t *depths = xcalloc(rows->count + 1UL, sizeof(*depths));

	table_for_each(id, rows) {
		uint32_t next = value_of(rows, id, column, 0);

		if (next >= id)
			return "refers forwards";
		depths[id] = depths[next] + 1;
		if (depths[id] > MAX_CHAIN_DEPTH)
			return "makes a chain that is deeper than the limit";
	}
	return NULL;
}

static const char *column_flaw(const struct profile *profile, const struct rows *rows,
			       const struct column *column)
{
	struct value_range range = column_range(profile, rows->section, column);
	uint64_t total = 0;

	table_for_each(id, rows) {
		for (uint32_t i = 0; i < column->count; i++) {
			uint64_t value = value_of(rows, id, column, i);

			if (value < range.least || value > range.most)
				return "is out of range";
			if (column->rule == RULE_SUM &&
			    __builtin_add_overflow(total, value, &total))
				return "adds up to more than 64 bits";
		}
	}
	if (column->refers_to && !strcmp(column->refers_to, rows->section->name))
		return chain_flaw(rows, column);
	return NULL;
}

static char *rows_flaw(const struct profile *profile, const struct rows *rows)
{
	for (const struct column *column = rows->section->columns; column->name; column++) {
		const char *flaw = column_flaw(profile, rows, column);

		if (flaw)
			return xasprintf("%s.%s %s", rows->section->name, column->name, flaw);
	}
	return NULL;
}

/* What a range for one column cannot say. */
static char *placement_flaw(const struct profile *profile)
{
	table_for_each(id, &profile->fields) {
		const struct field *field = &profile->fields.rows[id];

		if ((int64_t)field->offset + field->size > profile_line_size(profile))
			return xstrdup("a field runs past its line");
	}
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		if (access->cpu >= MAX_CPUS && access->cpu != CPU_UNKNOWN)
			return xstrdup("accesses.cpu is out of range");
		if (access->field && profile->fields.rows[access->field].line != access->line)
			return xstrdup("an access names a field of another line");
	}
	return NULL;
}

char *profile_flaw(const struct profile *profile)
{
	char *flaw = rows_flaw(profile,
			       &(struct rows){ &info_section, (const char *)&profile->info, 1 });

	for (const struct section *const *section = profile_sections; *section; section++) {
		const struct table *table = section_table(*section, profile);

		flaw = flaw
			       ?: rows_flaw(profile, &(struct rows){ *section, table_row(table, 1),
								     table->count });
	}
	return flaw ?: placement_flaw(profile);
}
