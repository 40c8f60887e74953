/* Java can neither align data nor order fields, and has no variables that hold objects in place. */
#include <string.h>

#include "analyze/advice/fix_text.h"
#include "base/text.h"

#define ATOMICS "java.util.concurrent.atomic.Atomic"
#define FEW_ELEMENTS 16

static const struct {
	const char *name, *text;
} own_data[] = {
	{ CARD_TABLE_NAME,
	  "Each store of a reference also writes a byte of the collector's card table, in which one line stands for 32 KB of objects. Run `java` with `-XX:+UseCondCardMark`, which writes that byte only if it changes. G1 does that anyway: there, store fewer references into old objects." },
	{ CLASS_DATA_NAME,
	  "The JVM notes in a class the last interface that a cast or an `instanceof` found there. On hot paths, check this class's objects for one interface only, or for the class itself. Or move to JDK 23 or later, which keeps no such note." },
	{ PROFILE_NAME,
	  "The JVM counts a method's calls and branches here until it has fully compiled it. Sample again once the program has warmed up, and change nothing unless this is still listed." },
};

/* The object that most of the accesses are to; row 0 if it has no name. */
static uint32_t busiest_object(const struct usage *usage)
{
	const struct use *busiest = NULL;

	vec_for_each(use, &usage->uses)
		if (use->levels.count && (!busiest || use->weight > busiest->weight))
			busiest = use;
	return busiest ? busiest->levels.items[0].id : 0;
}

static const char *text_for_own_data(const struct profile *profile, const struct part *object)
{
	for (size_t i = 0; object->flags & PART_INTERNAL && i < ARRAY_SIZE(own_data); i++)
		if (strstr(profile_text(profile, object->name), own_data[i].name))
			return own_data[i].text;
	return NULL;
}

/* Threads that write an object's header are taking its lock. */
static bool shares_header(const struct usage *usage)
{
	vec_for_each(use, &usage->uses)
		if (use->contested &&
		    strstr(profile_text(usage->profile,
					usage->profile->fields.rows[use->field].name),
			   HEADER_NAME))
			return true;
	return false;
}

/* An array that moves gives a few elements many addresses, which look like a thread's steps. */
static bool has_long_run(const struct usage *usage)
{
	cleanup(names_free) name_set names = {};

	vec_for_each(use, &usage->uses)
		if (names.count <= FEW_ELEMENTS && use->field)
			add_name(&names, xstrdup(profile_text(
						 usage->profile,
						 usage->profile->fields.rows[use->field].name)));
	return names.count > FEW_ELEMENTS;
}

static void revise(struct advice *advice, const struct usage *usage)
{
	uint32_t id = busiest_object(usage);
	const struct part *object = &usage->profile->parts.rows[id];
	const char *type = profile_text(usage->profile, object->type);

	if (usage->finding->verdict == VERDICT_UNKNOWN)
		return;
	if (text_for_own_data(usage->profile, object)) {
		advice_deinit(advice);
		advice_add(advice, FIX_RUNTIME, &java_dialect, id);
	}
	vec_for_each(fix, &advice->fixes) {
		if (fix->kind == FIX_PAD_OBJECTS) {
			const char *padded =
				profile_text(usage->profile, fix_part(usage->profile, fix)->type);

			/* The JDK's other classes are final, or are made where no subclass can be
			 * given. */
			if (!starts_with(padded, ATOMICS) && !strchr(padded, '['))
				fix->kind = FIX_LIBRARY;
		} else if (fix->kind == FIX_USE_BLOCKS && fix->parts.count &&
			   !has_long_run(usage)) {
			fix->kind = FIX_PAD_ELEMENTS;
		} else if (fix->kind == FIX_ALIGN_BLOCKS && !fix->parts.count) {
			fix->kind = FIX_SEPARATE_BYTES;
		} else if (is_for_true_sharing(fix->kind) || fix->kind == FIX_LIBRARY) {
			if (object->flags & PART_LOCK || shares_header(usage))
				fix->kind = FIX_LOCK;
			else if (starts_with(type, ATOMICS "Long") ||
				 starts_with(type, ATOMICS "Integer"))
				fix->kind = FIX_COUNTER;
		}
	}
}

/* The class's fields that are written; or if only its header is, those that are read. */
static void say_fields(struct sentence *text, const struct fix *fix, const struct usage *usage)
{
	const struct profile *profile = usage->profile;
	name_set names = {};

	for (int written = 1; written >= 0 && !names.count; written--) {
		vec_for_each(use, &usage->uses) {
			const struct level *levels = use->levels.items;

			if (use->levels.count == 2 && use->written == written &&
			    levels[0].part->type == fix_part(profile, fix)->type &&
			    !(levels[1].part->flags & PART_INTERNAL))
				add_name(&names,
					 xasprintf("`%s`",
						   profile_text(
							   profile,
							   profile->fields.rows[use->field].name)));
		}
	}
	if (!names.count)
		sentence_add(text, "the busy fields of `%s`", fix->subject ?: "the class");
	say_list(text, &names, MAX_LISTED_NAMES);
}

static void say_class(struct sentence *text, const struct fix *fix, const struct usage *usage)
{
	if (fix_part(usage->profile, fix)->flags & PART_STATICS) {
		sentence_add(
			text,
			"The JVM packs static fields together, and ignores `@Contended` on them. Replace ");
		say_fields(text, fix, usage);
		sentence_add(
			text,
			" with a `static final` object for each: a `LongAdder` for a counter, or else one of a padded class.");
		return;
	}
	if (fix->kind == FIX_SPLIT_STRUCT) {
		sentence_add(text, "Put `@Contended` on ");
		say_fields(text, fix, usage);
	} else {
		sentence_add(text, "Give each `%s` lines of its own: put `@Contended` on the class",
			     fix->subject ?: "object");
	}
	sentence_add(
		text,
		". The JVM ignores that unless it runs with `-XX:-RestrictContended`, and `javac` needs `--add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED`. Padding by inheritance needs no flag: declare 16 unused `long` fields in a superclass of the one with the busy fields, and 16 in a subclass.");
}

static bool has_other_writer(const struct fix *fix, const struct usage *usage)
{
	vec_for_each(use, &usage->uses)
		if (use->written && use->levels.count &&
		    use->levels.items[0].part->type != fix_part(usage->profile, fix)->type)
			return true;
	return false;
}

static void say_objects(struct sentence *text, struct fix *fix, const struct usage *usage)
{
	const char *class = profile_text(usage->profile, fix_part(usage->profile, fix)->type);

	if (strchr(class, '[')) {
		sentence_add(
			text,
			"Each `%s` shares a line with another object. Make it longer, and leave %u bytes unused at each end.",
			class, APART);
		return;
	}

	const char *simple = strrchr(class, '.') + 1;
	bool generic = strstr(simple, "Reference");
	struct sentence source = {};

	sentence_add(
		text,
		"Each `%s` shares its line with another object. Create them from a subclass that adds 16 unused `long` fields.%s",
		simple,
		has_other_writer(fix, usage)
			? " That leaves no gap before it, so pad the other object too."
			: "");
	sentence_add(&source, "class Padded%s%s extends %s%s {\n    long p0", simple,
		     generic ? "<V>" : "", simple, generic ? "<V>" : "");
	for (size_t i = 1; i < APART / sizeof(int64_t); i++)
		sentence_add(&source, ", p%zu", i);
	sentence_add(&source, ";\n}\n");
	fix->declaration = sentence_finish(&source);
}

static bool say_fix(struct sentence *text, struct fix *fix, const struct usage *usage)
{
	const struct part *part = fix_part(usage->profile, fix);
	uint64_t elements = APART / MIN(MAX(part->size, 1), APART);

	if (changes_struct(fix->kind))
		say_class(text, fix, usage);
	else if (fix->kind == FIX_PAD_OBJECTS)
		say_objects(text, fix, usage);
	else if (fix->kind == FIX_PAD_ELEMENTS)
		sentence_add(
			text,
			"Keep the threads' elements of this `%s` %u bytes apart, and as far from its header: make it longer, and use the index `(i + 1) * %lu` for `i`.",
			fix->subject ?: "array", APART, elements);
	else if (fix->kind == FIX_ALIGN_BLOCKS)
		sentence_add(
			text,
			"Each thread has its own part of this `%s`, and two parts meet inside a line. Java cannot align an array, so leave %lu elements unused between the parts.",
			fix->subject ?: "array", elements);
	else if (fix->kind == FIX_RUNTIME)
		sentence_add(text, "%s", text_for_own_data(usage->profile, part));
	else
		return false;
	/* The JVM decides the sizes. */
	fix->size_before = fix->size_after = 0;
	return true;
}

const struct dialect java_dialect = {
	.name = "java",
	.suffixes = { ".java", ".kt", ".scala" },
	.uses_gaps = true,
	.pads_by_gaps = true,
	.wrap = "pad it with " APART_TEXT " bytes on each side",
	.remarks = {
		[FIX_COUNTER] = "A `LongAdder` keeps such a total.",
		[FIX_TABLE] = "For a counter, a `LongAdder` does that.",
		[FIX_LOCK] = "In place of `synchronized`, a counter can be a `LongAdder`, and a map a `ConcurrentHashMap`.",
		[FIX_READ_WRITE_LOCK] = "A `StampedLock` has optimistic reads, which write nothing.",
	},
	.revise = revise,
	.say_fix = say_fix,
};
