/* Verdicts on simulated runs. Each case is tried with several seeds, and most with 2 to 256 CPUs.
 */
#include "unit/simulator.h"
#include "unit/unit.h"

#include <string.h>

#include "analyze/findings/contention.h"
#include "analyze/findings/judge.h"
#include "base/clock.h"
#include "thresholds.h"
#include "unit/builder.h"

#define SAYS(verdict) (1U << VERDICT_##verdict)

#define HABIT(name, ...)                                    \
	static struct use name(struct actor at)             \
	{                                                   \
		return (struct use){ .line = __VA_ARGS__ }; \
	}
#define ANY(count) random_below(at.seed, count)
/* A line has room for 64 threads, so more take several. */
#define BYTE_OF(task) (task) / 64, (task) % 64, 1
#define FIRST_WRITES (at.thread ? ACCESS_LOAD : ACCESS_STORE)

HABIT(own_byte, BYTE_OF(at.thread), ACCESS_RMW)
HABIT(own_byte_stored, BYTE_OF(at.thread), ACCESS_STORE)
HABIT(one_counter, 0, 8, 8, ACCESS_RMW)
HABIT(one_flag_stored, 0, 8, 1, ACCESS_STORE)
HABIT(any_counter, 0, ANY(16) * 4, 4, ACCESS_RMW)
HABIT(tasks_that_move, 0, (at.thread + at.period / 20) % 2 * 8, 8, ACCESS_RMW)
HABIT(restless_tasks, BYTE_OF((at.thread + at.period) % at.threads), ACCESS_RMW)
/* Each task has a busy field and a quiet one. */
HABIT(uneven_tasks_that_move, 0, (at.thread + at.period / 8) % 2 * 32 + (ANY(12) ? 0 : 8), 8,
      ACCESS_RMW)
HABIT(readers_beside_a_writer, 0, at.thread ? 8 : 0, 8, FIRST_WRITES)
HABIT(readers_of_a_writer, 0, 0, 8, FIRST_WRITES)
HABIT(ring_slots, 0, (at.period + at.thread * 3) % 8 * 8, 8, FIRST_WRITES)
HABIT(only_readers, 0, at.thread % 7 * 8, 8, ACCESS_LOAD)
HABIT(last_field_stored, 0, 56, 8, ACCESS_STORE)
HABIT(trading_lines, (at.thread + at.period / 5) % 2, at.thread * 8, 8, ACCESS_RMW)
HABIT(own_column, 0, at.thread * 8, 8, ACCESS_RMW)
HABIT(any_cell, 0, ANY(8) * 8, 8, ACCESS_RMW)
HABIT(first_thread_alone, 0, 0, 8, at.thread ? 0 : ACCESS_RMW)
HABIT(visitor, 0, 8, 8, at.thread ? ACCESS_RMW : 0)
HABIT(own_object_field, BYTE_OF(at.thread), ACCESS_RMW, .field = "(struct object).counts[]")
/* The first thread uses the line all along, and the others for three seconds. */
HABIT(burst, BYTE_OF(at.thread), !at.thread || at.period / 3000 == 7 ? ACCESS_RMW : 0)

static struct use count_beside_flags(struct actor at)
{
	return ANY(2) ? (struct use){ .line = 0, 0, 8, ACCESS_RMW }
		      : (struct use){ .line = 0, 8, 8, ACCESS_LOAD };
}

/* The fields of glibc's mutex, and a counter that it guards. */
static struct use mutex(struct actor at)
{
	static const struct use uses[] = {
		{ .line = 0, 16, 4, ACCESS_LOAD, "pthread_mutex_lock" },
		{ .line = 0, 16, 4, ACCESS_LOAD, "pthread_mutex_lock" },
		{ .line = 0, 0, 4, ACCESS_RMW, "pthread_mutex_lock" },
		{ .line = 0, 0, 4, ACCESS_RMW, "pthread_mutex_lock" },
		{ .line = 0, 8, 4, ACCESS_STORE, "pthread_mutex_lock" },
		{ .line = 0, 0, 4, ACCESS_RMW, "pthread_mutex_unlock" },
		{ .line = 0, 40, 8, ACCESS_RMW },
	};

	return uses[ANY(ARRAY_SIZE(uses))];
}

/* Readers count themselves in the first word. Most stalls are on loads of fields that never change.
 */
static struct use read_lock(struct actor at)
{
	static const struct use uses[] = {
		{ .line = 0, 24, 4, ACCESS_LOAD, "pthread_rwlock_rdlock" },
		{ .line = 0, 24, 4, ACCESS_LOAD, "pthread_rwlock_unlock" },
		{ .line = 0, 48, 4, ACCESS_LOAD, "pthread_rwlock_rdlock" },
		{ .line = 0, 0, 4, ACCESS_RMW, "pthread_rwlock_rdlock" },
	};

	return uses[ANY(ARRAY_SIZE(uses))];
}

static const uint32_t cpu_counts[] = { 2, 16, 64, 256 };

#define for_each_cpu_count(cpus) \
	for (uint32_t i_ = 0, cpus; i_ < ARRAY_SIZE(cpu_counts) && ((cpus) = cpu_counts[i_]); i_++)

/* Runs with many CPUs take longer, and vary less. */
static uint32_t seeds_for(uint32_t cpus)
{
	return cpus == 2 ? 8 : cpus == 16 ? 2 : 1;
}

static uint32_t periods_for(uint32_t cpus)
{
	return cpus == 2 ? 1000 : cpus == 16 ? 400 : cpus == 64 ? 150 : 60;
}

struct expectation {
	unsigned int verdicts; /* each finding has one of these */
	size_t lines, groups;
};

static unsigned int failures;

/* A wrong run is printed, and the test goes on, to show how often and where it happens. */
static void check(const char *name, struct run run, struct expectation wanted)
{
	struct outcome got = simulate(run);

	if (got.lines == wanted.lines && got.groups == wanted.groups &&
	    !(got.verdicts & ~wanted.verdicts))
		return;
	failures++;
	print_error("%s, %u CPUs, share %g, sight %d, seed %lu: %zu lines and %zu groups;", name,
		    run.cpus, run.share, run.sight, run.seed, got.lines, got.groups);
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (got.verdicts >> verdict & 1)
			print_error(" %s", verdict_name(verdict));
	print_error("\n");
}

static int no_run_was_wrong(void **state)
{
	return take_or(failures, 0) ? -1 : 0;
}

static void check_seeds(const char *name, struct run run, struct expectation wanted)
{
	run.periods = run.periods ?: periods_for(run.cpus);
	for (uint32_t i = 0; i < seeds_for(run.cpus); i++, run.seed++)
		check(name, run, wanted);
}

/* With every sight, on a line that has most of the samples and on one that has few. */
static void check_sights(const char *name, struct run run, struct expectation wanted)
{
	for (run.sight = 0; run.sight < SIGHT_COUNT; run.sight++) {
		for (int busy = 0; busy < (run.cpus > 16 ? 1 : 2); busy++, run.seed += 100) {
			run.share = busy ? 0.9 : 0.15;
			check_seeds(name, run, wanted);
		}
	}
}

#define LINES(count, says) ((struct expectation){ says, .lines = (count) })
#define GROUP(says) ((struct expectation){ says, .groups = 1 })
#define QUIET ((struct expectation){})
/* The lines of BYTE_OF(). */
#define BYTE_LINES(cpus, says) LINES(((cpus) + 63) / 64, says)

#define expect(wanted, which, ...) \
	check_seeds(#which, (struct run){ .habit = which, __VA_ARGS__ }, wanted)
#define expect_by_any_sight(wanted, which, ...) \
	check_sights(#which, (struct run){ .habit = which, __VA_ARGS__ }, wanted)

static void false_true_mixed_and_quiet(void **state)
{
	for_each_cpu_count(cpus)
	{
		expect_by_any_sight(BYTE_LINES(cpus, SAYS(FALSE)), own_byte, cpus);
		expect_by_any_sight(LINES(1, SAYS(TRUE)), one_counter, cpus);
		expect_by_any_sight(LINES(1, SAYS(MIXED)), count_beside_flags, cpus);
		expect_by_any_sight(QUIET, only_readers, cpus);
	}
}

static void one_writer_among_readers(void **state)
{
	for_each_cpu_count(cpus)
	{
		expect_by_any_sight(LINES(1, SAYS(FALSE)), readers_beside_a_writer, cpus);
		expect_by_any_sight(LINES(1, SAYS(TRUE)), readers_of_a_writer, cpus);
	}
}

static void tasks_are_judged_not_threads(void **state)
{
	expect_by_any_sight(LINES(1, SAYS(FALSE)), tasks_that_move, 2);
	for (uint64_t seed = 0; seed < 48; seed += seeds_for(2))
		for (enum sight sight = 0; sight < SIGHT_UNPROBED; sight++)
			expect(LINES(1, SAYS(FALSE)), uneven_tasks_that_move, 2, 200, 0.9, seed,
			       sight);
}

static void tasks_that_change_cpus_in_every_period(void **state)
{
	for_each_cpu_count(cpus)
	{
		expect(BYTE_LINES(cpus, SAYS(FALSE)), restless_tasks, cpus, .share = 0.3);
		expect(BYTE_LINES(cpus, SAYS(FALSE)), own_byte, cpus, .share = 0.3,
		       .migrates = true);
	}
}

static void new_threads_all_the_time(void **state)
{
	for_each_cpu_count(cpus)
	{
		expect(BYTE_LINES(cpus, SAYS(FALSE)), own_byte, cpus, .share = 0.3,
		       .thread_life = 1);
		expect(BYTE_LINES(cpus, SAYS(FALSE)), own_byte, cpus, .share = 0.3,
		       .thread_life = 1, .migrates = true);
		expect(LINES(1, SAYS(TRUE)), one_counter, cpus, .share = 0.3, .thread_life = 1);
	}
}

static void unsampled_neighbour_is_not_taken_for_true_sharing(void **state)
{
	for (enum sight sight = 0; sight < SIGHT_UNPROBED; sight++)
		expect(LINES(1, SAYS(FALSE)), tasks_that_move, 2, .share = 0.9, .sight = sight,
		       .unsampled = 0xff00);
}

static void brief_turns_are_not_called_false_sharing(void **state)
{
	for (enum sight sight = 0; sight < SIGHT_UNPROBED; sight++) {
		expect(LINES(1, SAYS(UNKNOWN)), own_byte, 2, .share = 0.4, .sight = sight,
		       .in_turn = true);
		/* Timed probes show that no other CPU wants the line while a thread has it. */
		expect(LINES(1, sight == SIGHT_FULL ? SAYS(UNKNOWN) : SAYS(TRUE)), one_counter, 2,
		       .share = 0.4, .sight = sight, .in_turn = true);
	}
}

static void padding_is_not_advised_where_it_cannot_help(void **state)
{
	expect_by_any_sight(LINES(1, SAYS(TRUE)), any_counter, 2);
	expect_by_any_sight(LINES(1, SAYS(TRUE)), ring_slots, 2);
}

static void harmless_habits_stay_quiet_however_long_the_run(void **state)
{
	for (uint64_t seed = 0; seed < 3 * SIGHT_COUNT; seed++) {
		struct run run = { .habit = only_readers,
				   2,
				   seed < SIGHT_COUNT ? 30000 : 2000,
				   0.9,
				   seed,
				   seed % SIGHT_COUNT };

		check("only_readers", run, QUIET);
		run.habit = trading_lines;
		check("trading_lines", run, QUIET);
		assert_true(seed < SIGHT_COUNT || simulate(run).faint);
		run.habit = first_thread_alone;
		run.rare_habit = visitor;
		run.rare_rate = 9000;
		check("a rare visitor", run, QUIET);
	}
}

static void pattern_over_many_lines_is_a_group(void **state)
{
	for (enum sight sight = 0; sight < SIGHT_COUNT; sight++) {
		struct run columns = {
			.habit = own_column, 2, 2000, 0.9, .sight = sight, .copies = 256
		};

		check_seeds("own_column", columns, GROUP(SAYS(FALSE)));
		assert_int_equal(simulate(columns).stride, LINE_SIZE);
		expect(GROUP(SAYS(TRUE)), any_cell, 2, 2000, 0.9, .sight = sight, .copies = 256);
	}
}

static void tables_of_locks_and_of_objects(void **state)
{
	for_each_cpu_count(cpus)
	{
		uint32_t periods = 2 * periods_for(cpus);

		expect(GROUP(SAYS(TRUE) | SAYS(MIXED)), mutex, cpus, periods, 0.15, .copies = 256);
		expect(GROUP(SAYS(FALSE)), own_object_field, cpus, periods, 0.1, .copies = 256);
	}
}

static void stores_of_an_unchanged_value(void **state)
{
	for_each_cpu_count(cpus)
	{
		struct run run = { .habit = own_byte_stored,
				   cpus,
				   2 * periods_for(cpus),
				   0.01,
				   .rate = 1e6,
				   .nearby = 0.1,
				   .silent = true };

		check_seeds("own_byte_stored", run, BYTE_LINES(cpus, SAYS(FALSE)));
		run.habit = one_flag_stored;
		check_seeds("one_flag_stored", run, LINES(1, SAYS(TRUE)));
	}
}

static void readers_of_a_line_that_is_seldom_written(void **state)
{
	for_each_cpu_count(cpus) expect_by_any_sight(
		QUIET, only_readers, cpus, .rare_habit = last_field_stored, .rare_rate = 5);
	/* So long that probes see some of the writes. */
	check("only_readers",
	      (struct run){ .habit = only_readers,
			    2,
			    60000,
			    0.9,
			    .rare_habit = last_field_stored,
			    .rare_rate = 200 },
	      QUIET);
}

static void burst_in_a_long_run(void **state)
{
	for_each_cpu_count(cpus)
		check("burst", (struct run){ .habit = burst, cpus, 90000, 0.1, cpus, .sharers = 2 },
		      LINES(1, SAYS(FALSE)));
}

static void more_time_finds_a_weaker_case(void **state)
{
	for_each_cpu_count(cpus)
	{
		struct run run = { .habit = own_byte_stored,
				   cpus,
				   1000,
				   0.0005,
				   cpus,
				   .sharers = 2,
				   .rate = 2e5 };

		check("weak and short", run, QUIET);
		run.periods = 60000;
		check("weak and long", run, LINES(1, SAYS(FALSE)));
	}
}

/* As memcached's workers make the kernel copy into buffers that the other CPU had before. */
static void few_handoffs_in_the_kernel_get_no_verdict(void **state)
{
	struct run run = {
		.habit = own_column, 2, 1050, 0.9, .sight = SIGHT_UNPROBED, .copies = 900
	};
	uint64_t runs = 20, samples = 0, handoffs = 0;

	for (; run.seed < runs; run.seed++) {
		struct outcome outcome = simulate(run);

		assert_int_equal(outcome.verdicts & ~SAYS(UNKNOWN), 0);
		samples += outcome.samples;
		handoffs += outcome.handoffs;
	}
	assert_in_range(samples / runs, 1780, 1880);
	assert_in_range(handoffs / runs, 16, 20);
}

static void inside_of_one_lock_is_never_false_sharing(void **state)
{
	for_each_cpu_count(cpus)
	{
		expect_by_any_sight(LINES(1, SAYS(TRUE)), read_lock, cpus);
		expect_by_any_sight(LINES(1, SAYS(TRUE) | SAYS(MIXED)), mutex, cpus);
	}
}

/* Lines that are read much, and written at half the rate that matters, with good clocks and bad. */
static void false_alarms_are_as_rare_as_stated(void **state)
{
	uint32_t runs = 0, alarms = 0;

	for_each_cpu_count(cpus)
	{
		for (uint64_t seed = 0; seed < 40 * seeds_for(cpus) / (cpus > 64 ? 2 : 1);
		     seed++, runs++) {
			struct outcome outcome =
				simulate((struct run){ .habit = only_readers,
						       cpus,
						       periods_for(cpus) / 2,
						       0.2,
						       seed,
						       .copies = seed & 1 ? 64 : 1,
						       .rare_habit = last_field_stored,
						       .rare_rate = LEAST_TRANSFER_RATE / 2,
						       .evictions = seed & 2 ? 0.5 : 0,
						       .clock_errors = seed & 4 ? 0.2 : 0.01 });

			if (outcome.lines + outcome.groups)
				print_message("an alarm with %u CPUs and seed %lu\n", cpus, seed);
			alarms += outcome.lines + outcome.groups > 0;
		}
	}
	assert_in_range(alarms, 0, 1 + 3 * FALSE_ALARM_RATE * runs);
}

static void a_run_that_is_not_too_short_lists_what_it_vouches_for(void **state)
{
	uint32_t enough = timer_samples_needed(), listed = 0, listed_early = 0;

	for (uint64_t seed = 0; seed < 100; seed++) {
		struct run run = { .habit = own_byte,
				   2,
				   enough / 2,
				   FINDABLE_PERCENT / 100.0,
				   seed,
				   SIGHT_UNPROBED };

		listed += simulate(run).lines;
		run.periods = enough / 5;
		listed_early += simulate(run).lines;
	}
	assert_in_range(listed, 80, 100);
	assert_in_range(listed_early, 0, 50);
}

static void limits_are_said(void **state)
{
	struct profile profile cleanup(profile_deinit);
	struct findings findings;

	build_profile(&profile, "timer");
	profile.info.fates[FATE_PRIVATE] = 20;
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_true(has_too_few_samples(&profile));
	findings_deinit(&findings);

	profile.info.fates[FATE_PRIVATE] = 600;
	profile.info.fates[FATE_ADDRESS_LOST] = 400;
	profile.info.cpu_time_ns = 4 * NS_PER_S;
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_false(has_too_few_samples(&profile));
	assert_int_equal(findings.caveats.count, 2);
	assert_non_null(strstr(findings.caveats.items[0].text, "40% of the samples"));
	assert_non_null(
		strstr(findings.caveats.items[1].text, "Only 25% of the target's CPU time"));
	findings_deinit(&findings);
}

#define TEST(name) cmocka_unit_test_teardown(name, no_run_was_wrong)

/* New threads keep taking over a counter, and a fifth of the first reads find its line gone. */
static enum verdict verdict_of_first_line(uint32_t lines)
{
	struct profile profile cleanup(profile_deinit);
	struct findings findings cleanup(findings_deinit);

	build_profile(&profile, "timer");
	profile.info.fates[FATE_SHARED] = 4000;
	profile.info.duration_ns = profile.info.sampled_ns = 2000 * profile.info.period_ns;
	for (uint32_t i = 0; i < 2 * lines; i++) {
		uint64_t address = 0x10000 + i / 2 * LINE_SIZE;

		table_id(&profile.accesses,
			 .line = table_id(&profile.lines, .position = address, .address = address),
			 .size = 8, .kind = ACCESS_RMW, .cpu = i % 2,
			 .code = table_id(&profile.codes, .offset = 1),
			 .task = table_id(&profile.tasks, .pid = 1, .tid = i + 1),
			 .seen = { [SEEN_SAMPLES] = 1000,
				   [SEEN_HANDOFFS] = 500,
				   [SEEN_SIMULTANEOUS] = 400,
				   [SEEN_OVERLAPS] = 500,
				   [SEEN_TURNS] = 500,
				   [SEEN_PROBES] = 1000,
				   [SEEN_MEETINGS] = 500,
				   [SEEN_COLLISIONS] = 500,
				   [SEEN_TIMED] = 1000,
				   [SEEN_TAKEN] = 200 });
	}
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_int_equal(findings.counts[FINDING_LINE], lines);
	return findings.all.items[0].verdict;
}

/* Four padded objects, each used by both threads, with the counts of a run of goroutines. */
static size_t shown_on_four_objects(uint64_t simultaneous, uint64_t watched_writes)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(findings_deinit) struct findings findings;

	build_profile(&profile, "timer");
	for (uint32_t i = 0; i < 8; i++) {
		uint32_t line =
			i % 2 ? profile.lines.count : build_line(&profile, 0x1000 + 128 * i, NULL);
		uint32_t id = build_access(&profile, .line = line, .tid = 101 + i % 2, .cpu = i % 2,
					   .code = build_code(&profile, 0x40, "finish /a.go:19"),
					   .samples = 400);
		uint64_t *seen = profile.accesses.rows[id].seen;

		seen[SEEN_SIMULTANEOUS] = simultaneous;
		seen[SEEN_MEETINGS] = seen[SEEN_COLLISIONS] = 20 + simultaneous;
		seen[SEEN_PROBES] = seen[SEEN_TIMED] = seen[SEEN_WATCHES] = 400;
		seen[SEEN_TAKEN] = seen[SEEN_WATCH_TAKEN] = 110;
		seen[SEEN_NEARBY] = seen[SEEN_NEARBY_TAKEN] = 100;
		seen[SEEN_WATCH_WRITES] = seen[SEEN_WATCH_OWN_WRITES] = watched_writes;
		profile.codes.rows[profile.accesses.rows[id].code].synchronization =
			SYNCHRONIZATION_NONE;
	}
	findings_init(&findings, &profile, &(struct findings_options){});

	size_t shown = 0;

	vec_for_each(finding, &findings.all)
		shown += finding->verdict != VERDICT_UNKNOWN;
	return shown;
}

static void objects_that_move_with_their_tasks_are_no_group(void **state)
{
	assert_int_equal(shown_on_four_objects(0, 0), 0);
	/* These move several times in each sampling period. */
	assert_int_equal(shown_on_four_objects(100, 100), 0);
	assert_int_not_equal(shown_on_four_objects(100, 0), 0);
}

static void a_neighbours_prefetches_are_not_true_sharing(void **state)
{
	assert_int_equal(verdict_of_first_line(1), VERDICT_TRUE);
	assert_int_equal(verdict_of_first_line(2), VERDICT_UNKNOWN);
}

/* Thread 1 is sampled on a store, which is only probed for thread 2. */
static size_t threads_on_a_store(uint64_t changes)
{
	struct profile profile;
	struct finding line = { .size = LINE_SIZE, .seen[SEEN_NEARBY] = 500 };

	build_profile(&profile, "timer");
	line.line = build_line(&profile, 0x1000, NULL);
	build_access(&profile, .line = line.line, .tid = 1, .samples = 400);
	build_access(&profile, .line = line.line, .tid = 2, .cpu = 1);

	struct access *rows = profile.accesses.rows;

	rows[1].seen[SEEN_PROBES] = 400;
	rows[1].seen[SEEN_WRITES] = rows[1].seen[SEEN_OWN_WRITES] = changes;
	rows[2].seen[SEEN_NEARBY] = rows[2].seen[SEEN_NEARBY_TAKEN] = 500;
	for (int i = 1; i <= 2; i++)
		vec_push(&line.accesses, ((struct placed_access){ .row = &rows[i], .size = 8 }));

	size_t count = judge(&profile, &line) ? line.accesses.count : 0;

	vec_free(&line.accesses);
	profile_deinit(&profile);
	return count;
}

static void a_store_that_one_thread_never_reaches_is_not_shared(void **state)
{
	assert_int_equal(threads_on_a_store(0), 0);
	assert_int_equal(threads_on_a_store(30), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_neighbours_prefetches_are_not_true_sharing),
		cmocka_unit_test(objects_that_move_with_their_tasks_are_no_group),
		cmocka_unit_test(a_store_that_one_thread_never_reaches_is_not_shared),
		TEST(false_true_mixed_and_quiet),
		TEST(one_writer_among_readers),
		TEST(tasks_are_judged_not_threads),
		TEST(tasks_that_change_cpus_in_every_period),
		TEST(new_threads_all_the_time),
		TEST(unsampled_neighbour_is_not_taken_for_true_sharing),
		TEST(brief_turns_are_not_called_false_sharing),
		TEST(padding_is_not_advised_where_it_cannot_help),
		TEST(harmless_habits_stay_quiet_however_long_the_run),
		TEST(pattern_over_many_lines_is_a_group),
		TEST(tables_of_locks_and_of_objects),
		TEST(stores_of_an_unchanged_value),
		TEST(readers_of_a_line_that_is_seldom_written),
		TEST(burst_in_a_long_run),
		TEST(more_time_finds_a_weaker_case),
		TEST(few_handoffs_in_the_kernel_get_no_verdict),
		TEST(inside_of_one_lock_is_never_false_sharing),
		TEST(false_alarms_are_as_rare_as_stated),
		TEST(a_run_that_is_not_too_short_lists_what_it_vouches_for),
		TEST(limits_are_said),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
