/* What happens on a finding's lines, in a few words. */
#include "analyze/advice/advice.h"
#include "analyze/advice/fix_text.h"
#include "analyze/advice/layout.h"
#include "analyze/advice/separation.h"
#include "analyze/findings/contention.h"
#include "analyze/findings/locks.h"
#include "analyze/findings/metric.h"
#include "base/sort.h"

/* "two threads", "12 processes" */
static void say_users(struct sentence *text, const struct profile *profile,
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
		sentence_add(text, "%s", numbers[count]);
	else
		sentence_add(text, "%zu ", count);
	sentence_add(text, "%s", processes && count > 1 ? "processes" : "threads");
}

static const char *neighbours_of(const struct usage *usage)
{
	cleanup(advice_deinit) struct advice advice = {};

	plan_separation(&advice, usage, NULL);
	if (!advice.fixes.count || !advice.fixes.items->parts.count)
		return "bytes of";

	const struct part *part = fix_part(usage->profile, advice.fixes.items);

	if (advice.fixes.items->kind == FIX_SPLIT_STRUCT)
		return "fields of";
	if (part->kind == PART_ELEMENT || part->flags & PART_INDEXED)
		return "array elements on";
	return part->kind == PART_VARIABLE ? "variables on" : "data on";
}

static const char *which_line(const struct finding *finding, const char *one)
{
	return finding->kind == FINDING_LINE ? one : "each line";
}

/* Part of a library's lock can be read while the rest is written. */
static bool is_only_read(const struct usage *usage, const struct use *use)
{
	const struct field *fields = usage->profile->fields.rows;

	vec_for_each(other, &usage->uses)
		if (other->written && use->field &&
		    fields[other->field].name == fields[use->field].name)
			return false;
	return !is_library_use(use);
}

static void describe_false(struct sentence *text, const struct usage *usage)
{
	const struct use *only_read = NULL;

	vec_for_each(use, &usage->uses)
		if (!use->written && (!only_read || use->weight > only_read->weight) &&
		    is_only_read(usage, use))
			only_read = use;
	sentence_add(text, " %s different %s %s", only_read ? "use" : "write", neighbours_of(usage),
		     which_line(usage->finding, "one line"));
	if (only_read && only_read->field && usage->finding->kind == FINDING_LINE) {
		autofree char *name = quote_use(usage, only_read);

		sentence_add(text, ", where %s is only read", name);
	}
}

/* A plain store waits in the store buffer, so the timer finds the thread stalled elsewhere. */
static bool is_understated(const struct profile *profile, const struct finding *finding)
{
	if (has_hardware_alone(profile) || !finding->cost.reason)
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
	if (finding->verdict == VERDICT_UNKNOWN)
		return xasprintf("the samples do not show how %s is shared",
				 which_line(finding, "this line"));

	cleanup(usage_deinit) struct usage usage;
	struct sentence text = {};

	usage_init(&usage, profile, finding);
	say_users(&text, profile, finding);
	if (finding->verdict == VERDICT_FALSE) {
		describe_false(&text, &usage);
	} else {
		sentence_add(&text, " share ");
		say_shared(&text, &usage);
		if (finding->verdict == VERDICT_MIXED)
			sentence_add(&text, ", and also use other data on %s",
				     which_line(finding, "that line"));
	}
	if (is_understated(profile, finding))
		sentence_add(&text, "; a plain store costs more than its samples show");
	return sentence_finish(&text);
}
