#include "analyze/findings/judge.h"

#include <math.h>

#include "analyze/findings/chance.h"
#include "analyze/findings/locks.h"
#include "analyze/findings/managed.h"
#include "analyze/findings/skipped_stores.h"
#include "thresholds.h"

#define MOST_BYTES (2 * MAX_LINE_SIZE)

enum byte_role {
	BYTES_UNDECIDED,
	BYTES_CONTESTED,
	BYTES_BYSTANDER,
};

/* Collisions that were seen, against those to expect if every thread used the line alike. */
struct collision_test {
	double seen, expected;
	double bar; /* as many as this show that the bytes are contested */
};

/* The loads, or the writes, of one range of bytes. */
struct byte_range {
	uint32_t offset, size;
	uint32_t writes;
	/* End of key. */
	enum byte_role role;
	line_mask bytes, then_writes;
	bool may_lock, locks;	/* some instruction is not known to be ordinary; is known to lock */
	enum verdict by_nature; /* if the bytes are a runtime's own */
	double uses, weight;
	double uses_in_locks; /* by the code of a lock */
	double meetings, collisions;
	double sizeless_meetings; /* by hardware samples */
	double writes_seen, own_writes_seen;
	double watched_writes, watched_own_writes;
	struct collision_test probes, in_time, by_thread;
};

struct thread_usage {
	uint64_t id;
	/* End of key. */
	line_mask loads, writes, saw_change;
	double uses;
};

struct thread_share {
	uint32_t range, thread;
	/* End of key. */
	double uses;
};

struct line_usage {
	const struct profile *profile;
	TABLE(struct byte_range) ranges;
	TABLE(struct thread_usage) threads;
	TABLE(struct thread_share) shares;
	double uses_at[MOST_BYTES], writes_at[MOST_BYTES];
	double received[MOST_BYTES]; /* loads of bytes that only other threads write */
	double uses, writes, writes_seen, probe_count, watch_count;
	struct collision_test probes; /* of all ranges */
	line_mask seen_changing;
	unsigned int writer_count;
	bool has_meetings; /* else handoffs stand in, as in older profiles */
	bool written_is_complete;
	line_mask written;
};

uint64_t access_thread(const struct profile *profile, const struct access *access)
{
	const struct task *task = &profile->tasks.rows[access->task];

	return task->tid ? (uint64_t)task->pid << 32 | task->tid : 1ULL << 63 | access->cpu;
}

static uint32_t range_of(struct line_usage *usage, const struct placed_access *placed)
{
	/* Where the binary is missing, hardware does not say how wide an access was. */
	return table_id(&usage->ranges, .offset = placed->offset, .size = placed->size ?: 1,
			.writes = !!(placed->row->kind & ACCESS_STORE));
}

static line_mask shifted(uint64_t mask, int by)
{
	return by < 0 ? (line_mask)mask >> -by : (line_mask)mask << by;
}

static void add_to_bytes(double *counts, const struct byte_range *range, double uses)
{
	for (uint32_t i = 0; i < range->size; i++)
		counts[range->offset + i] += uses;
}

static double busiest_byte(const double *counts, const struct byte_range *range)
{
	double most = 0;

	for (uint32_t i = 0; i < range->size; i++)
		most = MAX(most, counts[range->offset + i]);
	return most;
}

static void add_to_range(const struct line_usage *usage, struct byte_range *range,
			 const struct access *access, double uses)
{
	const struct code *code = &usage->profile->codes.rows[access->code];
	const uint64_t *seen = access->seen;
	bool in_lock = is_lock_code(usage->profile, access->code);

	range->bytes = shifted(byte_mask(0, range->size), range->offset);
	range->then_writes |= shifted(code->then_writes, (int)range->offset - 32);
	range->locks |= range->writes && (in_lock || code->synchronization == SYNCHRONIZATION_LOCK);
	range->may_lock |= range->locks || code->synchronization == SYNCHRONIZATION_UNKNOWN;
	range->by_nature = range->by_nature ?: runtime_verdict(usage->profile, access);
	range->uses += uses;
	range->uses_in_locks += in_lock ? uses : 0;
	/* Hardware tells us which loads were served from their own cache, and so lost nothing. */
	if (!access->mem_class || range->writes || access->mem_class & MEM_CONTENDED)
		range->weight += seen[SEEN_SAMPLES] ?: seen[SEEN_NEARBY] != 0;
	range->meetings += seen[usage->has_meetings ? SEEN_MEETINGS : SEEN_HANDOFFS];
	range->sizeless_meetings += access->mem_class && !access->size ? seen[SEEN_MEETINGS] : 0;
	range->collisions += seen[usage->has_meetings ? SEEN_COLLISIONS : SEEN_OVERLAPS];
	range->writes_seen += seen[SEEN_WRITES];
	range->own_writes_seen += seen[SEEN_OWN_WRITES];
	range->watched_writes += seen[SEEN_WATCH_WRITES];
	range->watched_own_writes += seen[SEEN_WATCH_OWN_WRITES];
}

static void add_access(struct line_usage *usage, const struct placed_access *placed)
{
	const struct access *access = placed->row;
	uint32_t range_id = range_of(usage, placed);
	uint32_t thread_id = table_id(&usage->threads, .id = access_thread(usage->profile, access));
	struct byte_range *range = &usage->ranges.rows[range_id];
	struct thread_usage *thread = &usage->threads.rows[thread_id];
	double uses = access_sightings(access);
	int half = placed->offset - access->offset;
	line_mask changed = shifted(access->changed, half);

	add_to_range(usage, range, access, uses);
	usage->writer_count += range->writes && !thread->writes;
	*(range->writes ? &thread->writes : &thread->loads) |= range->bytes;
	thread->saw_change |= changed;
	thread->uses += uses;
	table_get(&usage->shares, .range = range_id, .thread = thread_id)->uses += uses;

	add_to_bytes(usage->uses_at, range, uses);
	add_to_bytes(usage->writes_at, range, range->writes ? uses : 0);
	usage->uses += uses;
	usage->writes += range->writes ? uses : 0;
	usage->writes_seen += access->seen[SEEN_WRITES] + access->seen[SEEN_WATCH_WRITES];
	usage->watch_count += access->seen[SEEN_WATCHES];
	usage->probe_count += access->seen[SEEN_PROBES];
	usage->seen_changing |=
		changed | shifted(usage->profile->lines.rows[access->line].watched, half);
	usage->written |= usage->seen_changing | (range->writes ? range->bytes : 0);
}

/*
 * Who else uses each range's bytes. Tasks move between threads, so bytes that several threads use
 * prove little; but bytes that stay with one thread are not shared.
 */
static void compare_threads(struct line_usage *usage)
{
	autofree double *busiest = xcalloc(usage->ranges.count + 1, sizeof(*busiest));
	line_mask written_once = 0, written_twice = 0, used_once = 0, used_twice = 0;

	table_for_each(id, &usage->threads) {
		const struct thread_usage *thread = &usage->threads.rows[id];

		written_twice |= written_once & thread->writes;
		written_once |= thread->writes;
		used_twice |= used_once & (thread->writes | thread->loads);
		used_once |= thread->writes | thread->loads;
	}
	table_for_each(id, &usage->shares) {
		const struct thread_share *share = &usage->shares.rows[id];
		const struct thread_usage *thread = &usage->threads.rows[share->thread];
		struct byte_range *range = &usage->ranges.rows[share->range];
		line_mask others_write = written_twice | (written_once & ~thread->writes);

		/* With few samples, a thread that also writes may just not have been seen to. */
		bool only_reads = !range->writes && !(range->bytes & thread->writes) &&
				  (share->uses >= DECISIVE_SURPRISE || usage->writer_count < 2);

		if (only_reads && range->bytes & (written_once | thread->saw_change))
			add_to_bytes(usage->received, range, share->uses);
		if (range->bytes & (range->writes ? used_twice : others_write))
			range->by_thread.seen = range->uses;
		if (share->uses <= busiest[share->range])
			continue;
		busiest[share->range] = share->uses;
		/* The surprise, were all threads alike, that one of them has every use. */
		range->by_thread.expected = -(range->uses - 1) * log(thread->uses / usage->uses);
	}
}

/* The other threads' uses of ranges that conflict with this one, but start elsewhere. */
static double uses_astride(const struct line_usage *usage, const struct thread_share *share)
{
	const struct byte_range *range = &usage->ranges.rows[share->range];
	double uses = 0;

	table_for_each(id, &usage->ranges) {
		const struct byte_range *other = &usage->ranges.rows[id];
		struct thread_share own = { .range = id, .thread = share->thread };

		if (other->offset != range->offset && other->bytes & range->bytes &&
		    (other->writes || range->writes))
			uses += other->uses -
				usage->shares.rows[table_find(&usage->shares.table, &own)].uses;
	}
	return uses;
}

/*
 * A hardware sample has no size until its code is decoded, so it was seen to collide only with
 * those that start on its byte. The rest of its meetings fall as the other threads' uses do.
 */
static void add_unseen_collisions(struct line_usage *usage)
{
	table_for_each(id, &usage->shares) {
		const struct thread_share *share = &usage->shares.rows[id];
		struct byte_range *range = &usage->ranges.rows[share->range];
		double others = usage->uses - usage->threads.rows[share->thread].uses;

		if (range->sizeless_meetings && range->uses && others)
			range->collisions +=
				floor(range->sizeless_meetings * share->uses / range->uses *
				      uses_astride(usage, share) / others);
	}
}

static struct collision_test test_of(double seen, double expected, double colliding)
{
	return (struct collision_test){ seen, expected, colliding * expected };
}

static struct collision_test both(struct collision_test a, struct collision_test b)
{
	return (struct collision_test){ a.seen + b.seen, a.expected + b.expected, a.bar + b.bar };
}

static bool falls_short(struct collision_test test)
{
	return (!test.seen || test.seen < test.bar) &&
	       surprise_below(test.seen, test.expected) >= DECISIVE_SURPRISE;
}

/* Where the test is the worst of several. */
static bool falls_short_of_many(struct collision_test test, double count)
{
	return falls_short(test) &&
	       surprise_below(test.seen, test.expected) >= DECISIVE_SURPRISE + log(count);
}

static bool collides(struct collision_test test)
{
	return test.seen >= MAX(2, test.bar);
}

static bool all_but_absent(struct collision_test test, double part)
{
	return falls_short(test) && test.seen < part * test.expected;
}

static void test_probes(struct line_usage *usage)
{
	double once = 0;

	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];
		double writes = busiest_byte(usage->writes_at, range);
		/* A watch may see the task itself, if it has moved. So watches can only clear
		 * bytes. */
		double seen = range->writes_seen +
			      (range->watched_own_writes ? 0 : range->watched_writes);

		range->probes = test_of(range->own_writes_seen,
					seen * writes / MAX(usage->writes, 1), PROBES_COLLIDE);
		usage->probes = both(usage->probes, range->probes);
		once += range->writes && writes == 1 && !(range->bytes & usage->seen_changing);
	}

	double sightings = usage->writes + usage->writes_seen;

	/* The share of writes that were alone on their bytes is the chance that the next is new. */
	usage->written_is_complete = sightings >= READ_ONLY_PROOF && once <= 2 * MINOR * sightings;
}

/*
 * Bytes that hold still whenever their user does have one user at a time, however often that task
 * moves and so collides with itself. But so does a lock, whose holder keeps the others out.
 */
static bool has_one_user(const struct line_usage *usage, const struct byte_range *range,
			 struct collision_test meetings)
{
	bool nowhere = all_but_absent(usage->probes, MINOR * MINOR);
	/* Bytes with few samples go by the whole line, if probes can see their writes. */
	bool not_here = all_but_absent(range->probes, MINOR) ||
			(nowhere && !range->probes.seen && range->bytes & usage->seen_changing);
	double many =
		MAX(MAX(DECISIVE_SURPRISE, meetings.bar), nowhere ? MINOR * range->writes_seen : 0);

	/* And no probe can see a write that changes nothing, which watches have had time to show.
	 */
	bool silent = usage->watch_count && range->writes && !(range->bytes & usage->seen_changing);

	return not_here && !(range->may_lock && meetings.seen >= many) &&
	       !(silent && meetings.seen >= 2);
}

static enum byte_role role_alone(const struct line_usage *usage, struct byte_range *range)
{
	double writes = busiest_byte(usage->writes_at, range);
	double rivals = range->writes ? busiest_byte(usage->uses_at, range) : writes;
	double received = busiest_byte(usage->received, range);
	struct collision_test meetings = test_of(
		range->collisions, range->meetings * rivals / usage->uses, MEETINGS_COLLIDE);
	struct collision_test probes = range->probes;

	if (!(range->bytes & usage->written))
		return usage->written_is_complete ? BYTES_BYSTANDER : BYTES_UNDECIDED;
	/* Data that flows from a writer to a reader is shared, however far apart in time. */
	if (range->writes ? usage->writer_count == 1 && received >= MAX(MINOR * range->weight, 1)
			  : received >= range->uses / 2 && received >= 2)
		return BYTES_CONTESTED;
	if (has_one_user(usage, range, meetings))
		return BYTES_BYSTANDER;
	range->in_time = both(meetings, probes);
	if (collides(meetings) || (collides(probes) && probes.seen >= MINOR * range->writes_seen))
		return BYTES_CONTESTED;
	return falls_short_of_many(range->in_time, usage->ranges.count) ? BYTES_BYSTANDER
									: BYTES_UNDECIDED;
}

static bool is_open(const struct line_usage *usage, const struct byte_range *range)
{
	return !range->role && range->bytes & usage->written;
}

/* Ranges with too few samples to be judged alone are judged together. */
static void judge_the_rest(struct line_usage *usage)
{
	struct collision_test in_time = {}, by_thread = {}, lucky = {};
	double chances = 1; /* for what is left to fall short by luck */

	table_for_each(id, &usage->ranges) {
		const struct byte_range *range = &usage->ranges.rows[id];

		chances += range->role == BYTES_CONTESTED;
		/* Without the small ranges that happened to collide, the rest would seem not to. */
		if (range->role == BYTES_CONTESTED && range->in_time.seen < DECISIVE_SURPRISE)
			lucky = both(lucky, range->in_time);
		if (!is_open(usage, range))
			continue;
		in_time = both(in_time, range->in_time);
		by_thread = both(by_thread, range->by_thread);
	}
	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];
		bool alone = !range->by_thread.seen && !range->in_time.seen;
		/* Threads stand for tasks only where nothing better is to be had. */
		bool shared = !usage->probe_count && range->by_thread.seen && by_thread.seen >= 4;

		if (!is_open(usage, range))
			continue;
		if (falls_short_of_many(in_time, chances) ||
		    (alone && (falls_short(by_thread) || falls_short(range->by_thread))))
			range->role = BYTES_BYSTANDER;
		else if (collides(in_time) || (in_time.seen && collides(both(in_time, lucky))) ||
			 shared)
			range->role = BYTES_CONTESTED;
	}
}

static line_mask bytes_in_role(const struct line_usage *usage, enum byte_role role)
{
	line_mask bytes = 0;

	table_for_each(id, &usage->ranges)
		if (usage->ranges.rows[id].role == role)
			bytes |= usage->ranges.rows[id].bytes;
	return bytes;
}

/* Whether `range` may be one of the other fields of the lock whose word is `word`. */
static bool is_inside_lock(const struct byte_range *range, const struct byte_range *word)
{
	if (range->then_writes & word->bytes & ~range->bytes)
		return true;
	return range->uses_in_locks > range->uses / 2 && word->uses_in_locks &&
	       range->offset + range->size <= word->offset + LARGEST_LOCK &&
	       word->offset + word->size <= range->offset + LARGEST_LOCK;
}

/*
 * A lock is one unit, which nobody can pad. So its other fields are bystanders only if each word
 * that they may belong to is. The words of other locks have been judged by themselves.
 */
static void join_locks(struct line_usage *usage)
{
	autofree VEC(struct byte_range) words = {};

	table_for_each(id, &usage->ranges)
		if (usage->ranges.rows[id].locks)
			vec_push(&words, usage->ranges.rows[id]);
	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];

		vec_for_each(word, &words) {
			if (word->role == BYTES_BYSTANDER || word->bytes & range->bytes ||
			    !is_inside_lock(range, word))
				continue;
			if (word->role == BYTES_CONTESTED)
				range->role = BYTES_CONTESTED;
			else if (range->role == BYTES_BYSTANDER &&
				 word->uses >= MINOR * range->uses)
				range->role = BYTES_UNDECIDED;
		}
	}
}

static void assign_roles(struct line_usage *usage)
{
	compare_threads(usage);
	add_unseen_collisions(usage);
	test_probes(usage);
	table_for_each(id, &usage->ranges)
		usage->ranges.rows[id].role = role_alone(usage, &usage->ranges.rows[id]);
	judge_the_rest(usage);
	join_locks(usage);
	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];

		if (range->by_nature)
			range->role = range->by_nature == VERDICT_TRUE ? BYTES_CONTESTED
								       : BYTES_BYSTANDER;
	}
}

static enum verdict verdict_of(const struct line_usage *usage, struct finding *finding)
{
	double weights[BYTES_BYSTANDER + 1] = {};
	bool also_true = false, may_be_true = false;

	table_for_each(id, &usage->ranges) {
		const struct byte_range *range = &usage->ranges.rows[id];

		weights[range->role] += range->weight;
		also_true |= range->locks && range->role == BYTES_CONTESTED &&
			     range->weight >= MINOR * MINOR * finding->seen[SEEN_SAMPLES];
		/* A probe does not mistake a task that moved for another, so one collision is
		 * proof. */
		also_true |= !range->role && range->own_writes_seen;
		may_be_true |= !range->role && range->writes && range->by_thread.seen;
	}

	double decided = weights[BYTES_CONTESTED] + weights[BYTES_BYSTANDER];

	finding->false_share = decided > 0 ? weights[BYTES_BYSTANDER] / decided : 0;
	/* One thread's samples alone say nothing of the others, unless a probe saw them write. */
	if (decided <= weights[BYTES_UNDECIDED] ||
	    (usage->threads.count < 2 && !usage->writes_seen))
		return VERDICT_UNKNOWN;
	/* A sample is at both ends of a transfer, so half that share takes part in a tenth of them.
	 */
	if (finding->false_share < MINOR / 2)
		return VERDICT_TRUE;
	if (finding->false_share <= 1 - MINOR || also_true)
		return VERDICT_MIXED;
	if (may_be_true)
		finding->doubt =
			"Several threads write some of its bytes, and those may be truly shared as well. A longer run will tell.";
	return VERDICT_FALSE;
}

/* Leaves out the accesses that were neither sampled nor shown to run often. */
static void keep_confirmed(const struct profile *profile, struct finding *finding, bool watches_too)
{
	size_t kept = 0;

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;
		bool changes =
			byte_mask(row->offset, row->size) & profile->lines.rows[row->line].watched;

		if (row->seen[SEEN_SAMPLES] ||
		    (row->seen[SEEN_NEARBY]
			     ? row->seen[SEEN_NEARBY_TAKEN] >
					       LEAST_TAKEN * row->seen[SEEN_NEARBY] ||
				       changes
			     : watches_too))
			finding->accesses.items[kept++] = *placed;
	}
	finding->accesses.count = kept;
}

bool judge(const struct profile *profile, struct finding *finding)
{
	struct line_usage usage = { .profile = profile,
				    .has_meetings = finding->seen[SEEN_MEETINGS] };

	table_init(&usage.ranges.table, sizeof(struct byte_range),
		   offsetof(struct byte_range, role));
	table_init(&usage.threads.table, sizeof(struct thread_usage), sizeof(uint64_t));
	table_init(&usage.shares.table, sizeof(struct thread_share),
		   offsetof(struct thread_share, uses));

	bool skipped = drop_skipped_stores(finding);

	keep_confirmed(profile, finding, true);
	vec_for_each(placed, &finding->accesses)
		add_access(&usage, placed);
	if (usage.uses > 0)
		assign_roles(&usage);
	finding->verdict = verdict_of(&usage, finding);
	finding->written = usage.written;
	/* One range can be both: its writer is disturbed by neighbours, and its reader by the
	 * writer. */
	finding->contested =
		bytes_in_role(&usage, BYTES_CONTESTED) & ~bytes_in_role(&usage, BYTES_BYSTANDER);
	keep_confirmed(profile, finding, false);
	vec_for_each(placed, &finding->accesses)
		placed->bystander =
			usage.ranges.rows[range_of(&usage, placed)].role == BYTES_BYSTANDER;
	/* Then it was only the probes that took the line from its one user. */
	if (skipped && usage.threads.count < 2 && !usage.writes_seen)
		usage.written = 0;
	table_deinit(&usage.ranges.table);
	table_deinit(&usage.threads.table);
	table_deinit(&usage.shares.table);
	return usage.written != 0;
}
