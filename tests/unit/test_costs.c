/* Costs, from profiles of two threads that ran for two seconds: 4,000 samples in all. */
#include "unit/unit.h"

#include <math.h>

#include "analyze/findings/findings.h"
#include "base/clock.h"
#include "collect/host/store_queue.h"
#include "profile/merge.h"
#include "unit/builder.h"

#define ALL_SAMPLES 4000
#define FAR_NS 100
#define NEAR_NS 20

/* What one thread did on a line. */
struct side {
	enum access_kind kind;
	uint64_t samples, meetings, taken;
	uint64_t behind;  /* its other samples, which stalled on its own stores */
	double pace;	  /* of the rival's counter, against its pace alone; 0: it is no counter */
	uint64_t spacing; /* instructions from one store to the next; 0: a fence follows */
};

static void add_side(struct profile *profile, uint32_t line, uint32_t thread, struct side side,
		     uint64_t transfer_ns)
{
	uint32_t id = build_access(profile, .line = line, .offset = thread * 8, .kind = side.kind,
				   .code = build_code(profile, 0x1000 + side.kind, "step /a.c:7"),
				   .tid = 101 + thread, .cpu = thread, .samples = side.samples,
				   .handoffs = side.meetings);
	struct access *row = &profile->accesses.rows[id];
	uint64_t nearby = side.samples ? 0 : 1500, probes = side.taken + nearby;

	row->seen[SEEN_MEETINGS] = side.meetings + nearby / 2;
	row->seen[SEEN_PROBES] = row->seen[SEEN_TIMED] = side.samples;
	row->seen[SEEN_TAKEN] = row->seen[SEEN_WRITES] = side.taken;
	row->seen[SEEN_NEARBY] = row->seen[SEEN_NEARBY_TAKEN] = nearby;
	row->changed = side.taken ? byte_mask(!thread * 8, 8) : 0;
	profile->lines.rows[line].watched |= row->changed;
	row->sums[SUM_TRANSFERS] = row->sums[SUM_RETIMED] = row->sums[SUM_RETAKEN] = probes;
	row->sums[SUM_TRANSFER_NS] = probes * transfer_ns;
	row->sums[SUM_NEARBY_BEHIND] = side.behind;
	row->sums[SUM_FENCED] = side.kind == ACCESS_STORE && !side.spacing ? side.samples : 0;
	row->sums[SUM_STORE_SPACING] = side.spacing * (side.behind + side.samples);
	if (!side.pace)
		return;
	row->sums[SUM_RACES] = row->sums[SUM_RACES_RUN] = 500;
	row->sums[SUM_RACE_SAMPLES] = ALL_SAMPLES / 2;
	row->sums[SUM_STEPS_ALONE] = 100000;
	row->sums[SUM_STEPS_TOGETHER] = 100000 * side.pace;
}

static void add_line(struct profile *profile, const char *name, struct side first,
		     struct side second, uint64_t transfer_ns)
{
	uint32_t line = build_line(profile, 0x1000UL * (profile->lines.count + 1), name);

	add_side(profile, line, 0, first, transfer_ns);
	add_side(profile, line, 1, second, transfer_ns);
}

static void fill_up(struct profile *profile)
{
	profile->info.fates[FATE_NO_ACCESS] = ALL_SAMPLES - profile_samples(profile);
}

struct host {
	uint32_t store_queue, cycle_ps;
	bool merges;
};

static struct cost cost_on(struct host host, struct side first, struct side second,
			   uint64_t transfer_ns)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;

	build_profile(&profile, "timer");
	profile.info.store_queue = host.store_queue;
	profile.info.stores_merge = host.merges;
	profile.info.cycle_ps = host.cycle_ps;
	add_line(&profile, "meter", first, second, transfer_ns);
	fill_up(&profile);
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_int_equal(findings.counts[FINDING_LINE], 1);

	const struct finding *line = findings.all.items;

	while (line->redundant)
		line++;
	assert_null(line->cost.reason);
	return line->cost;
}

static struct cost cost_of_line(struct side first, struct side second, uint64_t transfer_ns)
{
	return cost_on((struct host){ 48, 300, false }, first, second, transfer_ns);
}

static struct side adder(uint64_t samples, double pace)
{
	return (struct side){ ACCESS_RMW, samples, samples / 2, samples, .pace = pace };
}

static void test_only_the_added_time_counts(void **state)
{
	struct cost far = cost_of_line(adder(400, 0), adder(400, 0), FAR_NS);
	struct cost near = cost_of_line(adder(400, 0), adder(400, 0), NEAR_NS);

	assert_in_range(far.estimate, 12, 18);
	assert_true(near.estimate < 3 && near.low == 0);
}

/* Adds to the profile what `times` stretches gave, at a rate that took one sample in `weight`. */
static void add_stretch(struct profile *profile, struct side side, uint32_t times, uint32_t weight)
{
	cleanup(profile_deinit) struct profile stretch;

	build_profile(&stretch, "timer");
	add_line(&stretch, "meter", side, side, FAR_NS);
	fill_up(&stretch);
	table_for_each(id, &stretch.accesses)
		stretch.accesses.rows[id].skipped = weight - 1;
	for (int fate = 0; fate < FATE_COUNT; fate++)
		stretch.info.skipped[fate] = (weight - 1) * stretch.info.fates[fate];
	stretch.info.skipped_ns = (weight - 1) * stretch.info.sampled_ns;
	while (times--)
		assert_int_equal(profile_merge(profile, &stretch, MATCH_IDENTITY), 0);
}

/* The line is used throughout, but is contended only at first. */
static void test_a_reduced_rate_changes_no_share_or_cost(void **state)
{
	const struct side phases[][2] = {
		{ adder(800, 0), { ACCESS_RMW, 200, .taken = 0 } },
		{ { ACCESS_RMW, 200, .taken = 0 }, adder(800, 0) },
		{ adder(400, 0.55), adder(100, 0.9) },
		{ { .kind = ACCESS_STORE, .behind = 1000, .spacing = 3 },
		  { .kind = ACCESS_STORE, .behind = 100, .spacing = 3 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		cleanup(profile_deinit) struct profile full, reduced;
		cleanup(findings_deinit) struct findings right, got;

		profile_init(&full);
		profile_init(&reduced);
		add_stretch(&full, phases[i][0], 1, 1);
		add_stretch(&full, phases[i][1], 8, 1);
		add_stretch(&reduced, phases[i][0], 1, 1);
		add_stretch(&reduced, phases[i][1], 1, 8);
		findings_init(&right, &full, &(struct findings_options){});
		findings_init(&got, &reduced, &(struct findings_options){});
		assert_true(right.all.count && right.cost.estimate > 1);
		assert_float_equal(got.all.items->percent, right.all.items->percent, 1e-6);
		/* At one rate, the phases share their rows, which blurs them a little. */
		assert_float_equal(got.cost.estimate, right.cost.estimate, right.cost.estimate / 4);
		assert_float_equal(got.cores, right.cores, 1e-6);
		assert_float_equal(got.missed, right.missed * 9 / 2, 1e-6);
	}
}

static void test_a_reduced_rate_hides_neither_rests_nor_blind_time(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;

	build_profile(&profile, "timer");
	profile.info.fates[FATE_PRIVATE] = ALL_SAMPLES;
	profile.info.longest_rest_ns = profile.info.duration_ns / 5;
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_float_equal(findings.missed, 20, 1e-6);

	profile.info.fates[FATE_ADDRESS_LOST] = ALL_SAMPLES / 8;
	profile.info.skipped[FATE_ADDRESS_LOST] = ALL_SAMPLES / 8 * 7UL;
	assert_float_equal(unseen_share(&profile), 0.5, 1e-6);
}

static void test_a_race_overrules_the_share(void **state)
{
	struct cost hidden = cost_of_line(adder(400, 0.55), adder(400, 0.55), FAR_NS);
	struct cost free = cost_of_line(adder(400, 1), adder(400, 1), NEAR_NS);

	assert_float_equal(hidden.estimate, 45, 1);
	assert_true(hidden.low < 25); /* the stalls alone say so */
	assert_true(free.estimate == 0 && free.high < 5);
}

static void test_a_rival_that_waits_for_the_sampled_thread_is_no_race(void **state)
{
	struct cost raced = cost_of_line(adder(400, 3), adder(400, 3), FAR_NS);

	assert_float_equal(raced.estimate,
			   cost_of_line(adder(400, 0), adder(400, 0), FAR_NS).estimate, 1e-6);
}

static void test_a_stored_clock_is_no_race(void **state)
{
	struct side stamp = { ACCESS_STORE, 400, 200, 400, .pace = 1 };

	assert_true(cost_of_line(stamp, stamp, FAR_NS).low > 10);
}

static void test_stores_cost_what_waits_behind_them(void **state)
{
	struct side busy = { .kind = ACCESS_STORE, .behind = 1000, .spacing = 18 },
		    idle = { .kind = ACCESS_STORE };
	struct cost hidden = cost_of_line(idle, idle, FAR_NS);

	assert_in_range(cost_of_line(busy, busy, FAR_NS).estimate, 20, 35);
	assert_true(is_negligible(&hidden));
}

static void test_a_long_queue_hides_sparse_stores_but_not_dense_ones(void **state)
{
	struct host roomy = { 112, 480, true };
	struct side sparse = { .kind = ACCESS_STORE, .behind = 1000, .spacing = 18 },
		    dense = { .kind = ACCESS_STORE, .behind = 1000, .spacing = 3 };

	assert_true(cost_on(roomy, sparse, sparse, FAR_NS).estimate < 1);
	assert_true(cost_on(roomy, dense, dense, FAR_NS).low > 25);
}

static void test_stores_that_merge_cost_nothing_unless_fenced(void **state)
{
	struct host merging = { 56, 300, true }, strict = { 56, 300, false };
	struct side tight = { ACCESS_STORE, 1200, 600, 1200, .spacing = 3 },
		    fenced = { ACCESS_STORE, 1200, 600, 1200, .spacing = 0 };

	assert_true(cost_on(merging, tight, tight, FAR_NS).high < 1);
	assert_true(cost_on(strict, tight, tight, FAR_NS).low > 25);
	assert_true(cost_on(merging, fenced, fenced, FAR_NS).low > 25);
}

static struct store_timings timings_of(unsigned int size, uint64_t same_line)
{
	struct store_timings timings = { .same_line = same_line };

	for (unsigned int step = 0; step <= STORE_QUEUE_STEPS; step++)
		timings.apart[step] = (step * STORE_QUEUE_STEP > size ? 460 : 320) + step * 7 % 20;
	return timings;
}

static void test_the_store_queue_is_where_two_misses_stop_overlapping(void **state)
{
	for (unsigned int size = 32; size <= 160; size += STORE_QUEUE_STEP) {
		struct store_timings merging = timings_of(size, 340),
				     strict = timings_of(size, 470);

		assert_int_equal(store_queue_of(&merging).size, size);
		assert_true(store_queue_of(&merging).merges && !store_queue_of(&strict).merges);
	}

	struct store_timings flat = timings_of(MOST_TIMED_STORES, 320);

	assert_int_equal(store_queue_of(&flat).size, 0);
	assert_int_equal(store_queue_of(&(struct store_timings){}).size, 0);
}

static void test_a_rare_reader_does_not_make_an_atomic_costly(void **state)
{
	struct side writer = { ACCESS_RMW, 1500, 30, .taken = 0 };
	struct side reader = { ACCESS_LOAD, 30, 30, .taken = 30 };

	assert_true(cost_of_line(writer, reader, FAR_NS).high < 7);
}

static void test_two_lines_share_what_their_threads_lose(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;

	build_profile(&profile, "timer");
	add_line(&profile, "minor", adder(100, 0.6), adder(100, 0.6), FAR_NS);
	add_line(&profile, "major", adder(900, 0.6), adder(900, 0.6), FAR_NS);
	fill_up(&profile);
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_float_equal(findings.cost.estimate, 40, 1);
	assert_float_equal(findings.all.items[1].cost.estimate, 36, 1);
	assert_float_equal(findings.all.items[2].cost.estimate, 4, 1);
	/* The instruction that both have in common adds nothing. */
	assert_true(findings.all.items[0].redundant);
	assert_float_equal(findings.all.items[0].cost.estimate, findings.cost.estimate, 1e-3);
}

/* As a JVM's card marks are: the address is computed just before, so no sample nearby has it. */
static void test_stores_that_only_watches_see_are_not_negligible(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;
	struct side marker = { ACCESS_STORE, 15, 8, 15, .spacing = 6 };

	build_profile(&profile, "timer");
	add_line(&profile, "cards", marker, marker, FAR_NS);
	table_for_each(id, &profile.accesses) {
		struct access *row = &profile.accesses.rows[id];

		row->seen[SEEN_WATCHES] = row->seen[SEEN_WATCH_TAKEN] = 1500;
		row->sums[SUM_WATCH_BEHIND] = 1000;
		row->sums[SUM_STORE_SPACING] += 1000 * marker.spacing;
	}
	fill_up(&profile);
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_true(findings.cost.low < 1 && findings.cost.high > 40);
}

static double cost_with_sleepers(uint32_t second_offset, uint64_t futex)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;

	build_profile(&profile, "timer");
	add_line(&profile, "lock", adder(200, 0), adder(200, 0), FAR_NS);

	struct access *first = &profile.accesses.rows[1], *second = first + 1;

	second->offset = second_offset;
	first->changed = byte_mask(second_offset, 8);
	first->sums[SUM_FUTEX] = futex;
	if (!second_offset) {
		first->seen[SEEN_OWN_WRITES] = second->seen[SEEN_OWN_WRITES] = 200;
		profile.lines.rows[first->line].watched = first->changed;
	}
	fill_up(&profile);
	findings_init(&findings, &profile, &(struct findings_options){});
	return findings.cost.estimate;
}

static void test_a_shared_lock_costs_its_time_in_the_kernel(void **state)
{
	assert_float_equal(cost_with_sleepers(0, ALL_SAMPLES / 2), cost_with_sleepers(0, 0) + 50,
			   0.1);
	assert_float_equal(cost_with_sleepers(8, ALL_SAMPLES / 2), cost_with_sleepers(8, 0), 0.1);
}

static void test_an_empty_report_bounds_what_it_missed(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct findings brief, longer, blind;

	build_profile(&profile, "timer");
	fill_up(&profile);
	findings_init(&brief, &profile, &(struct findings_options){});
	profile.info.fates[FATE_NO_ACCESS] *= 10;
	findings_init(&longer, &profile, &(struct findings_options){});
	profile_add_caveat(&profile, "one-cpu", true, "It ran on one CPU.");
	findings_init(&blind, &profile, &(struct findings_options){});
	assert_true(!brief.cost.reason && brief.cost.low == 0 && brief.cost.high == brief.missed);
	assert_true(longer.missed > 0 && longer.missed < brief.missed / 5);
	assert_true(blind.cost.reason && blind.missed == 0);
	findings_deinit(&brief);
	findings_deinit(&longer);
	findings_deinit(&blind);
}

static struct cost hardware_cost(uint64_t cycles, uint64_t period_ns)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;

	build_profile(&profile, "pebs");
	profile.info.period_ns = period_ns;

	uint32_t line = build_line(&profile, 0x1000, "meter");

	for (uint32_t i = 0; i < 2; i++) {
		uint32_t id = build_access(&profile, .line = line, .offset = 8 * i, .tid = 101 + i,
					   .cpu = i, .samples = ALL_SAMPLES / 2, .cycles = cycles,
					   .mem_class = MEM_BIT(MEM_HITM_LOCAL));

		profile.accesses.rows[id].period = 1000 * ALL_SAMPLES / 2;
	}
	findings_init(&findings, &profile, &(struct findings_options){});
	return findings.cost;
}

static void test_hardware_costs_need_latencies_and_time(void **state)
{
	/* 4 million loads that wait 300 cycles more than a hit, in 4 s at about 3 GHz. */
	assert_float_equal(hardware_cost(310, NS_PER_MS).estimate, 10, 0.1);
	assert_true(hardware_cost(31000, NS_PER_MS).low < 25); /* ten times all of the time */
	assert_non_null(hardware_cost(0, NS_PER_MS).reason);
	assert_non_null(hardware_cost(310, 0).reason);
}

static struct side random_side(uint64_t *seed)
{
	uint64_t samples = random_below(seed, 4) ? random_below(seed, 400) : 0;

	return (struct side){ 1 + random_below(seed, 3),       samples,
			      random_below(seed, samples + 1), random_below(seed, samples + 1),
			      random_below(seed, 400),	       random_below(seed, 12) / 8.0,
			      random_below(seed, 20) };
}

static bool is_range(struct cost cost)
{
	return !cost.reason && 0 <= cost.low && cost.low <= cost.estimate &&
	       cost.estimate <= cost.high && cost.high <= 100;
}

static void test_random_costs_are_ordered_ranges_that_add_up(void **state)
{
	for (uint64_t run = 0; run < 300; run++) {
		cleanup(profile_deinit) struct profile profile;
		cleanup(findings_deinit) struct findings usual, all;
		uint64_t seed = run;
		double sum = 0, last = 100;

		build_profile(&profile, "timer");
		for (int i = random_below(&seed, 5); i >= 0; i--)
			add_line(&profile, NULL, random_side(&seed), random_side(&seed),
				 15 + random_below(&seed, 900));
		fill_up(&profile);
		findings_init(&usual, &profile, &(struct findings_options){});
		findings_init(&all, &profile, &(struct findings_options){ .show_all = true });
		vec_for_each(finding, &usual.all) {
			assert_true(is_range(finding->cost));
			if (finding->redundant)
				continue;
			assert_true(finding->cost.estimate <= last);
			last = finding->cost.estimate;
			sum += last;
		}
		assert_true(is_range(usual.cost));
		assert_float_equal(usual.cost.estimate, fmin(sum, 100), 1e-3);
		assert_float_equal(all.cost.estimate, usual.cost.estimate, 1e-3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_added_time_counts),
		cmocka_unit_test(test_a_reduced_rate_changes_no_share_or_cost),
		cmocka_unit_test(test_a_reduced_rate_hides_neither_rests_nor_blind_time),
		cmocka_unit_test(test_a_race_overrules_the_share),
		cmocka_unit_test(test_a_rival_that_waits_for_the_sampled_thread_is_no_race),
		cmocka_unit_test(test_a_stored_clock_is_no_race),
		cmocka_unit_test(test_stores_cost_what_waits_behind_them),
		cmocka_unit_test(test_stores_that_only_watches_see_are_not_negligible),
		cmocka_unit_test(test_a_shared_lock_costs_its_time_in_the_kernel),
		cmocka_unit_test(test_a_long_queue_hides_sparse_stores_but_not_dense_ones),
		cmocka_unit_test(test_stores_that_merge_cost_nothing_unless_fenced),
		cmocka_unit_test(test_the_store_queue_is_where_two_misses_stop_overlapping),
		cmocka_unit_test(test_a_rare_reader_does_not_make_an_atomic_costly),
		cmocka_unit_test(test_two_lines_share_what_their_threads_lose),
		cmocka_unit_test(test_an_empty_report_bounds_what_it_missed),
		cmocka_unit_test(test_hardware_costs_need_latencies_and_time),
		cmocka_unit_test(test_random_costs_are_ordered_ranges_that_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
