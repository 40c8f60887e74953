#include "analyze/wording.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

/* The remedies of one kind that one sentence covers. */
struct group {
	VEC(const struct part *) parts;
	const struct part *first;
	enum language language;
};

struct wording wording_for(const struct profile *profile, uint32_t line, unsigned int alignment)
{
	return (struct wording){ profile, &profile->lines.rows[line], alignment, {} };
}

void say(struct wording *wording, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sentence_add_list(&wording->text, format, arguments);
	va_end(arguments);
}

char *wording_finish(struct wording *wording)
{
	char *text = sentence_finish(&wording->text);
	size_t length = strlen(text);

	if (length && text[length - 1] == ' ')
		text[length - 1] = '\0';
	text[0] = tolower((unsigned char)text[0]);
	return text;
}

static const char *text(struct wording *wording, string_id id)
{
	return profile_text(wording->profile, id);
}

static const struct part *outer_of(struct wording *wording, const struct part *part)
{
	return &wording->profile->parts.rows[part->outer];
}

static void say_place(struct wording *wording, const struct part *part)
{
	const char *file = text(wording, part->file);

	if (*file && part->file_line)
		say(wording, " (%s:%u)", basename(file), part->file_line);
}

static void say_names(struct wording *wording, const struct group *group, bool places)
{
	for (size_t i = 0; i < group->parts.count; i++) {
		say(wording, "%s`%s`", list_separator(i, group->parts.count),
		    text(wording, group->parts.items[i]->name));
		if (places)
			say_place(wording, group->parts.items[i]);
	}
}

/* An anonymous struct is known by what it is the type of. */
static void say_type(struct wording *wording, const struct part *part)
{
	while (!part->type && !part->name && part->outer)
		part = outer_of(wording, part);
	if (part->type)
		say(wording, "%s", text(wording, part->type));
	else
		say(wording, "the type of `%s`", text(wording, part->name));
}

static void say_alignment(struct wording *wording, bool attribute)
{
	if (wording->line->space == SPACE_KERNEL)
		say(wording, "____cacheline_aligned_in_smp");
	else if (attribute)
		say(wording, "__attribute__((aligned(%u)))", wording->alignment);
	else
		say(wording, "alignas(%u)", wording->alignment);
}

static void say_rust_wrapper(struct wording *wording)
{
	say(wording, "a #[repr(align(%u))] struct such as crossbeam's CachePadded",
	    wording->alignment);
}

/* "`a` and `b` a line each, " and how, which in Go the caller says. */
static void say_own_lines(struct wording *wording, const struct group *group, bool places,
			  bool attribute)
{
	bool many = group->parts.count > 1;

	say_names(wording, group, places);
	say(wording, many ? " a line each, " : " its own line, ");
	if (group->language == LANGUAGE_RUST) {
		say(wording, "by wrapping %s in ", many ? "each" : "it");
		say_rust_wrapper(wording);
	} else if (group->language != LANGUAGE_GO) {
		say(wording, "with ");
		say_alignment(wording, attribute);
	}
}

static void word_members(struct wording *wording, const struct group *group)
{
	bool many = group->parts.count > 1, bitfield = false;

	vec_for_each(part, &group->parts)
		bitfield |= (*part)->flags & PART_BITFIELD;
	say(wording, "Give ");
	say_own_lines(wording, group, false, bitfield); /* alignas is not allowed on a bitfield */
	if (group->language == LANGUAGE_GO)
		say(wording, "with a field _ [%u]byte before %s", wording->alignment,
		    many ? "each" : "it");
	say(wording, group->language == LANGUAGE_RUST ? ", in " : " in ");
	say_type(wording, outer_of(wording, group->first));
	say_place(wording, group->first);
	say(wording, ". ");
}

static void word_follower(struct wording *wording, const struct group *group)
{
	say(wording, "Put ");
	say_alignment(wording, false);
	say(wording, " on `%s` too, or it and the fields after it will join `%s`. ",
	    text(wording, group->first->next), text(wording, group->first->name));
}

static void word_variables(struct wording *wording, const struct group *group)
{
	bool many = group->parts.count > 1;

	say(wording, many ? "The linker put these variables side by side: give " : "Give ");
	say_own_lines(wording, group, true, false);
	if (group->language == LANGUAGE_GO)
		say(wording, "by putting %s in a struct between two fields _ [%u]byte",
		    many ? "each" : "it", wording->alignment);
	say(wording, ". ");
}

/* "add ... to struct shard (a.c:3)", which makes its size a multiple of a line. */
static void say_padded_record(struct wording *wording, const struct group *group)
{
	say(wording, "add ");
	if (group->language == LANGUAGE_RUST)
		say(wording, "#[repr(align(%u))]", wording->alignment);
	else if (group->language == LANGUAGE_GO)
		say(wording, "a last field _ [%u]byte", wording->alignment);
	else
		say_alignment(wording, group->language != LANGUAGE_CXX);
	say(wording, " to ");
	say_type(wording, group->first);
	say_place(wording, group->first);
}

static void say_wrapped_scalar(struct wording *wording, const struct group *group)
{
	say(wording, "wrap each in ");
	if (group->language == LANGUAGE_RUST) {
		say_rust_wrapper(wording);
	} else if (group->language == LANGUAGE_GO) {
		say(wording, "a struct with a last field _ [%u]byte", wording->alignment);
	} else {
		say(wording, "a struct with ");
		say_alignment(wording, false);
		say(wording, " on its one member");
	}
}

static void word_elements(struct wording *wording, const struct group *group)
{
	const struct part *element = group->first;
	bool record = element->flags & PART_RECORD;

	if (element->kind == PART_ELEMENT || !record)
		say(wording, "The elements of `%s`", text(wording, element->name));
	else
		say(wording, "The elements of this array of `%s`", text(wording, element->name));
	if (element->kind == PART_ELEMENT)
		say_place(wording, outer_of(wording, element));
	say(wording,
	    " have a size and stride of %lu byte%s, so neighbours share a line: ", element->size,
	    element->size == 1 ? "" : "s");
	if (record) {
		say_padded_record(wording, group);
	} else {
		say_wrapped_scalar(wording, group);
		say(wording, ", or have each thread work on a local copy and store it at the end");
	}
	say(wording, ". ");
}

static void word_allocation(struct wording *wording, const struct group *group)
{
	say(wording, "Each `%s` is a separate object that shares its line with a neighbour: ",
	    text(wording, group->first->name));
	if (group->first->flags & PART_RECORD)
		say_padded_record(wording, group);
	else
		say(wording, "round its size up to a multiple of %u bytes", wording->alignment);
	say(wording, ". ");
}

static void word_misaligned(struct wording *wording, const struct group *group)
{
	say(wording, "The declaration of ");
	say_type(wording, group->first);
	say_place(wording, group->first);
	say(wording, " asks for a line's alignment, but this one does not have it. ");
}

static void word_offsets(struct wording *wording, const struct group *group)
{
	(void)group;
	say(wording, "Put what each thread uses at least %u bytes from what another writes. ",
	    wording->alignment);
}

/* An alignment in a type means nothing to malloc(). */
static void word_placing(struct wording *wording, enum language language)
{
	unsigned int bytes = wording->alignment;

	if (wording->line->space == SPACE_SHARED)
		say(wording, "Keep it at a multiple of %u bytes in the shared mapping. ", bytes);
	else if (language == LANGUAGE_CXX)
		say(wording,
		    "From C++17, new and the containers honour that alignment; malloc does not. ");
	else if (language == LANGUAGE_C)
		say(wording,
		    "On the heap, allocate it with aligned_alloc(%u, size): malloc aligns to only 16 bytes. ",
		    bytes);
}

static bool goes_with(struct wording *wording, const struct remedy *a, const struct remedy *b)
{
	const struct part *parts = wording->profile->parts.rows;

	return a == b || (a->kind == b->kind && a->kind == REMEDY_VARIABLE) ||
	       (a->kind == b->kind && a->kind == REMEDY_MEMBER &&
		parts[a->part].outer == parts[b->part].outer);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE((*(const struct part **)left)->start, (*(const struct part **)right)->start);
}

static void word_group(struct wording *wording, const remedy_list *remedies,
		       const struct remedy *leader)
{
	static void (*const word[])(struct wording *, const struct group *) = {
		[REMEDY_MEMBER] = word_members,	       [REMEDY_FOLLOWER] = word_follower,
		[REMEDY_VARIABLE] = word_variables,    [REMEDY_ELEMENTS] = word_elements,
		[REMEDY_ALLOCATION] = word_allocation, [REMEDY_MISALIGNED] = word_misaligned,
		[REMEDY_OFFSETS] = word_offsets,
	};
	const struct profile *profile = wording->profile;
	struct group group = { .language = profile->fields.rows[leader->field].language };

	vec_for_each(remedy, remedies) {
		if (!goes_with(wording, leader, remedy))
			continue;
		if (remedy < leader)
			return;
		vec_push(&group.parts, &profile->parts.rows[remedy->part]);
	}
	vec_sort(&group.parts, compare_starts);
	group.first = group.parts.count ? group.parts.items[0] : profile->parts.rows;
	word[leader->kind](wording, &group);
	vec_free(&group.parts);
}

void word_remedies(struct wording *wording, const remedy_list *remedies)
{
	const struct profile *profile = wording->profile;
	enum language allocated = LANGUAGE_UNKNOWN;

	vec_for_each(remedy, remedies) {
		word_group(wording, remedies, remedy);
		if (remedy->part && outermost_part(profile, remedy->part)->kind == PART_OBJECT)
			allocated = profile->fields.rows[remedy->field].language;
	}
	if (allocated && wording->line->space != SPACE_KERNEL)
		word_placing(wording, allocated);
}
