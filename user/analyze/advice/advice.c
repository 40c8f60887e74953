#include "analyze/advice/advice.h"

#include <ctype.h>
#include <string.h>

#include "analyze/advice/fix_text.h"
#include "analyze/advice/separation.h"
#include "analyze/advice/true_sharing.h"

/* An instruction shows only one side of its line, so it takes that line's advice. */
static const struct finding *whole_of(const struct findings *findings, const struct finding *site)
{
	const struct line *lines = findings->profile->lines.rows, *own = &lines[site->line];

	vec_for_each(each, &findings->all) {
		const struct line *line = &lines[each->line];

		if (!site->redundant)
			break;
		if (each->kind == FINDING_LINE && each->verdict != VERDICT_UNKNOWN &&
		    line->object == own->object && line->space == own->space &&
		    line->position / each->size == own->position / each->size)
			return each;
	}
	return site;
}

static bool is_in_kernel(const struct usage *usage)
{
	double balance = 0;

	vec_for_each(use, &usage->uses)
		balance +=
			usage->profile->codes.rows[use->code].kernel ? use->weight : -use->weight;
	return balance > 0 ||
	       usage->profile->lines.rows[usage->finding->line].space == SPACE_KERNEL;
}

static bool straddles(const struct profile *profile, const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;
		uint32_t whole = profile->codes.rows[access->code].access_size;
		bool tail = !placed->offset && access->size && access->size < whole;

		/* Vector code crosses lines as a matter of course. */
		if (whole <= sizeof(uint64_t) && (tail || placed->offset + whole > finding->size))
			return true;
	}
	return false;
}

static bool has_kind(const struct advice *advice, enum fix_kind kind)
{
	vec_for_each(fix, &advice->fixes)
		if (fix->kind == kind)
			return true;
	return false;
}

static bool pads_type(enum fix_kind kind)
{
	return changes_struct(kind) || (wraps_data(kind) && kind != FIX_ALIGN_PAYLOAD);
}

/* An alignment in a type means nothing to malloc(), nor to a place in a shared mapping. */
static void add_follow_ups(struct advice *advice, const struct usage *usage)
{
	const struct profile *profile = usage->profile;
	const struct line *line = &profile->lines.rows[usage->finding->line];
	bool on_stack = !strcmp(profile_text(profile, line->mapping), "[stack]");

	for (size_t i = 0, count = advice->fixes.count; i < count; i++) {
		const struct fix *fix = &advice->fixes.items[i];

		if (!pads_type(fix->kind) || fix->dialect->uses_gaps)
			continue;

		const struct part *root = outermost_part(profile, fix->parts.items[0]);

		if (root->kind == PART_OBJECT && !on_stack &&
		    !has_kind(advice, FIX_ALLOCATE_ALIGNED))
			advice_add(advice, FIX_ALLOCATE_ALIGNED, fix->dialect, 0);
		else if (root->flags & PART_ALIGNED && fix->kind != FIX_PAD_VARIABLES &&
			 !has_kind(advice, FIX_RAISE_ALIGNMENT))
			advice_add(advice, FIX_RAISE_ALIGNMENT, fix->dialect,
				   root - profile->parts.rows);
	}
	if (advice->fixes.count && advice->fixes.items->kind == FIX_PAD_ELEMENTS &&
	    usage->finding->verdict == VERDICT_FALSE && advice->fixes.items->parts.count &&
	    fix_part(profile, advice->fixes.items)->size <= sizeof(uint64_t))
		advice_add(advice, FIX_LOCAL_COPY, advice->fixes.items->dialect, 0)->alternative =
			true;
}

static void move_to_front(struct advice *advice, struct fix *fix)
{
	struct fix moved = *fix;

	memmove(advice->fixes.items + 1, advice->fixes.items,
		(fix - advice->fixes.items) * sizeof(*fix));
	advice->fixes.items[0] = moved;
}

/* The program can only make fewer calls. A layout is of use to those who build the kernel. */
static void plan_for_kernel(struct advice *advice, const struct usage *usage,
			    const struct dialect *dialect)
{
	for (size_t i = advice->fixes.count; i--;) {
		struct fix *fix = &advice->fixes.items[i];

		fix->alternative = fix->dialect == &kernel_dialect;
		if (!pads_type(fix->kind) || (fix->alternative && !changes_struct(fix->kind) &&
					      fix->kind != FIX_PAD_VARIABLES))
			advice_remove(advice, fix);
	}
	if (dialect != &kernel_dialect)
		add_follow_ups(advice, usage);
	move_to_front(advice, advice_add(advice, FIX_KERNEL, dialect, 0));
}

static void plan(struct advice *advice, const struct usage *usage, const struct findings *findings)
{
	const struct finding *finding = usage->finding;
	const struct dialect *dialect =
		dialect_of(usage->profile, usage->uses.count ? usage->uses.items : &(struct use){});

	if (finding->verdict == VERDICT_FALSE || finding->verdict == VERDICT_MIXED)
		plan_separation(advice, usage, findings);
	if (is_in_kernel(usage)) {
		plan_for_kernel(advice, usage, dialect);
		return;
	}
	add_follow_ups(advice, usage);
	if (finding->verdict != VERDICT_UNKNOWN &&
	    (finding->verdict != VERDICT_FALSE || !advice->fixes.count))
		plan_less_sharing(advice, usage);
	if (!advice->fixes.count)
		advice_add(advice, FIX_SAMPLE_LONGER, dialect, 0);
	else if (finding->kind == FINDING_LINE && straddles(usage->profile, finding))
		advice_add(advice, FIX_ALIGN_ACCESS, dialect, 0);
}

/* Says how a fix stands to those before it. */
static void introduce(struct fix *fix, const struct advice *advice, const struct usage *usage)
{
	bool first = fix == advice->fixes.items;
	struct sentence text = {};

	if (fix->dialect == &kernel_dialect && fix->alternative) {
		fix->text[0] = tolower((unsigned char)fix->text[0]);
		sentence_add(&text, "Or, in the kernel's source, ");
	} else if (is_for_true_sharing(fix->kind) && usage->finding->verdict != VERDICT_FALSE &&
		   (first || !is_for_true_sharing(fix[-1].kind))) {
		if (first)
			sentence_add(&text, "Padding %swill not help, since the threads share ",
				     fix->kind == FIX_QUEUE ? "alone " : "");
		else
			sentence_add(&text, "The threads will still share ");
		say_shared(&text, usage);
		sentence_add(&text, ". ");
	}
	sentence_add(&text, "%s", fix->text);
	free(fix->text);
	fix->text = sentence_finish(&text);
}

void advice_init(struct advice *advice, const struct findings *findings,
		 const struct finding *finding)
{
	cleanup(usage_deinit) struct usage usage;

	*advice = (struct advice){};
	usage_init(&usage, findings->profile, whole_of(findings, finding));
	plan(advice, &usage, findings);
	if (advice->fixes.items->dialect->revise)
		advice->fixes.items->dialect->revise(advice, &usage);
	vec_for_each(fix, &advice->fixes) {
		write_fix_text(fix, &usage);
		introduce(fix, advice, &usage);
	}
}

char *advise_finding(const struct findings *findings, const struct finding *finding)
{
	cleanup(advice_deinit) struct advice advice;
	struct sentence text = {};

	advice_init(&advice, findings, finding);
	vec_for_each(fix, &advice.fixes)
		sentence_add(&text, "%s%s", text.length ? " " : "", fix->text);

	char *paragraph = sentence_finish(&text);

	paragraph[0] = tolower((unsigned char)paragraph[0]);
	return paragraph;
}
