/*
 * Each test asks whether a count is too high for a line that changes hands less often than
 * LEAST_TRANSFER_RATE. The longer the run, the closer to that rate a line can be told from it.
 */
#include "analyze/findings/contention.h"

#include <math.h>

#include "analyze/findings/chance.h"
#include "analyze/findings/judge.h"
#include "analyze/findings/locks.h"
#include "base/clock.h"
#include "thresholds.h"

/* How many each line gets below, by itself or as its share of a group's. */
#define TESTS_PER_LINE 8

/* That a probe sees a harmless line change, at most. */
#define WRITE_CHANCE (LEAST_TRANSFER_RATE * PROBE_NS / NS_PER_S)

/* A line's samples and probes, for one thread or one CPU. */
struct line_user {
	uint64_t key;
	double samples;
	double store_probes, stores_taken; /* sampled or nearby */
	double nearby, nearby_taken;
};

typedef TABLE(struct line_user) user_table;

static double needed_surprise(double lines)
{
	return log(TESTS_PER_LINE * MAX(lines, 1) / FALSE_ALARM_RATE);
}

/* The lines that the timer's rules are tried on. */
static uint32_t count_lines(const struct profile *profile)
{
	if (!has_both_sources(profile))
		return profile->lines.count;

	autofree bool *counted = xcalloc(profile->lines.count + 1, sizeof(*counted));
	uint32_t count = 0;

	table_for_each(id, &profile->accesses)
		if (!profile->accesses.rows[id].mem_class)
			count += !take_or(counted[profile->accesses.rows[id].line], true);
	return count;
}

struct scale scale_of(const struct profile *profile)
{
	const struct profile_info *info = &profile->info;
	uint64_t samples = profile_samples(profile) - profile_hardware_samples(profile);
	double periods = (double)samples / 2, timed = 0, noise = 0;

	if (info->period_ns)
		periods = MIN(periods,
			      (double)(info->sampled_ns ?: info->duration_ns) / info->period_ns);
	table_for_each(id, &profile->accesses) {
		timed += profile->accesses.rows[id].seen[SEEN_TIMED];
		noise += profile->accesses.rows[id].seen[SEEN_NOISE];
	}
	return (struct scale){
		.periods = MAX(periods, 1),
		.period_s = (double)info->period_ns / NS_PER_S,
		.surprise = needed_surprise(count_lines(profile)),
		/* A clock that errs one way errs about as often the other way. */
		.taken_chance = LEAST_TAKEN + 2 * noise / MAX(timed, 1),
	};
}

/*
 * The hardest case is two CPUs that use the line evenly through the run, with no help from probes.
 * A sample on the line is then a handoff if the line had a recent one, and that was the other
 * CPU's. A Poisson count that is half as much again as needed on average is enough nine times in
 * ten.
 */
uint64_t timer_samples_needed(void)
{
	double share = FINDABLE_PERCENT / 100.0;
	double handoffs_per_sample = share * (1 - pow(1 - share, 2 * HANDOFF_PERIODS)) / 2;

	return ceil(1.5 * LEAST_SIGNS / handoffs_per_sample);
}

static void list_users(user_table *users, const struct profile *profile,
		       const struct finding *finding, bool by_cpu)
{
	table_init(&users->table, sizeof(struct line_user), sizeof(uint64_t));
	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;
		struct line_user *user = table_get(
			users, .key = by_cpu ? access->cpu : access_thread(profile, access));

		user->samples += access->seen[SEEN_SAMPLES];
		if (!(access->kind & ACCESS_STORE))
			continue;
		user->nearby += access->seen[SEEN_NEARBY];
		user->nearby_taken += access->seen[SEEN_NEARBY_TAKEN];
		user->store_probes += access->seen[SEEN_NEARBY] + access->seen[SEEN_TIMED];
		user->stores_taken += access->seen[SEEN_NEARBY_TAKEN] + access->seen[SEEN_TAKEN];
	}
}

static double idle_share(double samples, struct scale scale)
{
	return MAX(1 - samples / scale.periods, 1 / scale.periods);
}

/* Each sample is simultaneous unless every other CPU was elsewhere in its period. */
double chance_of(const struct profile *profile, struct scale scale, const struct finding *finding)
{
	double all_elsewhere = 0, chance = 0; /* a logarithm, as hundreds of CPUs would underflow */
	user_table cpus;

	list_users(&cpus, profile, finding, true);
	table_for_each(id, &cpus)
		all_elsewhere += log(idle_share(cpus.rows[id].samples, scale));
	table_for_each(id, &cpus)
		chance -= cpus.rows[id].samples *
			  expm1(all_elsewhere - log(idle_share(cpus.rows[id].samples, scale)));
	table_deinit(&cpus.table);
	return chance;
}

static bool is_beyond_chance(struct scale scale, double hits, double trials, double chance)
{
	return hits >= LEAST_USE * scale.periods &&
	       surprise_above(hits, trials, chance) >= scale.surprise;
}

/*
 * A CPU that writes the next line can take this one too, by prefetching it. So timing counts only
 * where something else shows a second user: probed writes, or meetings that are not rare beside it.
 */
static bool has_second_user(const uint64_t *seen, bool avoid)
{
	return seen[SEEN_WRITES] >= MAX(2, MINOR * seen[SEEN_MEETINGS]) ||
	       (!avoid && seen[SEEN_MEETINGS] >= MINOR / 2 * seen[SEEN_TAKEN]);
}

/* Where watches show that others write the line all the time, two samples that met them will do. */
static bool watches_confirm(struct scale scale, const uint64_t *seen, double probes)
{
	double taken = MAX(seen[SEEN_TAKEN], seen[SEEN_WRITES]), chance = scale.taken_chance;

	return taken >= MAX(2, LEAST_USE * scale.periods) &&
	       surprise_above(taken, probes, chance) >= SUPPORTING_SURPRISE &&
	       is_beyond_chance(scale, seen[SEEN_WATCH_TAKEN], seen[SEEN_WATCHES], chance);
}

static bool avoid_each_other(const uint64_t *seen, double chance)
{
	return seen[SEEN_SIMULTANEOUS] < LEAST_SIMULTANEOUS * chance &&
	       surprise_below(seen[SEEN_SIMULTANEOUS], chance) >= SUPPORTING_SURPRISE;
}

/*
 * Watches see the bytes change often, but never while a thread that was sampled on them stands
 * still. So they have one user at a time, such as a task that keeps moving. A lock's holder looks
 * the same.
 */
static bool has_one_user_at_a_time(const uint64_t *seen, bool may_lock)
{
	double expected = (double)seen[SEEN_PROBES] * seen[SEEN_WATCH_OWN_WRITES] /
			  MAX(seen[SEEN_WATCHES], 1);

	return !may_lock && seen[SEEN_WRITES] < MINOR * MINOR * expected &&
	       surprise_below(seen[SEEN_WRITES], expected) >= DECISIVE_SURPRISE;
}

static bool keep_apart(const uint64_t *seen, double chance, bool may_lock)
{
	return avoid_each_other(seen, chance) || has_one_user_at_a_time(seen, may_lock);
}

bool may_hold_lock(const struct profile *profile, const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses)
		if (profile->codes.rows[placed->row->code].synchronization !=
			    SYNCHRONIZATION_NONE ||
		    is_lock_code(profile, placed->row->code))
			return true;
	return false;
}

/* Whether the line was written while a thread that was sampled on it stood still. */
static bool probes_show_writes(struct scale scale, const struct finding *finding, bool apart)
{
	const uint64_t *seen = finding->seen;
	double probes = seen[SEEN_PROBES], chance = scale.taken_chance;

	/* The first write may be what made us count the line at all, so it proves nothing. */
	if (is_beyond_chance(scale, seen[SEEN_WRITES] - 1.0, probes - 1, WRITE_CHANCE))
		return true;
	if (!has_second_user(seen, apart))
		return false;
	return is_beyond_chance(scale, seen[SEEN_TAKEN], seen[SEEN_TIMED], chance) ||
	       /* A burst is lost in a long run's average, but its probes find it taken in a row. */
	       is_beyond_chance(scale, seen[SEEN_REPEATS], probes, chance * chance) ||
	       watches_confirm(scale, seen, probes);
}

/*
 * A nearby store is sure to come, but may come seldom. So one thread's probes show only that some
 * other writes often. If every busy writer is disturbed, at least two of them write often.
 */
static bool writers_disturb_each_other(struct scale scale, const user_table *threads)
{
	double most = 0, calm = 0;
	uint32_t disturbed = 0;

	table_for_each(id, threads) {
		const struct line_user *thread = &threads->rows[id];

		most = MAX(most, thread->store_probes);
		if (thread->stores_taken <= scale.taken_chance * thread->store_probes)
			calm = MAX(calm, thread->store_probes);
		disturbed += is_beyond_chance(scale, thread->nearby_taken, thread->nearby,
					      scale.taken_chance);
	}
	return disturbed >= 2 && calm < most / 2;
}

static bool probes_saw_turns(const uint64_t *seen)
{
	return seen[SEEN_TURNS] * 4 >= seen[SEEN_HANDOFFS] ||
	       seen[SEEN_TIMED] * 2 > seen[SEEN_SAMPLES];
}

/* Two loads make a handoff too, so this is the share of the handoffs that have a write at an end.
 */
static double conflicting_share(const struct finding *finding)
{
	double loads = 0;

	vec_for_each(placed, &finding->accesses)
		if (!(placed->row->kind & ACCESS_STORE))
			loads += placed->row->seen[SEEN_SAMPLES];
	return 1 - pow(loads / MAX(finding->seen[SEEN_SAMPLES], 1), 2);
}

/* For lines that probes cannot judge: the kernel's, and those whose users wait for each other. */
static enum contention contention_by_handoffs(struct scale scale, const struct finding *finding,
					      const user_table *threads)
{
	const uint64_t *seen = finding->seen;
	double share = conflicting_share(finding), simultaneous = seen[SEEN_SIMULTANEOUS];
	double busiest = 0;

	table_for_each(id, threads)
		busiest = MAX(busiest, threads->rows[id].samples);
	if (share * seen[SEEN_HANDOFFS] < LEAST_SIGNS ||
	    !is_beyond_chance(scale, share * seen[SEEN_HANDOFFS], scale.periods, LEAST_USE) ||
	    busiest > (1 - HOT_MEMBER) * seen[SEEN_SAMPLES])
		return CONTENTION_NONE;

	if (!probes_saw_turns(seen))
		return avoid_each_other(seen, finding->chance) ? CONTENTION_NONE : CONTENTION_SHOWN;
	return simultaneous >= LEAST_SIMULTANEOUS * finding->chance &&
			       is_beyond_chance(scale, share * simultaneous, scale.periods,
						LEAST_USE)
		       ? CONTENTION_INFERRED
		       : CONTENTION_NONE;
}

enum contention line_contention(const struct profile *profile, struct scale scale,
				struct finding *finding)
{
	user_table threads;

	finding->chance = chance_of(profile, scale, finding);
	list_users(&threads, profile, finding, false);

	bool apart = keep_apart(finding->seen, finding->chance, may_hold_lock(profile, finding));
	enum contention contention =
		probes_show_writes(scale, finding, apart) ||
				(!apart && writers_disturb_each_other(scale, &threads))
			? CONTENTION_SHOWN
			: contention_by_handoffs(scale, finding, &threads);

	table_deinit(&threads.table);
	return contention;
}

bool group_is_contended(struct scale scale, const struct group_evidence *group)
{
	const uint64_t *seen = group->seen;
	double rechecks = seen[SEEN_RECHECKS];

	if (has_second_user(seen, keep_apart(seen, group->chance, group->may_lock)) &&
	    watches_confirm(scale, seen, group->probes))
		return true;
	if (group->lines < MANY_LINES)
		return false;
	/* The transfers that one line would need are shared out among all of these. */
	if (group->written_lines >= MANY_LINES / 2.0 &&
	    is_beyond_chance(scale, seen[SEEN_WRITES], group->probes, WRITE_CHANCE / group->lines))
		return true;
	if (rechecks) {
		double taken = MAX(LEAST_TRANSFER_RATE * scale.period_s / group->all_lines,
				   scale.taken_chance);

		/* A program that fills the cache pushes out its lines, and ours about as often. */
		return is_beyond_chance(scale, seen[SEEN_RECHECK_TAKEN], rechecks,
					taken + 2 * seen[SEEN_RECHECK_EVICTED] / rechecks);
	}
	return seen[SEEN_HANDOFFS] >= MAX(GROUP_HANDOFFS, GROUP_HANDOFF_SHARE * group->samples) &&
	       !probes_saw_turns(seen) && group->handoffs * 4 >= group->revisits;
}
