#include "analyze/findings/contention.h"

#include <math.h>

#include "analyze/findings/judge.h"
#include "evidence.h"

/*
 * A line needs a number of signs, and in a long run a rate of them: 4 a second at 999 Hz. Chance
 * meetings come at a rate too, so a run of any length then raises as few false alarms.
 */
#define LEAST_SIGNS 8
#define SIGNS_PER_PERIOD 0.004

/* A probe lasts about a microsecond, so this is some 30,000 writes a second by other CPUs. */
#define LEAST_CHANGING 0.03

/* Simultaneous samples, as a part of chance, below which the threads avoid each other. */
#define VETO 0.3
#define VETO_NEEDS_CHANCE 4
/* And what it takes to outweigh probes that saw the line hold still. */
#define AGAINST_PROBES 0.6

#define LEAST_SPREAD 8

struct sample_count {
	uint64_t key;
	double samples;
};

typedef TABLE(struct sample_count) count_table;

struct scale scale_of(const struct profile *profile)
{
	const struct profile_info *info = &profile->info;
	double periods = (double)profile_samples(profile) / 2;

	if (info->period_ns)
		periods = MIN(periods,
			      (double)(info->sampled_ns ?: info->duration_ns) / info->period_ns);
	return (struct scale){ MAX(periods, 1), MAX(LEAST_SIGNS, SIGNS_PER_PERIOD * periods) };
}

/*
 * The hardest case is two CPUs that use the line evenly through the run, with no help from probes.
 * A sample on the line is then a handoff if the line had a recent one, and that was the other
 * CPU's. A Poisson count whose mean is half as much again as LEAST_SIGNS reaches it nine times in
 * ten.
 */
uint64_t timer_samples_needed(void)
{
	double share = FINDABLE_PERCENT / 100.0;
	double handoffs_per_sample = share * (1 - pow(1 - share, 2 * HANDOFF_PERIODS)) / 2;

	return ceil(1.5 * LEAST_SIGNS / handoffs_per_sample);
}

static void count_samples(count_table *counts, const struct profile *profile,
			  const struct finding *finding, bool by_cpu)
{
	table_init(&counts->table, sizeof(struct sample_count), sizeof(uint64_t));
	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;

		table_get(counts, .key = by_cpu ? access->cpu : access_thread(profile, access))
			->samples += access->seen[SEEN_SAMPLES];
	}
}

static double idle_share(double samples, struct scale scale)
{
	return MAX(1 - samples / scale.periods, 1e-3);
}

/* Each sample is simultaneous unless every other CPU was elsewhere in its period. */
static double chance_of(const struct profile *profile, struct scale scale,
			const struct finding *finding)
{
	double all_elsewhere = 1, chance = 0;
	count_table cpus;

	count_samples(&cpus, profile, finding, true);
	table_for_each(id, &cpus)
		all_elsewhere *= idle_share(cpus.rows[id].samples, scale);
	table_for_each(id, &cpus)
		chance += cpus.rows[id].samples *
			  (1 - all_elsewhere / idle_share(cpus.rows[id].samples, scale));
	table_deinit(&cpus.table);
	return chance;
}

static bool has_one_owner(const struct profile *profile, const struct finding *finding)
{
	double busiest = 0;
	count_table threads;

	count_samples(&threads, profile, finding, false);
	table_for_each(id, &threads)
		busiest = MAX(busiest, threads.rows[id].samples);
	table_deinit(&threads.table);
	return busiest > 0.75 * finding->seen[SEEN_SAMPLES];
}

static bool probes_object(const uint64_t *seen)
{
	return seen[SEEN_TURNS] * 4 >= seen[SEEN_HANDOFFS];
}

enum contention line_contention(const struct profile *profile, struct scale scale,
				struct finding *finding)
{
	const uint64_t *seen = finding->seen;
	double chance = finding->chance = chance_of(profile, scale, finding);

	if (seen[SEEN_WRITES] >= scale.least &&
	    seen[SEEN_WRITES] >= LEAST_CHANGING * seen[SEEN_PROBES])
		return CONTENTION_SHOWN;
	if (seen[SEEN_HANDOFFS] < scale.least || has_one_owner(profile, finding))
		return CONTENTION_NONE;
	/* A thread that waits for the interrupted one, as at a barrier, writes nothing. */
	if (probes_object(seen))
		return seen[SEEN_SIMULTANEOUS] >= MAX(2 * scale.least, AGAINST_PROBES * chance)
			       ? CONTENTION_INFERRED
			       : CONTENTION_NONE;
	return chance >= VETO_NEEDS_CHANCE && seen[SEEN_SIMULTANEOUS] < VETO * chance
		       ? CONTENTION_NONE
		       : CONTENTION_SHOWN;
}

bool site_is_contended(struct scale scale, const struct site *site, const uint64_t *seen,
		       uint32_t line_count)
{
	if (line_count < LEAST_SPREAD)
		return false;
	/* The writes that one busy line would take are shared out among all of these. */
	if (seen[SEEN_WRITES] >= scale.least && (double)site->seen[SEEN_WRITES] * line_count >=
							LEAST_CHANGING * site->seen[SEEN_PROBES])
		return true;
	return seen[SEEN_HANDOFFS] >= 2 * scale.least && !probes_object(seen) &&
	       site->seen[SEEN_HANDOFFS] * 4 >= site->revisits;
}
