#include "analyze/advice/advice.h"

#include <string.h>

#include "analyze/advice/remedy_text.h"
#include "base/sort.h"

#define MAX_LISTED_NAMES 3

/* Prints the contested or the other used fields: "`a` and `b`". Gives their number. */
static size_t list_spans(struct advice_text *out, const struct profile *profile,
			 const struct layout *layout, bool contested)
{
	autofree VEC(const struct span *) spans = {};

	vec_for_each(span, &layout->spans)
		if (span_is_used(span) && span->contested == contested)
			vec_push(&spans, span);

	size_t shown = MIN(spans.count, MAX_LISTED_NAMES), items = shown + (shown < spans.count);

	for (size_t i = 0; i < shown; i++) {
		say(out, "%s", list_separator(i, items));
		if (spans.items[i]->field)
			say(out, "`%s`", span_label(profile, spans.items[i]));
		else
			say(out, "the data at 0x%x", spans.items[i]->offset);
	}
	if (shown < spans.count)
		say(out, " and %zu more", spans.count - shown);
	if (!spans.count)
		say(out, "the same bytes");
	return spans.count;
}

/* "two threads", "12 processes" */
static void say_users(struct advice_text *out, const struct profile *profile,
		      const struct finding *finding)
{
	static const char *const numbers[] = { "", "", "two ", "three ", "four " };
	autofree thread_list threads = {};
	bool processes = true;

	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;
		const struct task *task = &profile->tasks.rows[access->task];

		vec_push(&threads, task->tid ?: task->pid);
		processes &= task->tid == task->pid;
	}

	size_t count = sort_unique_u32(threads.items, threads.count);

	if (count < ARRAY_SIZE(numbers))
		say(out, "%s", numbers[count]);
	else
		say(out, "%zu ", count);
	say(out, "%s", processes && count > 1 ? "processes" : "threads");
}

static const char *neighbours_of(const remedy_list *remedies)
{
	switch (remedies->count ? remedies->items->kind : REMEDY_OFFSETS) {
	case REMEDY_MEMBER:
	case REMEDY_FOLLOWER:
		return "fields of";
	case REMEDY_VARIABLE:
		return "variables on";
	case REMEDY_ELEMENTS:
		return "array elements on";
	case REMEDY_ALLOCATION:
	case REMEDY_MISALIGNED:
		return "data on";
	default:
		return "bytes of";
	}
}

static void describe_false(struct advice_text *out, const struct profile *profile,
			   const struct finding *finding, const struct layout *layout)
{
	autofree remedy_list remedies = {};
	const struct span *only_read = NULL;

	plan_remedies(&remedies, profile, finding, layout);
	vec_for_each(span, &layout->spans)
		if (!span->written && span->reads > (only_read ? only_read->reads : 0))
			only_read = span;
	say_users(out, profile, finding);
	say(out, " %s different %s one line", only_read ? "use" : "write",
	    neighbours_of(&remedies));
	if (only_read && only_read->field)
		say(out, ", where `%s` is only read", span_label(profile, only_read));
}

char *describe_finding(const struct profile *profile, const struct finding *finding)
{
	cleanup(layout_deinit) struct layout layout;
	struct advice_text text = advice_text_for(profile, finding->line, finding->size),
			   *out = &text;

	layout_init(&layout, profile, finding);
	if (finding->kind == FINDING_SITE) {
		say(out, "one instruction contends on many lines, most too cool to list");
	} else if (finding->verdict == VERDICT_FALSE) {
		describe_false(out, profile, finding, &layout);
	} else if (finding->verdict == VERDICT_UNKNOWN) {
		say(out, "the samples do not show how this line is shared");
	} else {
		say_users(out, profile, finding);
		say(out, " share ");
		list_spans(out, profile, &layout, true);
		if (finding->verdict == VERDICT_MIXED)
			say(out, ", and also use other data on that line");
	}
	return advice_text_finish(out);
}

static bool is_lock(const struct profile *profile, const struct access *access)
{
	static const char *const words[] = { "mutex", "spin_lock", "spinlock", "rwlock", "lwlock" };
	const struct field *field = &profile->fields.rows[access->field];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(profile_text(profile, field->type), words[i]) ||
		    strcasestr(profile_text(profile, profile->codes.rows[access->code].symbol),
			       words[i]))
			return true;
	return false;
}

static void advise_sharing_less(struct advice_text *out, const struct profile *profile,
				const struct finding *finding)
{
	uint64_t all = 0, locking = 0;

	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;

		all += access->seen[SEEN_SAMPLES];
		locking += is_lock(profile, access) ? access->seen[SEEN_SAMPLES] : 0;
	}
	if (locking > all / 2)
		say(out,
		    "Take the lock less often, or split it so that threads take different ones. ");
	else
		say(out,
		    "Keep a copy for each thread and combine them when read, batch the updates, or write less often. ");
}

static void mention_kernel(struct advice_text *out)
{
	if (out->line->space == SPACE_KERNEL)
		say(out,
		    "This is the kernel's own data: a program can only make fewer of the calls that lead here, or make them on separate files, sockets or address spaces. ");
}

static void mention_straddling(struct advice_text *out, const struct profile *profile,
			       const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;
		uint32_t whole = profile->codes.rows[access->code].access_size;
		bool tail = !placed->offset && access->size && access->size < whole;

		/* Vector code crosses lines as a matter of course. */
		if (whole > sizeof(uint64_t) || (!tail && placed->offset + whole <= finding->size))
			continue;
		say(out, "The access at 0x%x straddles two lines: align its data to %u bytes. ",
		    placed->offset, whole);
		return;
	}
}

static void advise_layout(struct advice_text *out, remedy_list *remedies)
{
	if (out->line->space == SPACE_KERNEL) {
		if (!remedies->count || remedies->items->kind == REMEDY_OFFSETS)
			return;
		say(out, "The layout can be changed in the kernel's source. ");
	}
	if (!remedies->count)
		vec_push(remedies, (struct remedy){ .kind = REMEDY_OFFSETS });
	explain_remedies(out, remedies);
}

char *advise_finding(const struct profile *profile, const struct finding *finding)
{
	enum verdict verdict = finding->verdict;
	cleanup(layout_deinit) struct layout layout;
	autofree remedy_list remedies = {};
	struct advice_text text = advice_text_for(profile, finding->line, finding->size),
			   *out = &text;

	layout_init(&layout, profile, finding);
	if (verdict == VERDICT_UNKNOWN) {
		say(out, "Sample for longer before changing anything.");
		return advice_text_finish(out);
	}
	mention_kernel(out);
	if (verdict != VERDICT_TRUE && finding->stride &&
	    finding->stride < profile_line_size(profile)) {
		say(out,
		    "Each thread steps by %lu bytes, between another's elements: give each a contiguous block of the array instead, such as with OpenMP's schedule(static).",
		    finding->stride);
	} else if (verdict != VERDICT_TRUE) {
		plan_remedies(&remedies, profile, finding, &layout);
		advise_layout(out, &remedies);
	}
	if (verdict == VERDICT_TRUE || (verdict == VERDICT_MIXED && layout.spans.count)) {
		say(out, "%s",
		    verdict == VERDICT_TRUE ? "Padding will not help, since the threads share "
					    : "The threads will still share ");
		list_spans(out, profile, &layout, true);
		say(out, ". ");
		if (out->line->space != SPACE_KERNEL)
			advise_sharing_less(out, profile, finding);
	}
	if (finding->kind == FINDING_LINE)
		mention_straddling(out, profile, finding);
	return advice_text_finish(out);
}
