#include "analyze/findings/clusters.h"

#include <string.h>

#include "analyze/findings/locks.h"
#include "analyze/findings/transfers.h"

/* What an access has in common with those on other lines. */
struct cause {
	uint64_t name; /* a hash or a string; 0 if it goes by its code */
	uint32_t code, caller;
	/* End of key. */
	uint32_t line; /* the first that had it */
};

/*
 * A program has arrays and classes of the JDK for any number of purposes, so those go by their
 * code. One row of a JIT's code stands for all accesses of a source line, so it joins only one
 * class.
 */
static int managed_causes_of(const struct profile *profile, const struct access *access,
			     struct cause causes[2])
{
	const struct field *field = &profile->fields.rows[access->field];
	const struct part *object = outermost_part(profile, field->part);

	causes[0] = (struct cause){ .name = object->name, .code = access->code };
	causes[1] = (struct cause){ .name = field->name };
	return object->flags & (PART_RECORD | PART_INTERNAL) ? 2 : 1;
}

/*
 * Gives the number of its causes. A field of a variable has none, as it lies on one line. An
 * instruction that has a type accesses no other, so it joins lines whose fields differ.
 */
static int causes_of(const struct profile *profile, const struct access *access,
		     struct cause causes[2])
{
	const struct field *field = &profile->fields.rows[access->field];
	const char *name = profile_text(profile, field->name);
	size_t length = strcspn(name, "[");
	bool named = *name && !strchr(name, '+'), in_lock = is_lock_code(profile, access->code);
	bool by_type =
		name[0] == '(' || outermost_part(profile, field->part)->kind != PART_VARIABLE;
	int count = 0;

	if (field_is_from_runtime(field))
		return managed_causes_of(profile, access, causes);
	/* All mutexes have one type and one code, so it takes the caller to tell their tables
	 * apart. */
	if (named && (by_type ? !in_lock : name[length]))
		causes[count++] = (struct cause){ .name = hash_bytes(name, length) | 1 };
	if (!named || by_type)
		causes[count++] = (struct cause){
			.code = access->code,
			.caller = in_lock ? profile->stacks.rows[access->stack].code : 0,
		};
	return count;
}

static uint32_t root_of(uint32_t *parents, uint32_t line)
{
	while (parents[line] != line)
		line = parents[line] = parents[parents[line]];
	return line;
}

static void unite(uint32_t *parents, uint32_t a, uint32_t b)
{
	a = root_of(parents, a);
	b = root_of(parents, b);
	parents[MAX(a, b)] = MIN(a, b);
}

static bool has_signs(const struct gathered *gathered, const struct line_group *line)
{
	for (uint32_t i = 0; i < line->count; i++)
		if (signs_of(gathered, gathered->accesses[line->first + i].row))
			return true;
	return false;
}

uint32_t *cluster_lines(const struct gathered *gathered)
{
	uint32_t *parents = xcalloc(gathered->groups.count + 1, sizeof(*parents));
	TABLE(struct cause) causes;
	struct cause own[2];

	table_init(&causes.table, sizeof(struct cause), offsetof(struct cause, line));
	table_for_each(id, &gathered->groups) {
		const struct line_group *line = &gathered->groups.rows[id];

		if (!has_signs(gathered, line))
			continue;
		parents[id] = id;
		for (uint32_t i = 0; i < line->count; i++) {
			int count = causes_of(gathered->profile,
					      gathered->accesses[line->first + i].row, own);

			while (count--) {
				own[count].line = id;

				uint32_t first = table_intern(&causes.table, &own[count]);

				unite(parents, id, causes.rows[first].line);
			}
		}
	}
	table_for_each(id, &gathered->groups)
		parents[id] = root_of(parents, id);
	table_deinit(&causes.table);
	return parents;
}
