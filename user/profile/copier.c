#include "profile/copier.h"

#include <string.h>

void copier_init(struct copier *copier, struct profile *into, const struct profile *from)
{
	*copier = (struct copier){
		.into = into,
		.from = from,
		.strings = xcalloc(profile_string_count(from) + 1UL, sizeof(string_id)),
	};
	for (int index = 0; profile_sections[index]; index++) {
		const struct section *section = profile_sections[index];

		copier->ids[index] =
			xcalloc(section_table(section, from)->count + 1UL, sizeof(uint32_t));
		section_targets(section, copier->targets[index]);
	}
}

void copier_deinit(struct copier *copier)
{
	for (int index = 0; profile_sections[index]; index++)
		free(copier->ids[index]);
	free(copier->strings);
}

string_id copier_string(struct copier *copier, string_id id)
{
	if (id && !copier->strings[id])
		copier->strings[id] = profile_string(copier->into, profile_text(copier->from, id));
	return copier->strings[id];
}

static void translate(struct copier *copier, const struct section *section, const int *targets,
		      void *row)
{
	for (const struct column *column = section->columns; column->name; column++) {
		int target = targets[column - section->columns];

		for (uint32_t i = 0; target != TARGET_NONE && i < column->count; i++) {
			uint32_t id = column_get(column, row, i);

			column_set(column, row, i,
				   target == TARGET_STRINGS ? copier_string(copier, id)
							    : copier->ids[target][id]);
		}
	}
}

struct profile_info copier_info(struct copier *copier)
{
	struct profile_info info = copier->from->info;
	int targets[MAX_COLUMNS];

	section_targets(&info_section, targets);
	translate(copier, &info_section, targets, &info);
	return info;
}

void copier_translate(struct copier *copier, int section, uint32_t id, void *row)
{
	const struct table *table = section_table(profile_sections[section], copier->from);

	memcpy(row, table_row(table, id), table->row_size);
	translate(copier, profile_sections[section], copier->targets[section], row);
}

void copier_add(struct copier *copier, int section, uint32_t id, const void *row)
{
	copier->ids[section][id] = section_add(profile_sections[section], copier->into, row);
}

void copier_copy(struct copier *copier, int section, uint32_t id)
{
	struct any_row row;

	copier_translate(copier, section, id, &row);
	copier_add(copier, section, id, &row);
}

static void pull(struct copier *copier, int index, uint32_t id)
{
	const struct section *section = profile_sections[index];
	const void *row = table_row(section_table(section, copier->from), id);

	if (!id || copier->ids[index][id])
		return;
	for (const struct column *column = section->columns; column->name; column++) {
		int target = copier->targets[index][column - section->columns];

		for (uint32_t i = 0; target >= 0 && i < column->count; i++)
			pull(copier, target, column_get(column, row, i));
	}
	copier_copy(copier, index, id);
}

uint32_t copier_pull(struct copier *copier, const struct section *section, uint32_t id)
{
	int index = section_index(section->name);

	pull(copier, index, id);
	return copier->ids[index][id];
}
