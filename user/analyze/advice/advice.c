#include "analyze/advice/advice.h"

#include <string.h>

#include "analyze/advice/remedy_text.h"
#include "analyze/findings/contention.h"
#include "analyze/findings/identity.h"
#include "analyze/findings/locks.h"
#include "analyze/findings/metric.h"
#include "base/sort.h"

#define MAX_LISTED_NAMES 3

typedef VEC(char *) name_list;

/* Takes over `name`. */
static void add_name(name_list *names, char *name)
{
	autofree char *owned = name;

	vec_for_each(known, names)
		if (!strcmp(*known, name))
			return;
	vec_push(names, take(owned));
}

/* Prints the contested fields: "`a` and `b`". */
static void list_shared(struct advice_text *out, const struct finding *finding,
			const struct layout *layout)
{
	const struct profile *profile = out->profile;
	autofree name_list names = {};

	vec_for_each(span, &layout->spans)
		if (span_is_used(span) && span->contested)
			vec_push(&names, span->field ? xasprintf("`%s`", span_label(profile, span))
						     : xasprintf("the data at 0x%x", span->offset));
	vec_for_each(placed, &finding->accesses) {
		if (!is_group(finding) || placed->bystander || !placed->row->field)
			continue;

		autofree char *field = plain_field_name(profile, placed->row);

		add_name(&names, xasprintf("`%s`", field));
	}

	size_t shown = MIN(names.count, MAX_LISTED_NAMES), items = shown + (shown < names.count);

	for (size_t i = 0; i < shown; i++)
		say(out, "%s%s", list_separator(i, items), names.items[i]);
	if (shown < names.count)
		say(out, " and %zu more", names.count - shown);
	if (!names.count)
		say(out, "the same bytes");
	vec_for_each(name, &names)
		free(*name);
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

static const char *which_line(const struct finding *finding, const char *one)
{
	return finding->kind == FINDING_LINE ? one : "each line";
}

static void describe_false(struct advice_text *out, const struct profile *profile,
			   const struct finding *finding, const struct layout *layout)
{
	autofree remedy_list remedies = {};
	const struct span *only_read = NULL;
	bool loads = false;

	plan_remedies(&remedies, profile, finding, layout);
	vec_for_each(span, &layout->spans)
		if (!span->written && span->reads > (only_read ? only_read->reads : 0))
			only_read = span;
	vec_for_each(placed, &finding->accesses)
		loads |= finding->kind == FINDING_SITE && placed->row->kind == ACCESS_LOAD;
	say_users(out, profile, finding);
	say(out, " %s different %s %s", only_read || loads ? "use" : "write",
	    neighbours_of(&remedies), which_line(finding, "one line"));
	if (only_read && only_read->field)
		say(out, ", where `%s` is only read", span_label(profile, only_read));
}

/* A plain store waits in the store buffer, so the timer finds the thread stalled elsewhere. */
static bool is_understated(const struct profile *profile, const struct finding *finding)
{
	if (has_mem_classes(profile))
		return false;
	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;
		bool plain = access->kind == ACCESS_STORE || access->seen[SEEN_NEARBY_TAKEN];
		bool unsampled =
			!access->seen[SEEN_SAMPLES] && !is_lock_code(profile, access->code);

		if (plain && (finding->percent < FINDABLE_PERCENT || unsampled))
			return true;
	}
	return false;
}

char *describe_finding(const struct profile *profile, const struct finding *finding)
{
	cleanup(layout_deinit) struct layout layout;
	struct advice_text text = advice_text_for(profile, finding->line, finding->size),
			   *out = &text;

	layout_init(&layout, profile, finding);
	if (finding->verdict == VERDICT_UNKNOWN) {
		say(out, "the samples do not show how %s is shared",
		    which_line(finding, "this line"));
		return advice_text_finish(out);
	}
	if (finding->verdict == VERDICT_FALSE) {
		describe_false(out, profile, finding, &layout);
	} else {
		say_users(out, profile, finding);
		say(out, " share ");
		list_shared(out, finding, &layout);
		if (finding->verdict == VERDICT_MIXED)
			say(out, ", and also use other data on %s",
			    which_line(finding, "that line"));
	}
	if (is_understated(profile, finding))
		say(out, "; a plain store costs more than its samples show");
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
	return is_lock_code(profile, access->code);
}

static bool is_mostly_locking(const struct profile *profile, const struct finding *finding)
{
	uint64_t all = 0, locking = 0;

	vec_for_each(placed, &finding->accesses) {
		all += access_sightings(placed->row);
		locking += is_lock(profile, placed->row) ? access_sightings(placed->row) : 0;
	}
	return locking > all / 2;
}

static const char *how_to_share_less(const struct profile *profile, const struct finding *finding)
{
	bool locks = is_mostly_locking(profile, finding);

	if (is_group(finding))
		return locks ? "A lock's line moves whenever another CPU takes it, even if nobody waits, so more locks will not help. Give each thread its own part of the table, or lock less often. "
			     : "Give each thread its own part of this data, batch the updates, or write less often. ";
	return locks ? "Take the lock less often, or split it so that threads take different ones. "
		     : "Keep a copy for each thread and combine them when read, batch the updates, or write less often. ";
}

/* Whether each thread skips the others' elements. One that picks any element has a stride too. */
static bool is_interleaved(const struct profile *profile, const struct finding *finding,
			   const remedy_list *remedies)
{
	if (!finding->stride || finding->stride >= profile_line_size(profile) ||
	    is_mostly_locking(profile, finding))
		return false;
	vec_for_each(remedy, remedies)
		if (remedy->part)
			return remedy->kind == REMEDY_ELEMENTS &&
			       profile->parts.rows[remedy->part].size < finding->stride;
	return finding->stride > profile->codes.rows[finding->code].access_size;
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
	plan_remedies(&remedies, profile, finding, &layout);
	if (verdict != VERDICT_TRUE && is_interleaved(profile, finding, &remedies)) {
		say(out,
		    "Each thread steps by %lu bytes, between another's elements: give each a contiguous block of the array instead, such as with OpenMP's schedule(static). ",
		    finding->stride);
	} else if (verdict != VERDICT_TRUE) {
		advise_layout(out, &remedies);
	}
	if (verdict == VERDICT_TRUE || (verdict == VERDICT_MIXED && !finding->redundant)) {
		say(out, "%s",
		    verdict == VERDICT_TRUE ? "Padding will not help, since the threads share "
					    : "The threads will still share ");
		list_shared(out, finding, &layout);
		say(out, ". ");
		if (out->line->space != SPACE_KERNEL)
			say(out, "%s", how_to_share_less(profile, finding));
	}
	if (finding->kind == FINDING_LINE)
		mention_straddling(out, profile, finding);
	return advice_text_finish(out);
}
