#include "unit/random_profile.h"

#include <string.h>

#include "arch/x86_64.h"
#include "profile/storage/validate.h"
#include "unit/unit.h"

static const char *const texts[] = {
	"a", "main", "/src/a.c", "<script>\"\x1b[2J", "größe", "\xff"
};

static uint64_t random_value(const struct profile *profile, const struct section *section,
			     const struct column *column, uint64_t *seed)
{
	struct value_range range = column_range(profile, section, column);
	uint64_t value = random_next(seed) >> random_below(seed, 64);

	if (column->rule == RULE_KEY && !column->refers_to && random_below(seed, 8))
		value %= 2;
	if (column->rule == RULE_SUM)
		value &= column_max(column) >> 16;
	if (range.most - range.least == UINT64_MAX)
		return value;
	return range.least + value % (range.most - range.least + 1);
}

static void random_row(const struct profile *profile, const struct section *section, void *row,
		       uint64_t *seed)
{
	for (const struct column *column = section->columns; column->name; column++)
		for (uint32_t i = 0; i < column->count; i++)
			column_set(column, row, i, random_value(profile, section, column, seed));
}

/* The rules that tie two columns together. */
static void make_consistent(const struct profile *profile, const struct section *section, void *row)
{
	if (section == &lines_section) {
		((struct line *)row)->position *= LINE_SIZE;
	} else if (section == &fields_section) {
		struct field *field = row;

		field->size %= LINE_SIZE - field->offset + 1;
	} else if (section == &accesses_section) {
		struct access *access = row;

		access->cpu %= 4;
		if (access->field)
			access->line = profile->fields.rows[access->field].line;
	}
}

void random_profile(struct profile *profile, uint64_t *seed, uint32_t rows)
{
	profile_init(profile);
	for (size_t i = 0, first = random_below(seed, ARRAY_SIZE(texts)); i < ARRAY_SIZE(texts);
	     i++)
		profile_string(profile, texts[(first + i) % ARRAY_SIZE(texts)]);
	random_row(profile, &info_section, &profile->info, seed);
	profile->info.engine = profile_string(profile, "timer");
	for (const struct section *const *section = profile_sections; *section; section++) {
		for (uint32_t left = random_below(seed, rows) + 1; left; left--) {
			struct any_row row = {};

			random_row(profile, *section, &row, seed);
			make_consistent(profile, *section, &row);
			table_intern(section_table(*section, profile), &row);
		}
	}
	assert_valid(profile);
}

static uint64_t row_print(const struct profile *profile, const struct section *section,
			  const void *row, bool only_key)
{
	uint64_t print = hash_bytes(section->name, strlen(section->name));

	for (const struct column *column = section->columns; column->name; column++) {
		int target = section_index(column->refers_to);

		for (uint32_t i = 0; i < column->count && (!only_key || column->rule == RULE_KEY);
		     i++) {
			uint64_t value = column_get(column, row, i);

			if (target == TARGET_STRINGS)
				value = hash_bytes(profile_text(profile, value),
						   strlen(profile_text(profile, value)));
			else if (target != TARGET_NONE)
				value = key_print(profile, target, value);
			print = hash_bytes((uint64_t[]){ print, value }, 2 * sizeof(uint64_t));
		}
	}
	return print;
}

uint64_t key_print(const struct profile *profile, int section, uint32_t id)
{
	const struct table *table = section_table(profile_sections[section], profile);

	return id ? row_print(profile, profile_sections[section], table_row(table, id), true) : 0;
}

uint64_t profile_print(const struct profile *profile)
{
	uint64_t print = row_print(profile, &info_section, &profile->info, false);

	for (const struct section *const *section = profile_sections; *section; section++) {
		const struct table *table = section_table(*section, profile);

		table_for_each(id, table)
			print += row_print(profile, *section, table_row(table, id), false);
	}
	return print;
}

void assert_valid(const struct profile *profile)
{
	autofree char *flaw = profile_flaw(profile);

	if (flaw)
		fail_msg("%s", flaw);
}
