#include "analyze/advice/true_sharing.h"

#include <ctype.h>
#include <string.h>

#include "analyze/findings/locks.h"
#include "base/text.h"

/* A purpose with a smaller part of the samples is not mentioned. */
#define LEAST_SHARE 0.25

/* Words in the names of the data and its types, and of the code. The first row to match decides. */
static const struct {
	enum fix_kind kind;
	const char *data, *code;
} purposes[] = {
	{ FIX_REFERENCE_COUNT, "refcount refcnt ref_count ref_cnt refs use_count sp_counted_base",
	  "sp_counted_base shared_count shared_weak_count intrusive_ptr sync::Arc" },
	{ FIX_ALLOCATOR, "malloc_state main_arena mcentral mheap",
	  "malloc calloc int_free cfree mallocgc mcentral mheap" },
	{ FIX_BARRIER, "barrier waitgroup arrived", "barrier waitgroup" },
	{ FIX_READ_WRITE_LOCK,
	  "rwlock rw_lock rwmutex shared_mutex shared_timed_mutex lwlock rwsem ReadWriteLock",
	  "rwlock rwmutex shared_mutex lwlock" },
	{ FIX_QUEUE, "hchan", "chansend chanrecv mpsc mpmc crossbeam_channel" },
	{ FIX_LOCK, "mutex lock spinlock locked mtx latch", "mutex spin_lock spinlock" },
	{ FIX_QUEUE, "queue ring ringbuffer fifo deque channel head tail", "enqueue dequeue" },
};

/* "lock" is in "spin_lock", "SpinLock" and "locks", but not in "block" or "lockstep". */
static bool has_word(const char *name, const char *word, size_t length)
{
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (strncasecmp((const char *)at, word, length) != 0)
			continue;

		bool starts = (const char *)at == name || !isalpha(at[-1]) || isupper(*at);

		if (starts && !islower(at[length + (at[length] == 's')]))
			return true;
	}
	return false;
}

static bool has_any(const char *full_name, const char *words)
{
	autofree char *name = without_arguments(full_name);

	for (size_t length; (length = strcspn(words, " ")); words += length + !!words[length])
		if (has_word(name, words, length))
			return true;
	return false;
}

/* The field's own name, the types of it and of what holds it, and a library's types around it. */
static bool data_has(const struct profile *profile, const struct use *use, const char *words)
{
	for (size_t level = use->levels.count, own = 0; level-- && own < 1;) {
		const struct level *each = &use->levels.items[level];
		bool innermost = level + 1 == use->levels.count;

		own += each->owner == OWNER_DECLARES;
		if (has_any(profile_text(profile, each->part->type), words) ||
		    ((innermost || each->owner == OWNER_LIBRARY) &&
		     has_any(profile_text(profile, each->part->name), words)))
			return true;
	}
	return false;
}

static bool code_has(const struct profile *profile, uint32_t code, const char *words)
{
	const struct code *row = &profile->codes.rows[code];

	for (uint32_t id = row->frame; id; id = profile->frames.rows[id].outer)
		if (has_any(profile_text(profile, profile->frames.rows[id].function), words))
			return true;
	return has_any(profile_text(profile, row->symbol), words);
}

/* A producer and a consumer each write an index, and read the other's. */
static bool has_partner(const struct usage *usage, const struct use *use)
{
	vec_for_each(other, &usage->uses)
		if (other->sole_writer && other->sole_writer != use->sole_writer)
			return true;
	return false;
}

static enum fix_kind purpose_of(const struct usage *usage, const struct use *use)
{
	const struct profile *profile = usage->profile;
	bool group = is_group(usage->finding);
	bool in_lock = is_lock_code(profile, use->code);
	bool own = use->levels.count && !is_library_use(use);
	enum fix_kind kind = in_lock ? FIX_LOCK : FIX_COUNTER;

	for (size_t i = ARRAY_SIZE(purposes); i--;) {
		/* A library's lock serves what calls it, such as a channel or the allocator. */
		bool by_code = code_has(profile, use->code, purposes[i].code) ||
			       (!own && code_has(profile, use->caller, purposes[i].code));

		if ((in_lock && i + 1 == ARRAY_SIZE(purposes)) ||
		    (own && purposes[i].kind == FIX_ALLOCATOR))
			continue;
		if (by_code || data_has(profile, use, purposes[i].data))
			kind = purposes[i].kind;
	}
	if (kind != FIX_COUNTER)
		return kind == FIX_LOCK && group ? FIX_LOCK_TABLE : kind;
	if (is_library_use(use))
		return FIX_LIBRARY;
	if (group)
		return FIX_TABLE;
	if (use->sole_writer)
		return has_partner(usage, use) ? FIX_QUEUE : FIX_ONE_WRITER;
	return kind;
}

void plan_less_sharing(struct advice *advice, const struct usage *usage)
{
	const struct use *busiest[FIX_KIND_COUNT] = {};
	double weights[FIX_KIND_COUNT] = {}, all = 0;
	bool any_contested = false;

	vec_for_each(use, &usage->uses)
		any_contested |= use->contested;
	vec_for_each(use, &usage->uses) {
		if (any_contested ? !use->contested : !use->users.count)
			continue;

		enum fix_kind kind = purpose_of(usage, use);

		weights[kind] += use->weight;
		all += use->weight;
		if (!busiest[kind] || use->weight > busiest[kind]->weight)
			busiest[kind] = use;
	}
	/* Data without a purpose of its own is shared for the sake of what lies with it. */
	for (int kind = FIX_REFERENCE_COUNT; kind < FIX_TABLE; kind++)
		if (weights[kind] >= LEAST_SHARE * all)
			weights[FIX_TABLE] = weights[FIX_ONE_WRITER] = weights[FIX_COUNTER] = 0;
	for (int count = 0; count < 2; count++) {
		int best = 0;

		for (int kind = 0; kind < FIX_KIND_COUNT; kind++)
			best = weights[kind] > weights[best] ? kind : best;
		if (!busiest[best] || (count && weights[best] < LEAST_SHARE * all))
			break;
		advice_add(advice, best, dialect_of(usage->profile, busiest[best]), 0)->weight =
			take_or(weights[best], 0);
	}
}
