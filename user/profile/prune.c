/* profile_prune(): marks the rows worth keeping, then copies them to a new profile. */
#include "profile/copier.h"
#include "profile/merge.h"

/* A line is cut to size only while over 1/16 of the room is free: a few rows would misstate it. */
#define LEAST_ROOM_TO_CUT 16

/* Rows of these sections say nothing by themselves, so they live only while referred to. */
static const struct section *const dictionaries[] = {
	&dsos_section,	&frames_section, &codes_section, &stacks_section,  &tasks_section,
	&lines_section, &parts_section,	 &steps_section, &members_section, &records_section,
};

struct marks {
	bool *kept[MAX_SECTIONS]; /* by id */
	int count;		  /* of sections */
	int lines, accesses;	  /* indices of those sections */
	bool loses_sharing;	  /* some row of a line that shows sharing is not kept */
};

struct ranked {
	uint32_t id;
	uint32_t rows;
	uint64_t strength;
};

static int strongest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->strength, a->strength) ?: COMPARE(a->id, b->id);
}

static uint64_t signs_of_sharing(const struct access *access)
{
	return access_signs(access) +
	       (access->mem_class & MEM_CONTENDED ? access->seen[SEEN_SAMPLES] : 0);
}

/* One entry for each line, strongest first. */
static struct ranked *rank_lines(const struct profile *profile)
{
	struct ranked *lines = xcalloc(profile->lines.count, sizeof(*lines));

	table_for_each(id, &profile->lines)
		lines[id - 1].id = id;
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		if (access->line) {
			lines[access->line - 1].rows++;
			lines[access->line - 1].strength += signs_of_sharing(access);
		}
	}
	qsort(lines, profile->lines.count, sizeof(*lines), strongest_first);
	return lines;
}

/* Unmarks all but the `room` busiest rows of a line. */
static void cut_line(struct profile *profile, struct marks *marks, uint32_t line, uint32_t room)
{
	autofree VEC(struct ranked) rows = {};

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		if (access->line == line)
			vec_push(&rows, (struct ranked){ .id = id,
							 .strength = access->seen[SEEN_SAMPLES] +
								     signs_of_sharing(access) });
	}
	vec_sort(&rows, strongest_first);
	for (size_t i = room; i < rows.count; i++)
		marks->kept[marks->accesses][rows.items[i].id] = false;
	profile->lines.rows[line].partial = 1;
}

static uint32_t buddy_of(const struct profile *profile, uint32_t line)
{
	struct line key = profile->lines.rows[line];

	key.position ^= profile_line_size(profile);
	return table_find(&profile->lines.table, &key);
}

/* Marks the lines that show sharing, strongest first, and gives the room that is left. */
static uint32_t mark_shared_lines(struct profile *profile, struct marks *marks,
				  const struct ranked *ranked, uint32_t most_accesses)
{
	const struct ranked *end = ranked;
	uint32_t room = most_accesses, wanted = 0; /* by the lines that are still to come */

	for (; end < ranked + profile->lines.count && end->strength; end++)
		wanted += end->rows;
	marks->loses_sharing = wanted > room;
	for (const struct ranked *line = ranked; line < end; line++) {
		uint32_t rows = line->rows;

		wanted -= rows;
		if (rows > room) {
			if (room <= most_accesses / LEAST_ROOM_TO_CUT)
				continue;
			rows = room - MIN(wanted, room / 2);
			cut_line(profile, marks, line->id, rows);
		}
		marks->kept[marks->lines][line->id] = true;
		room -= rows;
	}
	return room;
}

static void mark_lines(struct profile *profile, struct marks *marks, uint32_t most_accesses)
{
	autofree struct ranked *ranked = rank_lines(profile);
	uint32_t room = mark_shared_lines(profile, marks, ranked, most_accesses);
	bool *kept = marks->kept[marks->lines];

	for (const struct ranked *line = ranked; line < ranked + profile->lines.count; line++) {
		if (!line->strength && line->rows <= room && kept[buddy_of(profile, line->id)]) {
			kept[line->id] = true;
			room -= line->rows;
		}
	}
}

static bool is_dictionary(const struct section *section)
{
	for (size_t i = 0; i < ARRAY_SIZE(dictionaries); i++)
		if (dictionaries[i] == section)
			return true;
	return false;
}

static void marks_init(struct marks *marks, const struct profile *profile)
{
	*marks = (struct marks){ .lines = section_index(lines_section.name) };
	marks->accesses = section_index(accesses_section.name);
	for (int index = 0; profile_sections[index]; index++) {
		const struct table *table = section_table(profile_sections[index], profile);
		bool is_root = !is_dictionary(profile_sections[index]);

		marks->count++;
		marks->kept[index] = xcalloc(table->count + 1UL, sizeof(bool));
		table_for_each(id, table)
			marks->kept[index][id] = is_root;
	}
}

static void marks_deinit(struct marks *marks)
{
	for (int index = 0; index < marks->count; index++)
		free(marks->kept[index]);
}

static bool is_about_lost_line(const struct marks *marks, const struct section *section,
			       const int *targets, const void *row)
{
	for (const struct column *column = section->columns; column->name; column++) {
		uint32_t line = column_get(column, row, 0);

		if (targets[column - section->columns] == marks->lines &&
		    column->rule == RULE_KEY && line && !marks->kept[marks->lines][line])
			return true;
	}
	return false;
}

/* References point only backwards, so one pass from the last row to the first finds them all. */
static void mark_references(const struct profile *profile, struct marks *marks, int index)
{
	const struct section *section = profile_sections[index];
	const struct table *table = section_table(section, profile);
	int targets[MAX_COLUMNS];

	section_targets(section, targets);
	for (uint32_t id = table->count; id; id--) {
		const void *row = table_row(table, id);

		if (section != &paths_section && is_about_lost_line(marks, section, targets, row))
			marks->kept[index][id] = false;
		if (!marks->kept[index][id])
			continue;
		for (const struct column *column = section->columns; column->name; column++) {
			int target = targets[column - section->columns];

			for (uint32_t i = 0; target >= 0 && i < column->count; i++)
				if (target != marks->lines)
					marks->kept[target][column_get(column, row, i)] = true;
		}
	}
}

static void copy_path(struct copier *copier, int section, uint32_t id)
{
	struct path path;

	copier_translate(copier, section, id, &path);
	if (!path.line)
		path.offset = 0;
	copier_add(copier, section, id, &path);
}

static void copy_marked(struct profile *into, const struct profile *from, const struct marks *marks)
{
	cleanup(copier_deinit) struct copier copier;

	copier_init(&copier, into, from);
	into->info = copier_info(&copier);
	for (int index = 0; index < marks->count; index++) {
		const struct section *section = profile_sections[index];

		table_for_each(id, section_table(section, from))
			if (marks->kept[index][id])
				(section == &paths_section ? copy_path : copier_copy)(&copier,
										      index, id);
	}
}

void profile_prune(struct profile *profile, uint32_t most_accesses)
{
	cleanup(marks_deinit) struct marks marks;
	struct profile pruned;

	marks_init(&marks, profile);
	mark_lines(profile, &marks, most_accesses);
	for (int index = marks.count; index--;)
		mark_references(profile, &marks, index);

	profile_init(&pruned);
	copy_marked(&pruned, profile, &marks);
	if (marks.loses_sharing)
		profile_add_caveat(
			&pruned, "pruned", false,
			"More accesses showed signs of sharing than a profile holds, so some of the weaker lines and accesses are left out. A narrower target or a shorter period keeps them.");
	profile_deinit(profile);
	*profile = pruned;
}
