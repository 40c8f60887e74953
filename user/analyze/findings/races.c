#include "analyze/findings/races.h"

#include <math.h>

#include "analyze/findings/judge.h"
#include "thresholds.h"

/* Races in which the counter moved. Fewer say little, and so do more if many others were void. */
#define LEAST_RACES 50
#define MOST_VOID_RACES 0.25
/* By how much a race may err, as a share of the pace: its window is known to within a transfer. */
#define RACE_ERROR 0.04
/* What an interrupt takes from the thread that runs, and so from its usual pace. */
#define INTERRUPT_NS 5000

/* A clock that is stored would pass for a counter, and a third thread would not stand still. */
static bool is_race_of_two(const struct profile *profile, const struct finding *line)
{
	double all = line->seen[SEEN_SAMPLES] + line->seen[SEEN_NEARBY], adds = 0;
	TABLE(struct {
		uint64_t thread;
		double sightings;
	}) threads;
	uint32_t rivals = 0;

	table_init(&threads.table, sizeof(*threads.rows), sizeof(uint64_t));
	vec_for_each(placed, &line->accesses) {
		const struct access *row = placed->row;

		table_get(&threads, .thread = access_thread(profile, row))->sightings +=
			access_sightings(row);
		adds += row->kind == ACCESS_RMW ? row->seen[SEEN_SAMPLES] : 0;
	}
	table_for_each(id, &threads)
		rivals += threads.rows[id].sightings >= MINOR * MINOR * all;
	table_deinit(&threads.table);
	return (rivals == 2 || profile->cpus.count == 2) &&
	       adds >= (1 - MINOR) * line->seen[SEEN_SAMPLES];
}

bool raced_loss(const struct cost_scale *scale, const struct finding *line, struct loss *loss)
{
	const uint64_t *sums = line->due.sums;
	double run = line->sums[SUM_RACES_RUN];

	if (line->kind != FINDING_LINE || run < LEAST_RACES || !sums[SUM_STEPS_ALONE] ||
	    sums[SUM_VOID_RACES] > MOST_VOID_RACES * sums[SUM_RACES] ||
	    (line->verdict != VERDICT_FALSE && line->verdict != VERDICT_TRUE) ||
	    !is_race_of_two(scale->profile, line))
		return false;

	/* A counter that both add to usually has two runners. */
	double pace = (double)sums[SUM_STEPS_TOGETHER] / sums[SUM_STEPS_ALONE] /
		      (line->verdict == VERDICT_TRUE ? 2 : 1) *
		      (1 + (double)INTERRUPT_NS / MAX(scale->profile->info.period_ns, 1));
	double active = part(sums[SUM_RACES_RUN], sums[SUM_RACES]);
	double time = sums[SUM_RACE_SAMPLES] * (1 + part(sums[SUM_VOID_RACES], sums[SUM_RACES]));
	double error = RACE_ERROR + 2 * sqrt((1 - active) / run);

	/* The runner was slower alone, so it was waiting for the thread that stood still. */
	if (pace - error > 1)
		return false;
	for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
		loss->at[bound] = time * active * scale->sample *
				  fdim(1 + ((int)bound - BOUND_LIKELY) * error, pace);
	return true;
}
