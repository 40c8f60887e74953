#include "analyze/findings/pricing.h"

#include "analyze/findings/judge.h"
#include "analyze/findings/races.h"
#include "analyze/findings/transfers.h"
#include "base/text.h"
#include "thresholds.h"

/* Percent. However long the run, a line that changes hands too seldom is not listed. */
#define LEAST_MISSED 0.1

/* So that a store with no stall to its name still gets a part of its line's loss. */
#define NEARBY_PER_SAMPLE 1000

struct thread_loss {
	uint64_t thread;
	/* End of key. */
	double likely;
	const struct finding *counted_for;
};

struct pricing {
	struct cost_scale scale;
	bool hardware;
	struct loss *of_rows; /* by access: its part of the first finding that has it */
	bool *counted;
	TABLE(struct thread_loss) threads;
};

static struct cost_scale cost_scale_of(const struct gathered *gathered)
{
	const struct profile *profile = gathered->profile;
	const struct profile_info *info = &profile->info;
	bool timed = !gathered->hardware || has_both_sources(profile);
	double samples = timed ? profile_leading_samples(profile) : 0, transfers = 0,
	       transfer_ns = 0;

	/* At a set frequency, the commonest event is sampled for as long as the target runs. */
	table_for_each(id, &profile->events)
		if (!timed && !info->cpu_time_ns)
			samples = MAX(samples, profile->events.rows[id].samples);
	/* A live run counts them by class instead. Only IBS samples what is no load or store. */
	if (!timed && !info->cpu_time_ns && !samples)
		samples = info->totals[MEM_UNPARSED]
				  ? info->totals[MEM_RECORDS]
				  : MAX(info->totals[MEM_LOADS], info->totals[MEM_STORES]);
	table_for_each(id, &profile->accesses) {
		transfers += profile->accesses.rows[id].sums[SUM_TRANSFERS];
		transfer_ns += profile->accesses.rows[id].sums[SUM_TRANSFER_NS];
	}

	double due_per_sample = 1 + profile_skipped(profile) / MAX(samples, 1);
	double cpu_ns = MAX(samples * info->period_ns, info->cpu_time_ns) * due_per_sample;

	return (struct cost_scale){
		.profile = profile,
		.cpu_ns = cpu_ns,
		.sample = cpu_ns ? 100 * info->period_ns / cpu_ns : 0,
		.due_per_sample = due_per_sample,
		.transfer_ns = transfers ? transfer_ns / transfers : 0,
	};
}

static bool has_latencies(const struct profile *profile)
{
	table_for_each(id, &profile->accesses)
		if (profile->accesses.rows[id].latency && profile->accesses.rows[id].period)
			return true;
	return false;
}

/* NULL if the profile gives a basis for costs. */
static const char *lack_of_basis(const struct pricing *pricing)
{
	const struct profile *profile = pricing->scale.profile;

	if (!profile_arch(profile)->has_costs)
		return "Costs have not been checked on this architecture's processors, so none is estimated.";
	if (!(profile->info.contents & CONTENT_COSTS))
		return "This profile was saved without the measurements that costs need. Record it again.";
	if (!profile_samples(profile))
		return "There are no samples.";
	if (!pricing->scale.cpu_ns || (!pricing->hardware && !pricing->scale.sample))
		return "The recording does not show how much CPU time the target used. Record at a frequency (-F), not at a fixed period.";
	if (pricing->hardware && !has_latencies(profile))
		return "No sample has both a latency and a period. Record with --weight, or use --engine timer.";
	return NULL;
}

/* More samples would not have shown what such a run missed. */
static bool was_blind(const caveat_list *caveats)
{
	vec_for_each(caveat, caveats)
		if (caveat->blind && !starts_with(caveat->kind, "too-"))
			return true;
	return false;
}

static void add_loss(struct loss *sum, const struct loss *loss, double factor)
{
	for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
		sum->at[bound] += factor * loss->at[bound];
}

static struct cost cost_of(const struct loss *loss)
{
	double estimate = MIN(loss->at[BOUND_LIKELY], 100);
	/* More than all of the time shows that the misses overlapped, at the low end too. */
	double low = estimate * part(loss->at[BOUND_LOW], loss->at[BOUND_LIKELY]);

	return (struct cost){ estimate, low, MIN(MAX(loss->at[BOUND_HIGH], estimate), 100), NULL };
}

static double weight_of(const struct pricing *pricing, const struct access *row)
{
	if (pricing->hardware)
		return row->mem_class & MEM_CONTENDED ? row->latency : 0;
	return access_due(row, 1) * (row->seen[SEEN_SAMPLES] + row->sums[SUM_NEARBY_BEHIND] +
				     (double)row->seen[SEEN_NEARBY_TAKEN] / NEARBY_PER_SAMPLE);
}

static double total_weight(const struct pricing *pricing, const struct finding *finding)
{
	double total = 0;

	vec_for_each(placed, &finding->accesses)
		total += weight_of(pricing, placed->row);
	return total ?: 1;
}

static struct thread_loss *thread_of(struct pricing *pricing, const struct access *row)
{
	return table_get(&pricing->threads, .thread = access_thread(pricing->scale.profile, row));
}

/*
 * Replaces a modelled loss by what races measured. A thread that stands still spares its rival on
 * every line, so this line gets its modelled share of that, which is returned.
 */
static double apply_races(struct pricing *pricing, const struct finding *line, struct loss *loss)
{
	const struct loss model = *loss;
	struct loss raced;
	double of_threads = 0;

	if (!raced_loss(&pricing->scale, line, &raced))
		return 1;
	vec_for_each(placed, &line->accesses) {
		struct thread_loss *thread = thread_of(pricing, placed->row);

		if (take_or(thread->counted_for, line) != line)
			of_threads += thread->likely;
	}

	double share = of_threads ? MIN(model.at[BOUND_LIKELY] / of_threads, 1) : 1;

	*loss = (struct loss){};
	add_loss(loss, &raced, share);
	/* A race is too coarse for a small loss, which the stalls bound more tightly. */
	if (loss->at[BOUND_LOW] < NEGLIGIBLE_COST)
		for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
			loss->at[bound] = MIN(loss->at[bound], model.at[BOUND_HIGH]);
	/* Where the two disagree, the range reaches from one to the other. */
	loss->at[BOUND_LOW] = MIN(loss->at[BOUND_LOW], model.at[BOUND_HIGH]);
	loss->at[BOUND_HIGH] = MAX(loss->at[BOUND_HIGH], model.at[BOUND_LOW]);
	return share;
}

/* Shares a loss out among the rows that no other finding has claimed. */
static void claim_rows(struct pricing *pricing, const struct finding *finding,
		       const struct loss *loss, struct loss *total)
{
	double weights = total_weight(pricing, finding);

	vec_for_each(placed, &finding->accesses) {
		size_t id = placed->row - pricing->scale.profile->accesses.rows;
		double share = weight_of(pricing, placed->row) / weights;

		if (take_or(pricing->counted[id], true))
			continue;
		add_loss(&pricing->of_rows[id], loss, share);
		add_loss(total, loss, share);
	}
}

/* The lines and groups. Those that only --show-all lists add nothing to the total. */
static struct loss price_causes(struct pricing *pricing, finding_list *all)
{
	autofree struct loss *losses = xcalloc(all->count + 1, sizeof(*losses));
	struct loss total = {};

	for (size_t i = 0; i < all->count; i++) {
		struct finding *finding = &all->items[i];
		double weights = total_weight(pricing, finding);

		if (finding->redundant)
			continue;
		losses[i] = pricing->hardware ? hardware_loss(&pricing->scale, finding)
					      : timer_loss(&pricing->scale, finding);
		vec_for_each(placed, &finding->accesses)
			if (!finding->extra)
				thread_of(pricing, placed->row)->likely +=
					losses[i].at[BOUND_LIKELY] *
					weight_of(pricing, placed->row) / weights;
	}
	for (size_t i = 0; i < all->count; i++) {
		struct finding *finding = &all->items[i];

		if (finding->redundant)
			continue;
		if (!finding->extra) {
			double share = apply_races(pricing, finding, &losses[i]);

			claim_rows(pricing, finding, &losses[i], &total);
			/* A share is less certain than the whole. */
			losses[i].at[BOUND_LOW] *= (1 + share) / 2;
			losses[i].at[BOUND_HIGH] *= (3 - share) / 2;
		}
		finding->cost = cost_of(&losses[i]);
	}
	return total;
}

/* An instruction that repeats listed lines costs what its rows do there. */
static void price_site(const struct pricing *pricing, struct finding *site)
{
	struct loss loss = {};

	vec_for_each(placed, &site->accesses)
		add_loss(&loss,
			 &pricing->of_rows[placed->row - pricing->scale.profile->accesses.rows], 1);
	site->cost = cost_of(&loss);
	site->basis.stalled =
		pricing->hardware ? 0 : site->due.seen[SEEN_SAMPLES] * pricing->scale.sample;
}

/* Without this, a line that only stores fight over would pass for negligible. */
static void leave_stores_unpriced(const struct gathered *gathered, finding_list *all,
				  struct cost *total)
{
	const struct cost unknown = {
		.reason =
			"Hardware gives no latency for the stores that wait for a line. Time the program with the fix to learn it."
	};

	vec_for_each(finding, all) {
		if (finding->extra || finding->cost.estimate >= NEGLIGIBLE_COST ||
		    !writes_contend(gathered, finding, 1))
			continue;
		finding->cost = unknown;
		total->high = 100;
		if (total->estimate < NEGLIGIBLE_COST)
			*total = unknown;
	}
}

/* What is spread too thinly to be listed, or else an episode that fell into the longest rest. */
static double missed_cost(const struct cost_scale *scale)
{
	const struct profile_info *info = &scale->profile->info;
	double thin = SAMPLES_TO_LIST * scale->due_per_sample * scale->sample;
	double brief = 100 * part(info->longest_rest_ns, info->duration_ns);

	return MIN(100, MAX(LEAST_MISSED, MAX(thin, brief)));
}

struct run_cost price_findings(finding_list *all, const struct gathered *gathered,
			       const caveat_list *caveats)
{
	const struct profile *profile = gathered->profile;
	autofree struct loss *of_rows = xcalloc(profile->accesses.count + 1, sizeof(*of_rows));
	autofree bool *counted = xcalloc(profile->accesses.count + 1, sizeof(*counted));
	struct pricing pricing = { .scale = cost_scale_of(gathered),
				   .hardware = gathered->hardware,
				   .of_rows = of_rows,
				   .counted = counted };
	struct run_cost run = {};

	run.cores = profile->info.sampled_ns
			    ? pricing.scale.cpu_ns /
				      ((double)profile->info.sampled_ns + profile->info.skipped_ns)
			    : 0;
	run.cost.reason = lack_of_basis(&pricing);
	if (run.cost.reason) {
		vec_for_each(finding, all)
			finding->cost = run.cost;
		return run;
	}
	table_init(&pricing.threads.table, sizeof(struct thread_loss), sizeof(uint64_t));

	struct loss total = price_causes(&pricing, all);

	table_deinit(&pricing.threads.table);
	vec_for_each(finding, all)
		if (finding->redundant)
			price_site(&pricing, finding);
	if (!pricing.hardware && !was_blind(caveats))
		run.missed = missed_cost(&pricing.scale);
	total.at[BOUND_HIGH] = MAX(total.at[BOUND_HIGH], run.missed);
	run.cost = cost_of(&total);
	if (!run.cost.high)
		run.cost.reason =
			"Nothing was found, and this run does not show how much it could have missed.";
	if (pricing.hardware)
		leave_stores_unpriced(gathered, all, &run.cost);
	return run;
}
