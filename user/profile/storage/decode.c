#include "base/reader.h"
#include "profile/container.h"
#include "profile/schema.h"
#include "profile/storage/encoding.h"
#include "profile/storage/validate.h"

/* A section of the file. Its ids are not the profile's: rows that we cannot tell apart fold. */
struct stored {
	struct reader body; /* `at` is NULL if the file lacks the section */
	uint64_t row_count;
	uint32_t *ids;
	uint32_t done; /* rows read so far: the only ones that may be referred to */
};

struct decoder {
	struct profile *profile;
	struct stored strings, info, tables[MAX_SECTIONS];
};

struct column_cursor {
	const struct column *column;
	uint32_t element;
	const struct stored *target;
	bool is_delta;
	uint64_t value;
	struct reader bytes;
};

typedef VEC(struct column_cursor) cursor_vec;

static struct reader read_sized(struct reader *reader)
{
	uint64_t size = read_varint(reader);

	return read_part(reader, size);
}

static void decoder_deinit(struct decoder *decoder)
{
	free(decoder->strings.ids);
	for (int index = 0; index < MAX_SECTIONS; index++)
		free(decoder->tables[index].ids);
}

/* NULL for a name that we do not know, or no name. */
static struct stored *stored_named(struct decoder *decoder, const char *name)
{
	int index = section_index(name);

	if (index == TARGET_NONE)
		return name && !strcmp(name, info_section.name) ? &decoder->info : NULL;
	return index == TARGET_STRINGS ? &decoder->strings : &decoder->tables[index];
}

static char *find_sections(struct decoder *decoder, struct reader file)
{
	uint64_t room = MAX_ENCODED_ROWS;

	while (file.left) {
		const char *name = read_string(&file);
		struct reader body = read_sized(&file);
		struct stored *stored = stored_named(decoder, name);

		if (file.overrun)
			return xstrdup("a section runs past the end");
		if (!stored)
			continue;
		if (stored->body.at)
			return xasprintf("it has two %s sections", name);
		stored->row_count = read_varint(&body);
		stored->body = body;
		if (stored->row_count > room)
			return xasprintf("it has more rows than the limit of %lu",
					 MAX_ENCODED_ROWS);
		/* Only one row can be all zeros; each other takes a byte. */
		if (body.overrun || stored->row_count > body.left + 1)
			return xasprintf("section %s is too short for its rows", name);
		room -= stored->row_count;
	}
	return decoder->info.row_count == 1 ? NULL : xstrdup("it has no info section of one row");
}

static char *decode_strings(struct decoder *decoder)
{
	struct stored *stored = &decoder->strings;

	stored->ids = xcalloc(stored->row_count + 1, sizeof(*stored->ids));
	while (stored->done < stored->row_count) {
		const char *text = read_string(&stored->body);

		if (stored->body.overrun)
			return xstrdup("a string runs past the end of its section");
		if (strlen(text) > MAX_STRING_BYTES)
			return xasprintf("a string is past the limit of %lu bytes",
					 MAX_STRING_BYTES);
		stored->ids[++stored->done] = profile_string(decoder->profile, text);
	}
	return NULL;
}

static const struct column *column_named(const struct section *section, const char *name)
{
	for (const struct column *column = section->columns; column->name; column++)
		if (!strcmp(column->name, name))
			return column;
	return NULL;
}

static char *find_columns(struct decoder *decoder, const struct section *section,
			  struct reader body, cursor_vec *cursors)
{
	while (body.left) {
		const struct column *column = column_named(section, read_string(&body));
		uint64_t element = read_varint(&body);
		uint64_t coding = read_varint(&body);
		struct reader bytes = read_sized(&body);

		if (body.overrun)
			return xasprintf("a column runs past the end of section %s", section->name);
		if (!column || element >= column->count)
			continue;
		if (coding > CODING_DELTA)
			return xasprintf("%s.%s has an unknown coding", section->name,
					 column->name);
		vec_for_each(other, cursors)
			if (other->column == column && other->element == element)
				return xasprintf("%s.%s comes twice", section->name, column->name);
		vec_push(cursors, (struct column_cursor){
					  .column = column,
					  .element = element,
					  .target = stored_named(decoder, column->refers_to),
					  .is_delta = coding == CODING_DELTA,
					  .bytes = bytes,
				  });
	}
	return NULL;
}

/* Fills in a row that is all zeros. */
static char *decode_row(const struct section *section, cursor_vec *cursors, void *row)
{
	vec_for_each(cursor, cursors) {
		const struct column *column = cursor->column;
		uint64_t value = read_varint(&cursor->bytes);

		if (cursor->is_delta)
			value = cursor->value += value >> 1 ^ -(value & 1);
		if (cursor->bytes.overrun)
			return xasprintf("%s.%s has too few values", section->name, column->name);
		if (value > (cursor->target ? cursor->target->done : column_max(column)))
			return xasprintf("%s.%s is out of range", section->name, column->name);
		if (value && cursor->target)
			value = cursor->target->ids[value];
		column_set(column, row, cursor->element, value);
	}
	return NULL;
}

static char *decode_info(struct decoder *decoder)
{
	autofree cursor_vec cursors = {};

	return find_columns(decoder, &info_section, decoder->info.body, &cursors)
		       ?: decode_row(&info_section, &cursors, &decoder->profile->info);
}

static char *decode_table(struct decoder *decoder, int index)
{
	const struct section *section = profile_sections[index];
	struct stored *stored = &decoder->tables[index];
	autofree cursor_vec cursors = {};
	char *flaw = find_columns(decoder, section, stored->body, &cursors);
	struct any_row row;

	stored->ids = xcalloc(stored->row_count + 1, sizeof(*stored->ids));
	while (!flaw && stored->done < stored->row_count) {
		memset(&row, 0, section->row_size);
		flaw = decode_row(section, &cursors, &row);
		stored->ids[++stored->done] = section_add(section, decoder->profile, &row);
	}
	return flaw;
}

/* Profiles of 0.1.0 have only the cgroup. */
static void name_containers(struct profile *profile)
{
	table_for_each(id, &profile->tasks) {
		struct task *task = &profile->tasks.rows[id];

		task->container = task->container ?: container_short_id(profile, task->cgroup);
	}
}

char *profile_decode(struct profile *profile, const void *bytes, size_t size)
{
	cleanup(decoder_deinit) struct decoder decoder = { .profile = profile };
	char *flaw = find_sections(&decoder, reader_of(bytes, size));

	flaw = flaw ?: decode_strings(&decoder);
	flaw = flaw ?: decode_info(&decoder);
	for (int index = 0; profile_sections[index]; index++)
		flaw = flaw ?: decode_table(&decoder, index);
	flaw = flaw ?: profile_flaw(profile);
	if (!flaw)
		name_containers(profile);
	return flaw;
}
