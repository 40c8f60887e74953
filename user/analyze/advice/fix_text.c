#include "analyze/advice/fix_text.h"

#include <string.h>

#include "analyze/advice/kernel_entries.h"
#include "analyze/findings/identity.h"
#include "arch/sum.h"

/* A longer name is given without its type arguments. */
#define LONGEST_SUBJECT 48

struct writer {
	struct sentence text;
	const struct profile *profile;
	const struct usage *usage;
	const struct dialect *dialect;
	const struct part *part;
	struct fix *fix;
};

#define say(writer, ...) sentence_add(&(writer)->text, __VA_ARGS__)

void add_name(name_set *names, char *name)
{
	autofree char *owned = name;

	vec_for_each(known, names)
		if (!strcmp(*known, name))
			return;
	vec_push(names, take(owned));
}

void say_list(struct sentence *text, name_set *names, size_t most)
{
	size_t shown = MIN(names->count, most);

	for (size_t i = 0; i < shown; i++)
		sentence_add(text, "%s%s",
			     !i			     ? ""
			     : i + 1 == names->count ? " and "
						     : ", ",
			     names->items[i]);
	if (shown < names->count)
		sentence_add(text, " and %zu more", names->count - shown);
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

char *quote_use(const struct usage *usage, const struct use *use)
{
	const struct profile *profile = usage->profile;
	const struct field *field = &profile->fields.rows[use->field];
	autofree char *whole =
		is_group(usage->finding)
			? plain_field_name(profile, &(struct access){ .field = use->field })
			: xstrdup(profile_text(profile, field->name));
	autofree char *name = without_arguments(whole);

	if (!use->field)
		return xasprintf("the data at 0x%x", offset_in_finding(usage, use));
	/* Its angle brackets hold no type arguments. */
	if (field_is_from_runtime(field))
		return xasprintf("`%s`", whole);
	for (size_t level = use->levels.count; level-- > 1;) {
		const struct level *each = &use->levels.items[level];
		char *last = strrchr(name, '.');

		if (each->owner != OWNER_LIBRARY)
			break;
		if (last && !strcmp(last + 1, profile_text(profile, each->part->name)))
			*last = '\0';
	}
	return xasprintf("`%s`", name);
}

void say_shared(struct sentence *text, const struct usage *usage)
{
	name_set names = {};

	vec_for_each(use, &usage->uses)
		if (use->contested && (use->field || !is_group(usage->finding)))
			add_name(&names, quote_use(usage, use));
	if (!names.count)
		sentence_add(text, "the same bytes");
	say_list(text, &names, MAX_LISTED_NAMES);
}

static const char *text_of(const struct writer *writer, string_id id)
{
	return profile_text(writer->profile, id);
}

static const char *text_or_null(const struct writer *writer, string_id id)
{
	return id ? text_of(writer, id) : NULL;
}

static void say_place(struct sentence *text, const char *file, uint32_t line)
{
	if (file && line)
		sentence_add(text, " (%s:%u)", basename(file), line);
}

/* Notes what the fix changes: a struct by its type, and anything else by its name. */
static void find_subject(struct writer *writer)
{
	const struct declared_record *record = fix_record(writer->profile, writer->fix);
	const struct part *part = writer->part;
	struct fix *fix = writer->fix;
	bool by_type = changes_struct(fix->kind) || fix->kind == FIX_ALLOCATE_ALIGNED;

	/* A nameless struct, or an element, is known by what holds it. */
	while (part->outer && (by_type ? !part->type && !part->name : part->kind == PART_ELEMENT))
		part = &writer->profile->parts.rows[part->outer];
	fix->subject = text_or_null(writer, by_type && part->type ? part->type : part->name);
	fix->file = text_or_null(writer, by_type && record->file ? record->file : part->file);
	fix->file_line = by_type && record->file ? record->file_line : part->file_line;
	/* For a variable or a member, that is where it is declared, and not its type. */
	if (by_type && !record->file && (part->kind == PART_VARIABLE || part->kind == PART_MEMBER))
		fix->file = NULL;
}

static void say_subject(struct writer *writer, const char *otherwise)
{
	const struct fix *fix = writer->fix;

	if (!fix->subject) {
		say(writer, "%s", otherwise);
		return;
	}

	autofree char *name = strlen(fix->subject) > LONGEST_SUBJECT
				      ? without_arguments(fix->subject)
				      : xstrdup(fix->subject);

	say(writer, "%s`%s`",
	    changes_struct(fix->kind) && !writer->part->type ? "the type of " : "", name);
	say_place(&writer->text, fix->file, fix->file_line);
}

static void say_sentence(struct writer *writer, const char *sentence)
{
	if (sentence)
		say(writer, " %s", sentence);
}

static void say_growth(struct writer *writer, const char *what)
{
	const struct fix *fix = writer->fix;

	/* The kernel's own macro decides its sizes. */
	if (!fix->size_before || !fix->size_after || fix->dialect == &kernel_dialect)
		return;
	if (fix->size_after == fix->size_before)
		say(writer, " %s stays at %lu bytes.", what, fix->size_before);
	else
		say(writer, " %s goes from %lu to %lu bytes.", what, fix->size_before,
		    fix->size_after);
}

static void add_member_name(name_set *names, const struct writer *writer,
			    const struct declared_member *row)
{
	if (row->name || row->flags & MEMBER_BASE)
		add_name(names, xasprintf("`%s`", text_of(writer, row->name ?: row->declaration)));
	else
		add_name(names, xasprintf("the member at offset %lu", row->offset));
}

static void add_used(name_set *names, const struct writer *writer, const struct member_group *group)
{
	vec_for_each(member, &group->members)
		if (member->used)
			add_member_name(names, writer, &member->row);
}

/* What is written is what moves, wherever the line then has to start. */
static void say_goal(struct writer *writer)
{
	const struct member_group *mover = NULL;
	name_set moved = {}, others = {};
	size_t writers = 0;

	vec_for_each(group, &writer->fix->groups) {
		mover = group->written ? group : mover;
		writers += group->written;
	}
	vec_for_each(group, &writer->fix->groups)
		add_used(group == mover && writers <= 2 ? &moved : &others, writer, group);

	size_t count = others.count;

	if (writers > 2) {
		say(writer, "Separate ");
		say_list(&writer->text, &others, MAX_LISTED_NAMES);
		say(writer, " by the threads that use them");
		return;
	}
	say(writer, "Move ");
	say_list(&writer->text, &moved, MAX_LISTED_NAMES);
	say(writer, " away from %s", count ? "" : "the other fields");
	say_list(&writer->text, &others, MAX_LISTED_NAMES);
	if (count && writers == 1)
		say(writer, ", which %s only read", count == 1 ? "is" : "are");
}

static void say_split(struct writer *writer)
{
	const struct dialect *dialect = writer->dialect;
	const struct fix *fix = writer->fix;
	name_set parted = {};

	vec_for_each(group, &fix->groups)
		if (group->members.items->parted)
			add_member_name(&parted, writer, &group->members.items->row);
	say_goal(writer);
	say(writer, ": in ");
	say_subject(writer, "their struct");
	say(writer, ", %s", fix->reordered ? "group the fields by their users" : "");
	if (parted.count) {
		say(writer, "%s%s ", fix->reordered ? ", then " : "", dialect->part);
		say_list(&writer->text, &parted, SIZE_MAX);
	} else if (!fix->reordered) {
		say(writer, "%s the next field", dialect->part);
	}
	if (fix->padded && dialect->uses_gaps)
		say(writer, ", and %s",
		    fix->fenced && dialect->fence ? dialect->fence : dialect->pad);
	say(writer, ".");
	say_growth(writer, "It");
	say_sentence(writer, writer->part->record ? dialect->caution : NULL);
	say_sentence(writer, fix->reordered ? dialect->reorder : NULL);
}

static void say_padded_struct(struct writer *writer)
{
	const struct dialect *dialect = writer->dialect;

	say(writer, "Give each ");
	say_subject(writer, "of these structs");
	say(writer, " lines of its own, and keep its fields together: %s.",
	    writer->fix->fenced && dialect->fence ? dialect->fence : dialect->pad);
	say_growth(writer, "It");
}

static void say_wrapping(struct writer *writer, const char *what)
{
	struct fix *fix = writer->fix;

	say(writer, "%s.", writer->dialect->wrap);
	if (fix->parts.count != 1)
		return;
	fix->size_before = writer->part->size;
	fix->size_after = writer->dialect->pads_by_gaps
				  ? fix->size_before + (fix->fenced + 1UL) * APART
				  : roundup(fix->size_before, APART);
	say_growth(writer, what);
}

static void say_padded_variables(struct writer *writer)
{
	name_set names = {};

	vec_for_each(id, &writer->fix->parts) {
		const struct part *part = &writer->profile->parts.rows[*id];
		struct sentence name = {};

		sentence_add(&name, "`%s`", text_of(writer, part->name));
		say_place(&name, text_or_null(writer, part->file), part->file_line);
		add_name(&names, sentence_finish(&name));
	}
	say(writer, "Move ");
	say_list(&writer->text, &names, SIZE_MAX);
	say(writer, writer->fix->parts.count > 1 ? " to lines of their own. For each, "
						 : " to lines of its own: ");
	say_wrapping(writer, "It");
}

static void say_padded_elements(struct writer *writer)
{
	say(writer, "Give each element of ");
	say_subject(writer, "the array");
	say(writer, " lines of its own: ");
	say_wrapping(writer, "Each");
}

static void say_padded_objects(struct writer *writer)
{
	say(writer, "Each ");
	say_subject(writer, "of these");
	say(writer, " shares its line with another object. Give it lines of its own: ");
	say_wrapping(writer, "Each");
}

static void say_payload(struct writer *writer)
{
	autofree char *type = without_arguments(text_of(writer, writer->part->type));
	const char *holder = strstr(type, "::ArcInner") ? "Arc" : strrchr(type, ':') + 1;

	say(writer, "Move the data in ");
	if (writer->part->kind == PART_OBJECT)
		say(writer, "the `%s`", holder);
	else
		say_subject(writer, "it");
	say(writer, " away from the %s's own words: change `%s<T>` to `%s<Padded<T>>`.", holder,
	    holder, holder);
}

static void say_aligned_blocks(struct writer *writer)
{
	uint64_t size = writer->part->size;

	say(writer, "Each thread has its own part of ");
	say_subject(writer, "the data");
	say(writer, ", and two parts meet inside a line. Start each part on a line boundary: ");
	if (size)
		say(writer,
		    "align the array to %u bytes, and round each part's first index up to a multiple of %lu.",
		    APART, APART / common_stride(size, APART));
	else
		say(writer, "put its first byte at a multiple of %u.", APART);
}

static void say_use_blocks(struct writer *writer)
{
	say(writer, "Each thread steps through ");
	say_subject(writer, "the array");
	say(writer,
	    " by %lu bytes, between another's elements. Give each a contiguous block instead.",
	    writer->usage->finding->stride);
}

static void say_allocation(struct writer *writer)
{
	const struct line *line = &writer->profile->lines.rows[writer->usage->finding->line];

	if (writer->part->flags & PART_MISALIGNED) {
		say(writer, "This ");
		say_subject(writer, "object");
		say(writer, " does not have the alignment that its type asks for. ");
	}
	if (line->space == SPACE_SHARED)
		say(writer, "Keep it at a multiple of %u bytes in the shared mapping.", APART);
	else
		say(writer, "On the heap, allocate it at a multiple of %u bytes.", APART);
}

static void say_raised_alignment(struct writer *writer)
{
	say(writer, "Drop the smaller alignment of the variable ");
	say_subject(writer, "itself");
	say(writer, ", since a variable may not ask for less than its type.");
}

static void say_distance(struct writer *writer)
{
	const uint32_t *offsets = writer->fix->offsets;

	say(writer, "Put what each thread uses at least %u bytes from what another writes", APART);
	if (offsets[0] != offsets[1])
		say(writer, ", starting with the data at 0x%x and at 0x%x", offsets[0], offsets[1]);
	say(writer, ".");
}

static void say_library(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct use *busiest = NULL;

	vec_for_each(use, &writer->usage->uses)
		if (!busiest || use->weight > busiest->weight)
			busiest = use;

	string_id function =
		code_real_function(profile, &profile->codes.rows[busiest ? busiest->code : 0]);
	autofree char *name = without_arguments(text_of(writer, function));

	say(writer,
	    "This data is inside a library's type, whose layout is not yours to change. Give each thread its own such object, or ");
	if (*name)
		say(writer, "run `%s` less often.", name);
	else
		say(writer, "use it less often.");
}

static void say_queue(struct writer *writer)
{
	size_t indexes = 0;

	vec_for_each(use, &writer->usage->uses)
		indexes += use->contested && !is_library_use(use);
	say(writer,
	    "Move items through the queue in batches, so that each index is written once for a batch.");
	if (indexes > 1)
		say(writer,
		    " Keep its indexes %u bytes apart, and have each side read the other's only when the queue seems full or empty.",
		    APART);
}

static void say_kernel(struct writer *writer)
{
	const struct finding *finding = writer->usage->finding;
	autofree char *entries = kernel_entries(writer->profile, finding);
	bool its_own = writer->profile->lines.rows[finding->line].space == SPACE_KERNEL;

	say(writer, its_own ? "This is the kernel's own data" : "The kernel makes these accesses");
	if (entries)
		say(writer, ", %s %s", its_own ? "reached through" : "for", entries);
	say(writer,
	    ". Make fewer such calls, by batching them, or make each thread's on its own %s.",
	    its_own ? "files, sockets or mappings" : "buffers");
	if (!(writer->profile->info.contents & CONTENT_CALLERS))
		say(writer, " Run with `-g` to see %s.",
		    entries ? "their callers" : "which system call it is");
}

static const struct {
	void (*write)(struct writer *writer);
	const char *text;
} fix_texts[FIX_KIND_COUNT] = {
	[FIX_SPLIT_STRUCT] = { .write = say_split },
	[FIX_PAD_STRUCT] = { .write = say_padded_struct },
	[FIX_PAD_VARIABLES] = { .write = say_padded_variables },
	[FIX_PAD_ELEMENTS] = { .write = say_padded_elements },
	[FIX_PAD_OBJECTS] = { .write = say_padded_objects },
	[FIX_ALIGN_PAYLOAD] = { .write = say_payload },
	[FIX_ALIGN_BLOCKS] = { .write = say_aligned_blocks },
	[FIX_USE_BLOCKS] = { .write = say_use_blocks },
	[FIX_ALLOCATE_ALIGNED] = { .write = say_allocation },
	[FIX_LIBRARY] = { .write = say_library },
	[FIX_KERNEL] = { .write = say_kernel },
	[FIX_SEPARATE_BYTES] = { .write = say_distance },
	[FIX_RAISE_ALIGNMENT] = { .write = say_raised_alignment },
	[FIX_ALIGN_ACCESS] = { .text = "An access straddles two lines: align its data to its size." },
	[FIX_LOCAL_COPY] = { .text = "Or have each thread work on a local copy, and store the result at the end." },
	[FIX_REFERENCE_COUNT] = { .text = "Each copy of the pointer writes the reference count, so borrow the object instead of copying the pointer." },
	[FIX_ALLOCATOR] = { .text = "This is the allocator's own data. Allocate less often, by reusing objects, and free each in the thread that allocated it." },
	[FIX_BARRIER] = { .text = "Each thread writes a barrier as it arrives, so do more work between barriers." },
	[FIX_READ_WRITE_LOCK] = { .text = "Even readers write a read-write lock. Do more under each hold of it, or publish a snapshot that never changes, which readers use without a lock." },
	[FIX_LOCK] = { .text = "Take the lock less often, or split it so that threads take different ones." },
	[FIX_QUEUE] = { .write = say_queue },
	[FIX_LOCK_TABLE] = { .text = "A lock's line moves whenever another CPU takes it, even if nobody waits, so more locks will not help. Give each thread its own part of the table, or lock less often." },
	[FIX_TABLE] = { .text = "Give each thread its own part of this data, batch the updates, or write less often." },
	[FIX_ONE_WRITER] = { .text = "One thread writes it and others read it. Write it less often, such as once for a batch or only when it changes, or read it less often." },
	[FIX_COUNTER] = { .text = "If only the total matters, keep one for each thread and add them up when read. If each update needs the value, as an index does, claim many at a time." },
	[FIX_SAMPLE_LONGER] = { .text = "Sample for longer before changing anything." },
};

static void declare(struct fix *fix, const struct profile *profile)
{
	const struct dialect *dialect = fix->dialect;
	struct sentence source = {};

	if (changes_struct(fix->kind) && dialect->declare_struct && fix_record(profile, fix)->last)
		dialect->declare_struct(&source, profile, fix);
	else if (wraps_data(fix->kind) && dialect->declare_wrapper)
		dialect->declare_wrapper(&source, profile, fix);
	fix->declaration = source.length ? sentence_finish(&source) : NULL;
}

void write_fix_text(struct fix *fix, const struct usage *usage)
{
	const struct line *line = &usage->profile->lines.rows[usage->finding->line];
	struct writer writer = { .profile = usage->profile,
				 .usage = usage,
				 .dialect = fix->dialect,
				 .part = fix_part(usage->profile, fix),
				 .fix = fix };

	find_subject(&writer);
	if (fix->dialect->say_fix && fix->dialect->say_fix(&writer.text, fix, usage)) {
		fix->text = sentence_finish(&writer.text);
		return;
	}
	if (fix_texts[fix->kind].write)
		fix_texts[fix->kind].write(&writer);
	else
		say(&writer, "%s", fix_texts[fix->kind].text);
	if (fix->kind != FIX_ALLOCATE_ALIGNED || line->space != SPACE_SHARED)
		say_sentence(&writer, fix->dialect->remarks[fix->kind]);
	fix->text = sentence_finish(&writer.text);
	declare(fix, usage->profile);
}
