#include "analyze/advice/remedy_text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

/* The remedies of one kind that one sentence covers. */
struct remedy_group {
	VEC(const struct part *) parts;
	const struct part *first;
	enum language language;
};

struct advice_text advice_text_for(const struct profile *profile, uint32_t line,
				   unsigned int alignment)
{
	return (struct advice_text){ profile, &profile->lines.rows[line], alignment, {} };
}

void say(struct advice_text *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sentence_add_list(&out->text, format, arguments);
	va_end(arguments);
}

char *advice_text_finish(struct advice_text *out)
{
	char *text = sentence_finish(&out->text);
	size_t length = strlen(text);

	if (length && text[length - 1] == ' ')
		text[length - 1] = '\0';
	text[0] = tolower((unsigned char)text[0]);
	return text;
}

static const char *text(struct advice_text *out, string_id id)
{
	return profile_text(out->profile, id);
}

static const struct part *outer_of(struct advice_text *out, const struct part *part)
{
	return &out->profile->parts.rows[part->outer];
}

static void say_place(struct advice_text *out, const struct part *part)
{
	const char *file = text(out, part->file);

	if (*file && part->file_line)
		say(out, " (%s:%u)", basename(file), part->file_line);
}

static void say_names(struct advice_text *out, const struct remedy_group *group, bool places)
{
	for (size_t i = 0; i < group->parts.count; i++) {
		say(out, "%s`%s`", list_separator(i, group->parts.count),
		    text(out, group->parts.items[i]->name));
		if (places)
			say_place(out, group->parts.items[i]);
	}
}

/* An anonymous struct is known by what it is the type of. */
static void say_type(struct advice_text *out, const struct part *part)
{
	while (!part->type && !part->name && part->outer)
		part = outer_of(out, part);
	if (part->type)
		say(out, "%s", text(out, part->type));
	else
		say(out, "the type of `%s`", text(out, part->name));
}

static void say_alignment(struct advice_text *out, bool attribute)
{
	if (out->line->space == SPACE_KERNEL)
		say(out, "____cacheline_aligned_in_smp");
	else if (attribute)
		say(out, "__attribute__((aligned(%u)))", out->alignment);
	else
		say(out, "alignas(%u)", out->alignment);
}

static void say_rust_wrapper(struct advice_text *out)
{
	say(out, "a #[repr(align(%u))] struct such as crossbeam's CachePadded", out->alignment);
}

/* "`a` and `b` a line each, " and how, which in Go the caller says. */
static void say_own_lines(struct advice_text *out, const struct remedy_group *group, bool places,
			  bool attribute)
{
	bool many = group->parts.count > 1;

	say_names(out, group, places);
	say(out, many ? " a line each, " : " its own line, ");
	if (group->language == LANGUAGE_RUST) {
		say(out, "by wrapping %s in ", many ? "each" : "it");
		say_rust_wrapper(out);
	} else if (group->language != LANGUAGE_GO) {
		say(out, "with ");
		say_alignment(out, attribute);
	}
}

static void explain_members(struct advice_text *out, const struct remedy_group *group)
{
	bool many = group->parts.count > 1, bitfield = false;

	vec_for_each(part, &group->parts)
		bitfield |= (*part)->flags & PART_BITFIELD;
	say(out, "Give ");
	say_own_lines(out, group, false, bitfield); /* alignas is not allowed on a bitfield */
	if (group->language == LANGUAGE_GO)
		say(out, "with a field _ [%u]byte before %s", out->alignment, many ? "each" : "it");
	say(out, group->language == LANGUAGE_RUST ? ", in " : " in ");
	say_type(out, outer_of(out, group->first));
	say_place(out, group->first);
	say(out, ". ");
}

static void explain_follower(struct advice_text *out, const struct remedy_group *group)
{
	say(out, "Put ");
	say_alignment(out, false);
	say(out, " on `%s` too, or it and the fields after it will join `%s`. ",
	    text(out, group->first->next), text(out, group->first->name));
}

static void explain_variables(struct advice_text *out, const struct remedy_group *group)
{
	bool many = group->parts.count > 1;

	say(out, many ? "The linker put these variables side by side: give " : "Give ");
	say_own_lines(out, group, true, false);
	if (group->language == LANGUAGE_GO)
		say(out, "by putting %s in a struct between two fields _ [%u]byte",
		    many ? "each" : "it", out->alignment);
	say(out, ". ");
}

/* "add ... to struct shard (a.c:3)", which makes its size a multiple of a line. */
static void say_padded_record(struct advice_text *out, const struct remedy_group *group)
{
	say(out, "add ");
	if (group->language == LANGUAGE_RUST)
		say(out, "#[repr(align(%u))]", out->alignment);
	else if (group->language == LANGUAGE_GO)
		say(out, "a last field _ [%u]byte", out->alignment);
	else
		say_alignment(out, group->language != LANGUAGE_CXX);
	say(out, " to ");
	say_type(out, group->first);
	say_place(out, group->first);
}

static void say_wrapped_scalar(struct advice_text *out, const struct remedy_group *group)
{
	say(out, "wrap each in ");
	if (group->language == LANGUAGE_RUST) {
		say_rust_wrapper(out);
	} else if (group->language == LANGUAGE_GO) {
		say(out, "a struct with a last field _ [%u]byte", out->alignment);
	} else {
		say(out, "a struct with ");
		say_alignment(out, false);
		say(out, " on its one member");
	}
}

static void explain_elements(struct advice_text *out, const struct remedy_group *group)
{
	const struct part *element = group->first;
	bool record = element->flags & PART_RECORD;

	if (element->kind == PART_ELEMENT || !record)
		say(out, "The elements of `%s`", text(out, element->name));
	else
		say(out, "The elements of this array of `%s`", text(out, element->name));
	if (element->kind == PART_ELEMENT)
		say_place(out, outer_of(out, element));
	say(out,
	    " have a size and stride of %lu byte%s, so neighbours share a line: ", element->size,
	    element->size == 1 ? "" : "s");
	if (record) {
		say_padded_record(out, group);
	} else {
		say_wrapped_scalar(out, group);
		say(out, ", or have each thread work on a local copy and store it at the end");
	}
	say(out, ". ");
}

static void explain_allocation(struct advice_text *out, const struct remedy_group *group)
{
	say(out, "Each `%s` is a separate object that shares its line with a neighbour: ",
	    text(out, group->first->name));
	if (group->first->flags & PART_RECORD)
		say_padded_record(out, group);
	else
		say(out, "round its size up to a multiple of %u bytes", out->alignment);
	say(out, ". ");
}

static void explain_misaligned(struct advice_text *out, const struct remedy_group *group)
{
	say(out, "The declaration of ");
	say_type(out, group->first);
	say_place(out, group->first);
	say(out, " asks for a line's alignment, but this one does not have it. ");
}

static void explain_offsets(struct advice_text *out, const struct remedy_group *group)
{
	(void)group;
	say(out, "Put what each thread uses at least %u bytes from what another writes. ",
	    out->alignment);
}

/* An alignment in a type means nothing to malloc(). */
static void explain_placing(struct advice_text *out, enum language language)
{
	unsigned int bytes = out->alignment;

	if (out->line->space == SPACE_SHARED)
		say(out, "Keep it at a multiple of %u bytes in the shared mapping. ", bytes);
	else if (language == LANGUAGE_CXX)
		say(out,
		    "From C++17, new and the containers honour that alignment; malloc does not. ");
	else if (language == LANGUAGE_C)
		say(out,
		    "On the heap, allocate it with aligned_alloc(%u, size): malloc aligns to only 16 bytes. ",
		    bytes);
}

static bool goes_with(struct advice_text *out, const struct remedy *a, const struct remedy *b)
{
	const struct part *parts = out->profile->parts.rows;

	return a == b || (a->kind == b->kind && a->kind == REMEDY_VARIABLE) ||
	       (a->kind == b->kind && a->kind == REMEDY_MEMBER &&
		parts[a->part].outer == parts[b->part].outer);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE((*(const struct part **)left)->start, (*(const struct part **)right)->start);
}

static void explain_group(struct advice_text *out, const remedy_list *remedies,
			  const struct remedy *leader)
{
	static void (*const explain[])(struct advice_text *, const struct remedy_group *) = {
		[REMEDY_MEMBER] = explain_members,	  [REMEDY_FOLLOWER] = explain_follower,
		[REMEDY_VARIABLE] = explain_variables,	  [REMEDY_ELEMENTS] = explain_elements,
		[REMEDY_ALLOCATION] = explain_allocation, [REMEDY_MISALIGNED] = explain_misaligned,
		[REMEDY_OFFSETS] = explain_offsets,
	};
	const struct profile *profile = out->profile;
	struct remedy_group group = { .language = profile->fields.rows[leader->field].language };

	vec_for_each(remedy, remedies) {
		if (!goes_with(out, leader, remedy))
			continue;
		if (remedy < leader)
			return;
		vec_push(&group.parts, &profile->parts.rows[remedy->part]);
	}
	vec_sort(&group.parts, compare_starts);
	group.first = group.parts.count ? group.parts.items[0] : profile->parts.rows;
	explain[leader->kind](out, &group);
	vec_free(&group.parts);
}

void explain_remedies(struct advice_text *out, const remedy_list *remedies)
{
	const struct profile *profile = out->profile;
	enum language allocated = LANGUAGE_UNKNOWN;

	vec_for_each(remedy, remedies) {
		explain_group(out, remedies, remedy);
		if (remedy->part && outermost_part(profile, remedy->part)->kind == PART_OBJECT)
			allocated = profile->fields.rows[remedy->field].language;
	}
	if (allocated && out->line->space != SPACE_KERNEL)
		explain_placing(out, allocated);
}
