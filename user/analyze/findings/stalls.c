#include "analyze/findings/stalls.h"

#include <math.h>

#include "base/clock.h"
#include "thresholds.h"

/* What differs between processors and programs, and cannot be measured from an interrupt. */
static const struct assumptions {
	double transfer_ns;    /* where none was timed */
	double cycles_per_ns;  /* likewise */
	double own_cycles;     /* what a read-modify-write takes anyway, for each transfer */
	double table_ns;       /* likewise in a group, where a CPU often finds its own line again */
	double overlap_cycles; /* of a transfer, in which the CPU gets on with later instructions */
	double load_overlap;   /* the share of loads that such instructions do not wait for */
	double store_queue;    /* entries, where it was not measured */
	double largest_queue;  /* a busy hardware thread beside ours takes half of a large one */
	double instruction_cycles; /* in a loop that does not stall */
	double watches_per_store;  /* samples elsewhere that one on a plain store stands for */
	double futex_share; /* of the time in futex(): some threads wait for work, not for a lock */
	double deviations;  /* of the count of samples */
	double latency_factor; /* misses overlap; but stores have no latency, and PEBS skips loads
				*/
} assumed[BOUND_COUNT] = {
	[BOUND_LOW] = {
		.transfer_ns = 20,
		.cycles_per_ns = 4,
		.own_cycles = 80,
		.table_ns = 60,
		.overlap_cycles = 80,
		.load_overlap = 1,
		.store_queue = 112,
		.largest_queue = INFINITY,
		.instruction_cycles = 0.48,
		.watches_per_store = 0,
		.futex_share = 0.5,
		.deviations = -1.5,
		.latency_factor = 0.25,
	},
	[BOUND_LIKELY] = {
		.transfer_ns = 60,
		.cycles_per_ns = 3,
		.own_cycles = 33,
		.table_ns = 35,
		.overlap_cycles = 58,
		.load_overlap = 0.25,
		.store_queue = 64,
		.largest_queue = INFINITY,
		.instruction_cycles = 0.39,
		.watches_per_store = 3,
		.futex_share = 1,
		.deviations = 0,
		.latency_factor = 1,
	},
	[BOUND_HIGH] = {
		.transfer_ns = 150,
		.cycles_per_ns = 2,
		.own_cycles = 16,
		.table_ns = 20,
		.overlap_cycles = 16,
		.load_overlap = 0,
		.store_queue = 48,
		.largest_queue = 56,
		.instruction_cycles = 0.32,
		.watches_per_store = 100,
		.futex_share = 1,
		.deviations = 1.5,
		.latency_factor = 4,
	},
};

/* What the host takes, in nanoseconds. */
struct host_times {
	double transfer, cycle;
	double filling; /* the store queue, with one store in each instruction */
};

/* The time to win a line back for a write, against the time to read it. */
#define WRITE_FACTOR 1.55
/* Fewer timed transfers than this give no mean. */
#define LEAST_TIMED 4
/* The time to deliver an interrupt, in which a line can be taken too, at most. */
#define LONGEST_DELIVERY_NS 5000

/* From 0 to 1, where the line is taken about as soon as it has arrived. */
static double pressure_of(const uint64_t *sums)
{
	return pow(part(sums[SUM_RETAKEN], sums[SUM_RETIMED]), 2);
}

/* A finding's samples, less those of threads that had the line to themselves. */
struct stalls {
	double loads, stores, updates;
	double elsewhere; /* the samples of other work, with which a transfer can overlap */
};

static double alternation_of(const struct finding *finding, bool reduced)
{
	double samples = 0, meetings = 0, handoffs = 0;

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;

		if (!row->skipped == reduced)
			continue;
		samples += row->seen[SEEN_SAMPLES];
		meetings += row->seen[SEEN_MEETINGS];
		handoffs += row->seen[SEEN_HANDOFFS];
	}
	return part(2.5 * MAX(meetings, handoffs), samples);
}

/*
 * An access stalls only if another CPU came between. Samples that alternate between threads show
 * that. Where the other side is never sampled, probes must: for a write, which may be slow by
 * itself, they must also show that the line is taken again at once.
 */
static struct stalls count_stalls(const struct cost_scale *scale, const struct finding *finding)
{
	const uint64_t *seen = finding->due.seen, *sums = finding->due.sums;
	double in_rows = 0, pressure = pressure_of(sums);
	struct stalls stalls = { .elsewhere = seen[SEEN_WATCHES] ? seen[SEEN_WATCH_TAKEN]
								 : fdim(100 / scale->sample,
									seen[SEEN_SAMPLES]) };

	vec_for_each(placed, &finding->accesses)
		in_rows += access_due_samples(placed->row);

	/* The rate changes where the program does, so each rate has its own figure. */
	const double alternation[] = { alternation_of(finding, false),
				       alternation_of(finding, true) };
	/* A group's lines without rows: where they are few, they are private. */
	double unlisted = 1 - part(in_rows, seen[SEEN_SAMPLES]);
	double factor = 1 + (in_rows ? unlisted * (seen[SEEN_SAMPLES] - in_rows) / in_rows : 0);

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;
		double taken = MAX(row->seen[SEEN_TAKEN], row->seen[SEEN_WRITES]);
		double samples = factor * access_due(row, 1) *
				 MAX(alternation[row->skipped != 0] * row->seen[SEEN_SAMPLES],
				     row->kind == ACCESS_RMW ? taken * pressure : taken);
		/* A store with a fence waits for its line as an atomic does. */
		double updates = row->kind == ACCESS_RMW ? samples
							 : samples * part(row->sums[SUM_FENCED],
									  row->seen[SEEN_SAMPLES]);

		stalls.loads += row->kind == ACCESS_LOAD ? samples : 0;
		stalls.stores += row->kind == ACCESS_STORE ? samples - updates : 0;
		stalls.updates += updates;
	}
	/* Where stores to one line merge, only stores to other lines can fill the queue. */
	if (scale->profile->info.stores_merge)
		stalls.stores =
			MIN(stalls.stores,
			    (sums[SUM_NEARBY_BEHIND] + sums[SUM_WATCH_BEHIND]) / (3 * MINOR));
	return stalls;
}

/* The part of a store's miss in which its CPU stands still, since later stores have filled the
 * queue. */
static double exposure_of(const struct finding *finding, struct host_times host)
{
	const uint64_t *sums = finding->due.sums;
	double count = sums[SUM_NEARBY_BEHIND] + sums[SUM_WATCH_BEHIND];

	vec_for_each(placed, &finding->accesses)
		count += placed->row->kind == ACCESS_STORE
				 ? access_due(placed->row, placed->row->seen[SEEN_SAMPLES] -
								   placed->row->sums[SUM_FENCED])
				 : 0;
	return 1 - part(host.filling * sums[SUM_STORE_SPACING] / MAX(count, 1),
			WRITE_FACTOR * host.transfer);
}

static double lost_samples(const struct finding *finding, struct stalls stalls,
			   struct host_times host, const struct assumptions *a)
{
	const uint64_t *seen = finding->due.seen, *sums = finding->due.sums;
	double all = stalls.loads + stalls.stores + stalls.updates;
	bool updated = stalls.updates > MINOR * all;

	if (updated && finding->kind != FINDING_LINE)
		return all * host.transfer / (host.transfer + a->table_ns);

	double overlapped = MIN(part(a->overlap_cycles * host.cycle, host.transfer),
				part(stalls.elsewhere, all));
	double exposure = exposure_of(finding, host);
	double reads = stalls.loads * (1 - a->load_overlap * overlapped);
	/* A watch does not show that its thread stores to the line, as a nearby store does. */
	double vouched = a->watches_per_store * stalls.stores;
	double around = MAX(seen[SEEN_NEARBY_TAKEN], MIN(seen[SEEN_WATCH_TAKEN], vouched));
	double on_other_stores = MAX(sums[SUM_NEARBY_BEHIND], MIN(sums[SUM_WATCH_BEHIND], vouched));
	/* Code whose stores keep missing loses that part of its time, and loses it on some store.
	 */
	double behind = pressure_of(sums) *
			MIN(exposure * (stalls.stores + around), stalls.stores + on_other_stores);

	if (updated)
		return MAX(all * (1 - overlapped) * host.transfer /
				   (host.transfer + a->own_cycles * host.cycle),
			   behind);
	/* Each read that missed is followed by a write that does, though none may be sampled. */
	behind = MAX(behind, reads * WRITE_FACTOR * exposure *
				     part(sums[SUM_WATCH_BEHIND], seen[SEEN_WATCH_TAKEN]));
	return reads + MAX(stalls.stores * exposure, behind);
}

static struct host_times times_of(const struct cost_scale *scale, const struct finding *finding,
				  const struct assumptions *a)
{
	const struct profile_info *info = &scale->profile->info;
	double cycle = info->cycle_ps / 1e3 ?: 1 / a->cycles_per_ns;

	return (struct host_times){
		.transfer = finding->basis.transfer_ns ?: scale->transfer_ns ?: a->transfer_ns,
		.cycle = cycle,
		.filling = MIN(info->store_queue ?: a->store_queue, a->largest_queue) * a->instruction_cycles * cycle,
	};
}

static double times_taken(const uint64_t *seen)
{
	return MAX(seen[SEEN_TAKEN] + seen[SEEN_WATCH_TAKEN], seen[SEEN_NEARBY_TAKEN] / 2);
}

/* A probe that found the line taken stands for at least one transfer in its window. */
static double least_transfers(const struct cost_scale *scale, const struct finding *finding)
{
	const struct profile_info *info = &scale->profile->info;
	const uint64_t *sums = finding->due.sums;
	double per_ns = MAX(1.0 / (LONGEST_DELIVERY_NS + PROBE_NS),
			    part(sums[SUM_RETAKEN], sums[SUM_RETIMED]) / PROBE_NS);
	/* Every CPU that probes a line sees the same transfers. */
	double cpu_ns = MAX(scale->cpu_ns, 2.0 * (info->sampled_ns + info->skipped_ns));

	return times_taken(finding->seen) < LEAST_SIGNS
		       ? 0
		       : times_taken(finding->due.seen) * info->period_ns / cpu_ns * per_ns *
				 NS_PER_S;
}

/* As many samples of equal weight would give the same precision as the finding's do. */
static double effective_samples(const struct finding *finding)
{
	double count = finding->seen[SEEN_SAMPLES] + finding->sums[SUM_NEARBY_BEHIND];
	double in_rows = 0, due = 0, squares = 0;

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;
		uint64_t samples = row->seen[SEEN_SAMPLES] + row->sums[SUM_NEARBY_BEHIND];

		in_rows += samples;
		due += access_due(row, samples);
		squares += (double)access_due(row, samples) * access_due(row, 1);
	}
	return in_rows ? MAX(count * due * due / (squares * in_rows), 1) : 1;
}

struct loss timer_loss(const struct cost_scale *scale, struct finding *finding)
{
	const uint64_t *sums = finding->due.sums;
	struct stalls stalls = count_stalls(scale, finding);
	double count = effective_samples(finding);
	bool timed = finding->sums[SUM_TRANSFERS] >= LEAST_TIMED;
	bool shown = finding->kind != FINDING_LINE || finding->contention == CONTENTION_SHOWN;
	/* Padding does not spare a lock its sleepers. */
	double futex = finding->verdict == VERDICT_FALSE ? 0 : sums[SUM_FUTEX];
	struct loss loss;

	finding->basis = (struct cost_basis){
		.stalled = finding->due.seen[SEEN_SAMPLES] * scale->sample,
		.futex = futex * scale->sample,
		.transfers = least_transfers(scale, finding),
		.transfer_ns = timed ? (double)sums[SUM_TRANSFER_NS] / sums[SUM_TRANSFERS] : 0,
	};
	for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
		const struct assumptions *a = &assumed[bound];
		double samples = lost_samples(finding, stalls, times_of(scale, finding, a), a) +
				 futex * a->futex_share;

		samples = fdim(samples * (1 + a->deviations / sqrt(count)) +
				       a->deviations * scale->due_per_sample,
			       0);
		/* Where threads may take turns, anything up to that is possible. */
		loss.at[bound] = samples * scale->sample * (shown ? 1 : (double)bound / BOUND_HIGH);
	}
	return loss;
}

/* Cycles. A load that hits the cache is reported with about this latency. */
#define HIT_CYCLES 10

struct loss hardware_loss(const struct cost_scale *scale, const struct finding *finding)
{
	double cycles = 0, count = 0;
	struct loss loss;

	vec_for_each(placed, &finding->accesses) {
		const struct access *row = placed->row;
		double samples = row->seen[SEEN_SAMPLES];

		if (!(row->mem_class & MEM_CONTENDED) || !samples)
			continue;
		cycles += row->period * fdim(row->latency / samples, HIT_CYCLES);
		count += samples;
	}
	for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
		const struct assumptions *a = &assumed[bound];

		loss.at[bound] = 100 * cycles / a->cycles_per_ns / scale->cpu_ns *
				 a->latency_factor * exp(a->deviations / sqrt(MAX(count, 1)));
	}
	return loss;
}
