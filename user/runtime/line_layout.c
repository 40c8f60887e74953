#include "runtime/line_layout.h"

#include <string.h>

#define MOST_TITLE_NAMES 3
#define RUNTIME_FLAGS (PART_RECORD | PART_STATICS | PART_INTERNAL | PART_LOCK)

struct writer {
	struct profile *profile;
	uint32_t line;
	enum language language;
	uint64_t used;
	const struct line_object *object;
	uint32_t part;	  /* the object's */
	uint64_t unnamed; /* its bytes that have no field yet */
};

static uint64_t bytes_on_line(int64_t start, uint64_t size)
{
	int64_t first = MAX(start, 0), end = MIN(start + (int64_t)size, MAX_LINE_SIZE);

	return first < end ? byte_mask(first, end - first) : 0;
}

uint64_t line_object_bytes(const struct line_object *object)
{
	return bytes_on_line(object->start, object->size);
}

static const char *text_of(const struct writer *writer, uint16_t offset)
{
	return answer_text_at(&writer->object->type->text, offset);
}

static string_id string_of(const struct writer *writer, uint16_t offset)
{
	return profile_string(writer->profile, text_of(writer, offset));
}

/* `bytes` are one run. */
static void add_field(struct writer *writer, uint64_t bytes, const char *name, uint32_t part)
{
	struct profile *profile = writer->profile;
	string_id type = part == writer->part ? 0 : profile->parts.rows[part].type;

	writer->unnamed &= ~bytes;
	table_id(&profile->fields, .line = writer->line, .offset = __builtin_ctzll(bytes),
		 .size = __builtin_popcountll(bytes), .name = profile_string(profile, name),
		 .type = type, .file = profile->parts.rows[part].file, .language = writer->language,
		 .part = part);
}

static void add_member(struct writer *writer, const struct runtime_member *member)
{
	int64_t start = writer->object->start + member->offset;
	uint64_t bytes = bytes_on_line(start, member->size);

	if (!bytes || bytes & ~writer->unnamed)
		return;

	autofree char *name =
		xasprintf("%s.%s", text_of(writer, member->owner), text_of(writer, member->name));

	add_field(writer, bytes, name,
		  table_id(&writer->profile->parts, .start = start, .size = member->size,
			   .outer = writer->part, .kind = PART_MEMBER,
			   .flags = member->flags & RUNTIME_FLAGS,
			   .name = string_of(writer, member->name),
			   .type = string_of(writer, member->type),
			   .file = string_of(writer, member->file)));
}

/* An index into a runtime's own table differs in each run, and tells the user nothing. */
static char *spell_elements(const struct writer *writer, uint64_t first, uint64_t last)
{
	const struct runtime_type *type = writer->object->type;
	const char *array = text_of(writer, type->name);

	if (type->flags & PART_INTERNAL)
		return xasprintf("%s[]", array);
	return first == last ? xasprintf("%s[%lu]", array, first)
			     : xasprintf("%s[%lu..%lu]", array, first, last);
}

/* Neighbouring elements that nobody used make one field. */
static void add_elements(struct writer *writer)
{
	const struct runtime_type *type = writer->object->type;
	int64_t each = type->element_size, base = writer->object->start + type->elements_start;
	int64_t end = MIN(writer->object->start + (int64_t)writer->object->size, MAX_LINE_SIZE);

	for (int64_t at = base < 0 ? base % each : base, next; at < end; at = next) {
		bool idle = !(bytes_on_line(at, each) & writer->used);

		next = at + each;
		while (idle && next < end && !(bytes_on_line(next, each) & writer->used))
			next += each;

		uint64_t bytes = bytes_on_line(at, next - at);
		autofree char *name =
			spell_elements(writer, (at - base) / each, (next - base) / each - 1);

		if (bytes & ~writer->unnamed)
			continue;
		add_field(writer, bytes, name,
			  table_id(&writer->profile->parts, .start = at, .size = next - at,
				   .outer = writer->part, .kind = PART_ELEMENT,
				   .flags = type->flags & PART_INTERNAL,
				   .name = string_of(writer, type->name),
				   .type = string_of(writer, type->element_type)));
	}
}

static void lay_out_object(struct writer *writer, const struct line_object *object)
{
	const struct runtime_type *type = object->type;

	writer->object = object;
	writer->unnamed = line_object_bytes(object);
	writer->part = table_id(
		&writer->profile->parts, .start = object->start, .size = object->size,
		.kind = PART_OBJECT, .flags = type->flags & RUNTIME_FLAGS,
		.name = string_of(writer, type->name), .type = string_of(writer, type->name),
		.file = string_of(writer, type->file));
	for (uint32_t i = 0; i < type->member_count; i++)
		add_member(writer, &type->members[i]);
	if (type->element_size)
		add_elements(writer);
	/* Bytes that may not be padding go by the object's name. Adding the lowest bit clears a
	 * run. */
	while (!type->complete && writer->unnamed)
		add_field(writer,
			  writer->unnamed &
				  ~(writer->unnamed + (writer->unnamed & -writer->unnamed)),
			  text_of(writer, type->name), writer->part);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct line_object *)left)->start,
		       ((const struct line_object *)right)->start);
}

void lay_out_line(struct profile *profile, uint32_t line, const struct line_objects *objects,
		  uint64_t used)
{
	struct writer writer = { profile, line, objects->language, .used = used };
	struct line_objects sorted = *objects;
	struct line *row = &profile->lines.rows[line];
	string_id titled[MOST_LINE_OBJECTS];
	int count = 0;

	qsort(sorted.items, sorted.count, sizeof(*sorted.items), compare_starts);
	for (const struct line_object *object = sorted.items; object < sorted.items + sorted.count;
	     object++) {
		lay_out_object(&writer, object);

		string_id name = string_of(&writer, object->type->name);
		bool skipped = !(line_object_bytes(object) & used) || count > MOST_TITLE_NAMES;

		for (int i = 0; i < count; i++)
			skipped |= titled[i] == name;
		if (skipped)
			continue;

		autofree char *title =
			xasprintf("%s%s%s", profile_text(profile, row->data), count ? ", " : "",
				  count < MOST_TITLE_NAMES ? profile_text(profile, name) : "...");

		row->data = profile_string(profile, title);
		row->type = count ? 0 : name;
		titled[count++] = name;
	}
}
