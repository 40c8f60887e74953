#include "analyze/judge.h"

#include <math.h>

#define MOST_BYTES (2 * LINE_SIZE)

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

enum role {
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
struct group {
	uint32_t offset, size;
	uint32_t writes;
	/* End of key. */
	enum role role;
	line_mask bytes, then_writes;
	double samples, weight;
	double handoffs, overlaps, writes_seen, own_writes_seen;
	struct test probes, in_time, by_thread;
};

struct thread {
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
	uint32_t group, thread;
	/* End of key. */
	double samples;
};

struct court {
	const struct profile *profile;
	TABLE(struct group) groups;
	TABLE(struct thread) threads;
	TABLE(struct share) shares;
	struct byte_counts all;
	double received[MOST_BYTES]; /* loads of bytes that only other threads write */
	double samples, write_samples, writes_seen;
	struct test probes; /* of all groups */
	line_mask seen_changing;
	unsigned int writer_count;
	struct byte_roles roles;
};

uint64_t access_thread(const struct profile *profile, const struct access *access)
{
	const struct task *task = &profile->tasks.rows[access->task];

	return task->tid ? (uint64_t)task->pid << 32 | task->tid : 1ULL << 63 | access->cpu;
}

static uint32_t width_of(const struct placed_access *placed)
{
	/* Where the binary is missing, hardware does not say how wide an access was. */
	return MIN(placed->size ?: 1, LINE_SIZE - placed->offset % LINE_SIZE);
}

static uint32_t group_of(struct court *court, const struct placed_access *placed)
{
	return table_id(&court->groups, .offset = placed->offset, .size = width_of(placed),
			.writes = !!(placed->row->kind & ACCESS_STORE));
}

static line_mask shifted(uint64_t mask, int by)
{
	return by < 0 ? (line_mask)mask >> -by : (line_mask)mask << by;
}

static void add_to_bytes(double *counts, const struct group *group, double samples)
{
	for (uint32_t i = 0; i < group->size; i++)
		counts[group->offset + i] += samples;
}

static double busiest_byte(const double *counts, const struct group *group)
{
	double most = 0;

	for (uint32_t i = 0; i < group->size; i++)
		most = MAX(most, counts[group->offset + i]);
	return most;
}

static void hear(struct court *court, const struct placed_access *placed)
{
	const struct access *access = placed->row;
	uint32_t group_id = group_of(court, placed);
	uint32_t thread_id = table_id(&court->threads, .id = access_thread(court->profile, access));
	struct group *group = &court->groups.rows[group_id];
	struct thread *thread = &court->threads.rows[thread_id];
	double samples = access->seen[SEEN_SAMPLES];
	line_mask changed = shifted(access->changed, placed->offset - access->offset);

	group->bytes = shifted(byte_mask(0, group->size), group->offset);
	group->then_writes |= shifted(court->profile->codes.rows[access->code].then_writes,
				      (int)group->offset - 32);
	group->samples += samples;
	/* Hardware tells us which loads were served from their own cache, and so lost nothing. */
	if (!access->mem_class || group->writes || access->mem_class & MEM_CONTENDED)
		group->weight += samples;
	group->handoffs += access->seen[SEEN_HANDOFFS];
	group->overlaps += access->seen[SEEN_OVERLAPS];
	group->writes_seen += access->seen[SEEN_WRITES];
	group->own_writes_seen += access->seen[SEEN_OWN_WRITES];

	court->writer_count += group->writes && !thread->writes;
	*(group->writes ? &thread->writes : &thread->loads) |= group->bytes;
	thread->saw_change |= changed;
	court->seen_changing |= changed;
	thread->samples += samples;
	table_get(&court->shares, .group = group_id, .thread = thread_id)->samples += samples;

	add_to_bytes(court->all.uses, group, samples);
	add_to_bytes(court->all.writes, group, group->writes ? samples : 0);
	court->samples += samples;
	court->write_samples += group->writes ? samples : 0;
	court->writes_seen += access->seen[SEEN_WRITES];
	court->roles.written |= changed | (group->writes ? group->bytes : 0);
}

/*
 * Who else uses each group's bytes. Threads move between tasks, so bytes that several threads use
 * prove little; but bytes that stay with one thread are not shared.
 */
static void compare_threads(struct court *court)
{
	autofree double *busiest = xcalloc(court->groups.count + 1, sizeof(*busiest));
	line_mask written_once = 0, written_twice = 0, used_once = 0, used_twice = 0;

	table_for_each(id, &court->threads) {
		const struct thread *thread = &court->threads.rows[id];

		written_twice |= written_once & thread->writes;
		written_once |= thread->writes;
		used_twice |= used_once & (thread->writes | thread->loads);
		used_once |= thread->writes | thread->loads;
	}
	table_for_each(id, &court->shares) {
		const struct share *share = &court->shares.rows[id];
		const struct thread *thread = &court->threads.rows[share->thread];
		struct group *group = &court->groups.rows[share->group];
		line_mask others_write = written_twice | (written_once & ~thread->writes);

		if (!group->writes && !(group->bytes & thread->writes) &&
		    group->bytes & (written_once | thread->saw_change))
			add_to_bytes(court->received, group, share->samples);
		if (group->bytes & (group->writes ? used_twice : others_write))
			group->by_thread.seen = group->samples;
		if (share->samples <= busiest[share->group])
			continue;
		busiest[share->group] = share->samples;
		/* The surprise, were all threads alike, that one of them has every sample. */
		group->by_thread.expected =
			-(group->samples - 1) * log(thread->samples / court->samples);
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

static void test_probes(struct court *court)
{
	table_for_each(id, &court->groups) {
		struct group *group = &court->groups.rows[id];
		double writes = busiest_byte(court->all.writes, group);

		group->probes = test_of(group->own_writes_seen,
					group->writes_seen * writes / MAX(court->write_samples, 1),
					PROBES_COLLIDE);
		court->probes = both(court->probes, group->probes);
	}
}

/* A task that changes threads collides with itself in a handoff, but never in a probe. */
static bool only_collides_with_itself(const struct court *court, const struct group *group,
				      struct test handoffs)
{
	bool nowhere = all_but_absent(court->probes, MINOR * MINOR);
	/* Where no probe collides, overlaps must be many beside the writes to other bytes. */
	double many = MAX(MAX(SURPRISE, handoffs.bar), nowhere ? MINOR * group->writes_seen : 0);
	/* Bytes with few samples go by the whole line, if probes can see their writes. */
	bool not_here = all_but_absent(group->probes, MINOR) ||
			(nowhere && !group->probes.seen && group->bytes & court->seen_changing);

	return not_here && handoffs.seen < many;
}

static enum role role_alone(const struct court *court, struct group *group)
{
	double writes = busiest_byte(court->all.writes, group);
	double rivals = group->writes ? busiest_byte(court->all.uses, group) : writes;
	double received = busiest_byte(court->received, group);
	struct test handoffs = test_of(group->overlaps, group->handoffs * rivals / court->samples,
				       HANDOFFS_COLLIDE);
	struct test probes = group->probes;

	if (!(group->bytes & court->roles.written))
		return court->write_samples + court->writes_seen >= READ_ONLY_PROOF
			       ? ROLE_BYSTANDER
			       : ROLE_UNDECIDED;
	/* Data that flows from a writer to a reader is shared, however far apart in time. */
	if (group->writes ? court->writer_count == 1 && received >= MINOR * group->samples
			  : received >= group->samples / 2 && received >= 2)
		return ROLE_CONTESTED;
	if (only_collides_with_itself(court, group, handoffs))
		return ROLE_BYSTANDER;
	if (collides(handoffs) || (collides(probes) && probes.seen >= MINOR * group->writes_seen))
		return ROLE_CONTESTED;
	group->in_time = both(handoffs, probes);
	return falls_short(group->in_time) ? ROLE_BYSTANDER : ROLE_UNDECIDED;
}

/* Groups with too few samples to be judged alone are judged together. */
static void judge_the_rest(struct court *court)
{
	struct test in_time = {}, by_thread = {};

	table_for_each(id, &court->groups) {
		const struct group *group = &court->groups.rows[id];

		if (group->role || !(group->bytes & court->roles.written))
			continue;
		in_time = both(in_time, group->in_time);
		by_thread = both(by_thread, group->by_thread);
	}
	table_for_each(id, &court->groups) {
		struct group *group = &court->groups.rows[id];
		bool alone = !group->by_thread.seen && !group->in_time.seen;

		if (group->role || !(group->bytes & court->roles.written))
			continue;
		if (falls_short(in_time) ||
		    (alone && (falls_short(by_thread) || falls_short(group->by_thread))))
			group->role = ROLE_BYSTANDER;
		else if (collides(in_time) || (group->by_thread.seen && by_thread.seen >= 4))
			group->role = ROLE_CONTESTED;
	}
}

static line_mask bytes_in_role(const struct court *court, enum role role)
{
	line_mask bytes = 0;

	table_for_each(id, &court->groups)
		if (court->groups.rows[id].role == role)
			bytes |= court->groups.rows[id].bytes;
	return bytes;
}

static void assign_roles(struct court *court)
{
	compare_threads(court);
	test_probes(court);
	table_for_each(id, &court->groups)
		court->groups.rows[id].role = role_alone(court, &court->groups.rows[id]);
	judge_the_rest(court);

	line_mask contested = bytes_in_role(court, ROLE_CONTESTED);

	/* What leads straight to a contested write only takes that write's miss. */
	table_for_each(id, &court->groups) {
		struct group *group = &court->groups.rows[id];

		if (group->then_writes & contested & ~group->bytes)
			group->role = ROLE_CONTESTED;
	}
	court->roles.contested = bytes_in_role(court, ROLE_CONTESTED);
	/* One range can be both: its writer is disturbed by neighbours, and its reader by the
	 * writer. */
	court->roles.contested &= ~bytes_in_role(court, ROLE_BYSTANDER);
}

static void pass_verdict(const struct court *court, struct finding *finding)
{
	double weights[ROLE_BYSTANDER + 1] = {};

	table_for_each(id, &court->groups)
		weights[court->groups.rows[id].role] += court->groups.rows[id].weight;

	double decided = weights[ROLE_CONTESTED] + weights[ROLE_BYSTANDER];

	finding->false_share = decided > 0 ? weights[ROLE_BYSTANDER] / decided : 0;
	/* One thread's samples alone say nothing of the others, unless a probe saw them write. */
	if (decided <= weights[ROLE_UNDECIDED] || (court->threads.count < 2 && !court->writes_seen))
		finding->verdict = VERDICT_UNKNOWN;
	else if (finding->false_share < FEW_BYSTANDERS)
		finding->verdict = VERDICT_TRUE;
	else
		finding->verdict = finding->false_share > 1 - MINOR ? VERDICT_FALSE : VERDICT_MIXED;
}

struct byte_roles judge(const struct profile *profile, struct finding *finding)
{
	struct court court = { .profile = profile };

	table_init(&court.groups.table, sizeof(struct group), offsetof(struct group, role));
	table_init(&court.threads.table, sizeof(struct thread), sizeof(uint64_t));
	table_init(&court.shares.table, sizeof(struct share), offsetof(struct share, samples));
	vec_for_each(placed, &finding->accesses)
		hear(&court, placed);
	if (court.samples > 0)
		assign_roles(&court);
	pass_verdict(&court, finding);
	vec_for_each(placed, &finding->accesses) {
		placed->bystander =
			court.groups.rows[group_of(&court, placed)].role == ROLE_BYSTANDER;
	}
	table_deinit(&court.groups.table);
	table_deinit(&court.threads.table);
	table_deinit(&court.shares.table);
	return court.roles;
}
