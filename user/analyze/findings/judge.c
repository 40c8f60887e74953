#include "analyze/findings/judge.h"

#include <math.h>

#define MOST_BYTES (2 * MAX_LINE_SIZE)

/* Below a tenth, a kind of sharing does not change the verdict. */
#define MINOR 0.1
/* A sample is at both ends of a handoff, so this share of bystanders is in a tenth of them. */
#define FEW_BYSTANDERS (MINOR / 2)
/*
 * Bytes are contested if they collide at least this often, as a part of what chance gives. The two
 * ends of a handoff may be one task that has changed threads; a probe misses a write that is
 * undone.
 */
#define HANDOFFS_COLLIDE 0.6
#define PROBES_COLLIDE 0.25
/* A shortfall counts if chance gives it less than once in e^7, about a thousand, times. */
#define SURPRISE 7.0
/* Writes that must have been seen to go elsewhere before bytes are taken to be read-only. */
#define READ_ONLY_PROOF 6

enum range_role {
	ROLE_UNDECIDED,
	ROLE_CONTESTED,
	ROLE_BYSTANDER,
};

/* Collisions that were seen, against those to expect if every thread used the line alike. */
struct test {
	double seen, expected;
	double bar; /* as many as this show that the bytes are contested */
};

/* The loads, or the writes, of one range of bytes. */
struct byte_range {
	uint32_t offset, size;
	uint32_t writes;
	/* End of key. */
	enum range_role role;
	line_mask bytes, then_writes;
	double samples, weight;
	double handoffs, overlaps, writes_seen, own_writes_seen;
	struct test probes, in_time, by_thread;
};

struct thread_usage {
	uint64_t id;
	/* End of key. */
	line_mask loads, writes, saw_change;
	double samples;
};

/* Samples on each byte. */
struct byte_counts {
	double uses[MOST_BYTES], writes[MOST_BYTES];
};

struct share {
	uint32_t range, thread;
	/* End of key. */
	double samples;
};

struct line_usage {
	const struct profile *profile;
	TABLE(struct byte_range) ranges;
	TABLE(struct thread_usage) threads;
	TABLE(struct share) shares;
	struct byte_counts all;
	double received[MOST_BYTES]; /* loads of bytes that only other threads write */
	double samples, write_samples, writes_seen;
	struct test probes; /* of all ranges */
	line_mask seen_changing;
	unsigned int writer_count;
	struct byte_roles roles;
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

static void add_to_bytes(double *counts, const struct byte_range *range, double samples)
{
	for (uint32_t i = 0; i < range->size; i++)
		counts[range->offset + i] += samples;
}

static double busiest_byte(const double *counts, const struct byte_range *range)
{
	double most = 0;

	for (uint32_t i = 0; i < range->size; i++)
		most = MAX(most, counts[range->offset + i]);
	return most;
}

static void add_access(struct line_usage *usage, const struct placed_access *placed)
{
	const struct access *access = placed->row;
	uint32_t range_id = range_of(usage, placed);
	uint32_t thread_id = table_id(&usage->threads, .id = access_thread(usage->profile, access));
	struct byte_range *range = &usage->ranges.rows[range_id];
	struct thread_usage *thread = &usage->threads.rows[thread_id];
	double samples = access->seen[SEEN_SAMPLES];
	line_mask changed = shifted(access->changed, placed->offset - access->offset);

	range->bytes = shifted(byte_mask(0, range->size), range->offset);
	range->then_writes |= shifted(usage->profile->codes.rows[access->code].then_writes,
				      (int)range->offset - 32);
	range->samples += samples;
	/* Hardware tells us which loads were served from their own cache, and so lost nothing. */
	if (!access->mem_class || range->writes || access->mem_class & MEM_CONTENDED)
		range->weight += samples;
	range->handoffs += access->seen[SEEN_HANDOFFS];
	range->overlaps += access->seen[SEEN_OVERLAPS];
	range->writes_seen += access->seen[SEEN_WRITES];
	range->own_writes_seen += access->seen[SEEN_OWN_WRITES];

	usage->writer_count += range->writes && !thread->writes;
	*(range->writes ? &thread->writes : &thread->loads) |= range->bytes;
	thread->saw_change |= changed;
	usage->seen_changing |= changed;
	thread->samples += samples;
	table_get(&usage->shares, .range = range_id, .thread = thread_id)->samples += samples;

	add_to_bytes(usage->all.uses, range, samples);
	add_to_bytes(usage->all.writes, range, range->writes ? samples : 0);
	usage->samples += samples;
	usage->write_samples += range->writes ? samples : 0;
	usage->writes_seen += access->seen[SEEN_WRITES];
	usage->roles.written |= changed | (range->writes ? range->bytes : 0);
}

/*
 * Who else uses each range's bytes. Threads move between tasks, so bytes that several threads use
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
		const struct share *share = &usage->shares.rows[id];
		const struct thread_usage *thread = &usage->threads.rows[share->thread];
		struct byte_range *range = &usage->ranges.rows[share->range];
		line_mask others_write = written_twice | (written_once & ~thread->writes);

		if (!range->writes && !(range->bytes & thread->writes) &&
		    range->bytes & (written_once | thread->saw_change))
			add_to_bytes(usage->received, range, share->samples);
		if (range->bytes & (range->writes ? used_twice : others_write))
			range->by_thread.seen = range->samples;
		if (share->samples <= busiest[share->range])
			continue;
		busiest[share->range] = share->samples;
		/* The surprise, were all threads alike, that one of them has every sample. */
		range->by_thread.expected =
			-(range->samples - 1) * log(thread->samples / usage->samples);
	}
}

static struct test test_of(double seen, double expected, double colliding)
{
	return (struct test){ seen, expected, colliding * expected };
}

static struct test both(struct test a, struct test b)
{
	return (struct test){ a.seen + b.seen, a.expected + b.expected, a.bar + b.bar };
}

static bool falls_short(struct test test)
{
	double surprise = test.expected - test.seen;

	/* The Chernoff bound on a Poisson count. */
	if (test.seen > 0 && test.expected > 0)
		surprise += test.seen * log(test.seen / test.expected);
	return (!test.seen || test.seen < test.bar) && surprise >= SURPRISE;
}

static bool collides(struct test test)
{
	return test.seen >= MAX(2, test.bar);
}

static bool all_but_absent(struct test test, double part)
{
	return falls_short(test) && test.seen < part * test.expected;
}

static void test_probes(struct line_usage *usage)
{
	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];
		double writes = busiest_byte(usage->all.writes, range);

		range->probes = test_of(range->own_writes_seen,
					range->writes_seen * writes / MAX(usage->write_samples, 1),
					PROBES_COLLIDE);
		usage->probes = both(usage->probes, range->probes);
	}
}

/* A task that changes threads collides with itself in a handoff, but never in a probe. */
static bool only_collides_with_itself(const struct line_usage *usage,
				      const struct byte_range *range, struct test handoffs)
{
	bool nowhere = all_but_absent(usage->probes, MINOR * MINOR);
	/* Where no probe collides, overlaps must be many beside the writes to other bytes. */
	double many = MAX(MAX(SURPRISE, handoffs.bar), nowhere ? MINOR * range->writes_seen : 0);
	/* Bytes with few samples go by the whole line, if probes can see their writes. */
	bool not_here = all_but_absent(range->probes, MINOR) ||
			(nowhere && !range->probes.seen && range->bytes & usage->seen_changing);

	return not_here && handoffs.seen < many;
}

static enum range_role role_alone(const struct line_usage *usage, struct byte_range *range)
{
	double writes = busiest_byte(usage->all.writes, range);
	double rivals = range->writes ? busiest_byte(usage->all.uses, range) : writes;
	double received = busiest_byte(usage->received, range);
	struct test handoffs = test_of(range->overlaps, range->handoffs * rivals / usage->samples,
				       HANDOFFS_COLLIDE);
	struct test probes = range->probes;

	if (!(range->bytes & usage->roles.written))
		return usage->write_samples + usage->writes_seen >= READ_ONLY_PROOF
			       ? ROLE_BYSTANDER
			       : ROLE_UNDECIDED;
	/* Data that flows from a writer to a reader is shared, however far apart in time. */
	if (range->writes ? usage->writer_count == 1 && received >= MINOR * range->samples
			  : received >= range->samples / 2 && received >= 2)
		return ROLE_CONTESTED;
	if (only_collides_with_itself(usage, range, handoffs))
		return ROLE_BYSTANDER;
	if (collides(handoffs) || (collides(probes) && probes.seen >= MINOR * range->writes_seen))
		return ROLE_CONTESTED;
	range->in_time = both(handoffs, probes);
	return falls_short(range->in_time) ? ROLE_BYSTANDER : ROLE_UNDECIDED;
}

/* Ranges with too few samples to be judged alone are judged together. */
static void judge_the_rest(struct line_usage *usage)
{
	struct test in_time = {}, by_thread = {};

	table_for_each(id, &usage->ranges) {
		const struct byte_range *range = &usage->ranges.rows[id];

		if (range->role || !(range->bytes & usage->roles.written))
			continue;
		in_time = both(in_time, range->in_time);
		by_thread = both(by_thread, range->by_thread);
	}
	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];
		bool alone = !range->by_thread.seen && !range->in_time.seen;

		if (range->role || !(range->bytes & usage->roles.written))
			continue;
		if (falls_short(in_time) ||
		    (alone && (falls_short(by_thread) || falls_short(range->by_thread))))
			range->role = ROLE_BYSTANDER;
		else if (collides(in_time) || (range->by_thread.seen && by_thread.seen >= 4))
			range->role = ROLE_CONTESTED;
	}
}

static line_mask bytes_in_role(const struct line_usage *usage, enum range_role role)
{
	line_mask bytes = 0;

	table_for_each(id, &usage->ranges)
		if (usage->ranges.rows[id].role == role)
			bytes |= usage->ranges.rows[id].bytes;
	return bytes;
}

static void assign_roles(struct line_usage *usage)
{
	compare_threads(usage);
	test_probes(usage);
	table_for_each(id, &usage->ranges)
		usage->ranges.rows[id].role = role_alone(usage, &usage->ranges.rows[id]);
	judge_the_rest(usage);

	line_mask contested = bytes_in_role(usage, ROLE_CONTESTED);

	/* What leads straight to a contested write only takes that write's miss. */
	table_for_each(id, &usage->ranges) {
		struct byte_range *range = &usage->ranges.rows[id];

		if (range->then_writes & contested & ~range->bytes)
			range->role = ROLE_CONTESTED;
	}
	usage->roles.contested = bytes_in_role(usage, ROLE_CONTESTED);
	/* One range can be both: its writer is disturbed by neighbours, and its reader by the
	 * writer. */
	usage->roles.contested &= ~bytes_in_role(usage, ROLE_BYSTANDER);
}

static void set_verdict(const struct line_usage *usage, struct finding *finding)
{
	double weights[ROLE_BYSTANDER + 1] = {};

	table_for_each(id, &usage->ranges)
		weights[usage->ranges.rows[id].role] += usage->ranges.rows[id].weight;

	double decided = weights[ROLE_CONTESTED] + weights[ROLE_BYSTANDER];

	finding->false_share = decided > 0 ? weights[ROLE_BYSTANDER] / decided : 0;
	/* One thread's samples alone say nothing of the others, unless a probe saw them write. */
	if (decided <= weights[ROLE_UNDECIDED] || (usage->threads.count < 2 && !usage->writes_seen))
		finding->verdict = VERDICT_UNKNOWN;
	else if (finding->false_share < FEW_BYSTANDERS)
		finding->verdict = VERDICT_TRUE;
	else
		finding->verdict = finding->false_share > 1 - MINOR ? VERDICT_FALSE : VERDICT_MIXED;
}

struct byte_roles judge(const struct profile *profile, struct finding *finding)
{
	struct line_usage usage = { .profile = profile };

	table_init(&usage.ranges.table, sizeof(struct byte_range),
		   offsetof(struct byte_range, role));
	table_init(&usage.threads.table, sizeof(struct thread_usage), sizeof(uint64_t));
	table_init(&usage.shares.table, sizeof(struct share), offsetof(struct share, samples));
	vec_for_each(placed, &finding->accesses)
		add_access(&usage, placed);
	if (usage.samples > 0)
		assign_roles(&usage);
	set_verdict(&usage, finding);
	vec_for_each(placed, &finding->accesses) {
		placed->bystander =
			usage.ranges.rows[range_of(&usage, placed)].role == ROLE_BYSTANDER;
	}
	table_deinit(&usage.ranges.table);
	table_deinit(&usage.threads.table);
	table_deinit(&usage.shares.table);
	return usage.roles;
}
