/* Verdicts on simulated runs: threads with known habits, sampled as BPF would sample them. */
#include "evidence.h"
#include "unit/unit.h"

#include <string.h>

#include "analyze/findings/contention.h"
#include "base/clock.h"
#include "unit/builder.h"

#define SEEDS 25

struct use {
	uint32_t line, offset, size;
	enum access_kind kind; /* 0: the thread is elsewhere */
};

/* What a thread is doing at some moment of a period. Each thread has a CPU of its own. */
typedef struct use habit(uint32_t thread, uint32_t period, uint64_t *seed);

struct run {
	habit *habit;
	uint32_t threads, periods;
	uint32_t busy_percent; /* of each thread's samples that follow the habit */
	bool probed;
	uint64_t seed;
	uint64_t unsampled; /* bytes whose accesses get no sample, though probes see them change */
	bool in_turn;	    /* the others wait for a thread that is interrupted */
};

struct last_sample {
	struct use use;
	uint32_t thread;
	int64_t tick;
};

static uint64_t bytes_of(struct use use)
{
	return byte_mask(use.offset, use.size);
}

static struct use draw(struct run *run, uint32_t thread, uint32_t period)
{
	if (random_below(&run->seed, 100) >= run->busy_percent)
		return (struct use){};
	return run->habit(thread, period, &run->seed);
}

/* A probe lasts for a few accesses of the other threads. */
static uint64_t probe(struct run *run, uint32_t thread, uint32_t period, uint32_t line)
{
	uint64_t changed = 0;

	for (int i = 0; i < 4; i++) {
		uint32_t other =
			(thread + 1 + random_below(&run->seed, run->threads - 1)) % run->threads;
		struct use use = draw(run, other, period);

		if (use.kind & ACCESS_STORE && use.line == line)
			changed |= bytes_of(use);
	}
	return changed;
}

static void take_sample(struct profile *profile, struct run *run, struct last_sample *slots,
			int64_t tick)
{
	uint32_t thread = tick % run->threads, period = tick / run->threads;
	struct use use = draw(run, thread, period);

	if (use.kind && bytes_of(use) & run->unsampled)
		use.kind = 0;
	profile->info.fates[FATE_PRIVATE] += !use.kind;
	if (!use.kind)
		return;

	struct last_sample last = slots[use.line];
	uint64_t changed = run->probed && !run->in_turn ? probe(run, thread, period, use.line) : 0;
	bool recent = last.use.kind && tick - last.tick <= HANDOFF_PERIODS * run->threads;
	bool handoff = recent && last.thread != thread;
	uint64_t seen[SEEN_COUNT] = {
		[SEEN_SAMPLES] = 1,
		[SEEN_HANDOFFS] = handoff,
		[SEEN_SIMULTANEOUS] = handoff && tick - last.tick <= run->threads,
		[SEEN_OVERLAPS] = handoff && bytes_of(use) & bytes_of(last.use) &&
				  (use.kind | last.use.kind) & ACCESS_STORE,
		[SEEN_TURNS] = handoff && run->probed && !changed,
		[SEEN_PROBES] = run->probed,
		[SEEN_WRITES] = changed != 0,
		[SEEN_OWN_WRITES] = (changed & bytes_of(use)) != 0,
	};
	uint32_t code = table_id(&profile->codes, .offset = use.kind);
	struct site *site = table_get(&profile->sites, .code = code);
	uint64_t address = 0x10000 + use.line * LINE_SIZE;
	struct access *access = table_get(
		&profile->accesses,
		.line = table_id(&profile->lines, .position = address, .address = address),
		.offset = use.offset, .size = use.size, .kind = use.kind, .code = code,
		.cpu = thread, .task = table_id(&profile->tasks, .pid = 1, .tid = thread + 1));

	for (int i = 0; i < SEEN_COUNT; i++) {
		access->seen[i] += seen[i];
		site->seen[i] += seen[i];
	}
	access->changed |= changed;
	site->revisits += recent;
	profile->info.fates[FATE_SHARED]++;
	slots[use.line] = (struct last_sample){ use, thread, tick };
}

struct outcome {
	size_t lines, spread_sites;
	enum verdict verdict; /* of the hottest line, or else site */
	uint64_t stride;
	bool faint;
};

static struct outcome simulate(struct run run)
{
	autofree struct last_sample *slots = xcalloc(4096, sizeof(*slots));
	struct profile profile cleanup(profile_deinit);
	struct findings findings cleanup(findings_deinit);
	struct outcome outcome = {};

	build_profile(&profile, "timer");
	profile.info.duration_ns = profile.info.sampled_ns = run.periods * profile.info.period_ns;
	for (int64_t tick = 0; tick < (int64_t)run.periods * run.threads; tick++)
		take_sample(&profile, &run, slots, tick);
	findings_init(&findings, &profile, &(struct findings_options){});
	vec_for_each(site, &findings.all)
		if (site->kind == FINDING_SITE && !site->redundant && !outcome.spread_sites++)
			outcome = (struct outcome){ 0, 1, site->verdict, site->stride, false };
	outcome.faint = findings.faint_lines;
	outcome.lines = findings.counts[FINDING_LINE];
	if (outcome.lines)
		outcome.verdict = findings.all.items[0].verdict;
	return outcome;
}

#define HABIT(name, ...)                                                         \
	static struct use name(uint32_t thread, uint32_t period, uint64_t *seed) \
	{                                                                        \
		return (struct use){ __VA_ARGS__ };                              \
	}

HABIT(own_byte, 0, thread, 1, ACCESS_RMW)
HABIT(one_counter, 0, 8, 8, ACCESS_RMW)
HABIT(any_counter, 0, random_below(seed, 16) * 4, 4, ACCESS_RMW)
HABIT(tasks_that_move, 0, (thread + period / 20) % 2 * 8, 8, ACCESS_RMW)
HABIT(readers_beside_a_writer, 0, thread ? 8 : 0, 8, thread ? ACCESS_LOAD : ACCESS_STORE)
HABIT(readers_of_a_writer, 0, 0, 8, thread ? ACCESS_LOAD : ACCESS_STORE)
HABIT(ring_slots, 0, (period + thread * 3) % 8 * 8, 8, thread ? ACCESS_LOAD : ACCESS_STORE)
HABIT(only_readers, 0, thread % 8 * 8, 8, ACCESS_LOAD)
HABIT(trading_lines, (thread + period / 5) % 2, thread * 8, 8, ACCESS_RMW)
HABIT(own_column, random_below(seed, 256), thread * 8, 8, ACCESS_RMW)
HABIT(any_cell, random_below(seed, 256), random_below(seed, 8) * 8, 8, ACCESS_RMW)
HABIT(rare_visitor, 0, thread * 8, 8, thread &&random_below(seed, 2000) ? 0 : ACCESS_RMW)

static struct use count_beside_flags(uint32_t thread, uint32_t period, uint64_t *seed)
{
	return random_below(seed, 2) ? (struct use){ 0, 0, 8, ACCESS_RMW }
				     : (struct use){ 0, 8, 8, ACCESS_LOAD };
}

/* Each task has a busy field and a quiet one. */
static struct use uneven_tasks_that_move(uint32_t thread, uint32_t period, uint64_t *seed)
{
	uint32_t task = (thread + period / 8) % 2;

	return (struct use){ 0, task * 32 + (random_below(seed, 12) ? 0 : 8), 8, ACCESS_RMW };
}

/* With and without probes, on a line that has most of the samples and on one that has few. */
static void expect_line(habit *each, uint32_t threads, enum verdict verdict)
{
	for (uint64_t seed = 0; seed < (threads > 8 ? 4 : SEEDS); seed++) {
		struct outcome outcome = simulate((struct run){
			each, threads, 1000, seed & 2 ? 90 : 15, seed & 1, .seed = seed });

		assert_int_equal(outcome.lines, 1);
		assert_int_equal(outcome.verdict, verdict);
	}
}

static void two_threads_or_sixty_four(void **state)
{
	for (uint32_t threads = 2; threads <= 64; threads *= 32) {
		expect_line(own_byte, threads, VERDICT_FALSE);
		expect_line(one_counter, threads, VERDICT_TRUE);
		expect_line(count_beside_flags, threads, VERDICT_MIXED);
		expect_line(readers_beside_a_writer, threads, VERDICT_FALSE);
		expect_line(readers_of_a_writer, threads, VERDICT_TRUE);
	}
}

static void tasks_are_judged_not_threads(void **state)
{
	expect_line(tasks_that_move, 2, VERDICT_FALSE);
	for (uint64_t seed = 0; seed < 4 * SEEDS; seed++) {
		struct run run = { uneven_tasks_that_move, 2, 200, 90, true, .seed = seed };

		assert_int_equal(simulate(run).verdict, VERDICT_FALSE);
	}
}

static void unsampled_neighbour_is_not_taken_for_true_sharing(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct run run = { tasks_that_move, 2, 1000, 90, true, seed, .unsampled = 0xff00 };

		assert_int_equal(simulate(run).verdict, VERDICT_FALSE);
	}
}

static void brief_turns_are_not_called_false_sharing(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct run run = { own_byte, 2, 1000, 40, true, seed, .in_turn = true };
		struct outcome outcome = simulate(run);

		assert_int_equal(outcome.lines, 1);
		assert_int_equal(outcome.verdict, VERDICT_UNKNOWN);
		run.habit = one_counter;
		assert_int_equal(simulate(run).verdict, VERDICT_TRUE);
	}
}

static void padding_is_not_advised_where_it_cannot_help(void **state)
{
	expect_line(any_counter, 2, VERDICT_TRUE);
	expect_line(ring_slots, 2, VERDICT_TRUE);
}

static void harmless_habits_stay_quiet_however_long_the_run(void **state)
{
	habit *habits[] = { only_readers, trading_lines, rare_visitor };

	for (size_t i = 0; i < ARRAY_SIZE(habits); i++) {
		for (uint64_t seed = 0; seed < 6; seed++) {
			struct outcome outcome =
				simulate((struct run){ habits[i], 2, seed < 2 ? 200000 : 2000, 90,
						       seed & 1, .seed = seed });

			assert_int_equal(outcome.lines + outcome.spread_sites, 0);
			if (habits[i] == trading_lines)
				assert_true(outcome.faint);
		}
	}
}

static void pattern_over_many_lines_is_a_site(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct outcome columns =
			simulate((struct run){ own_column, 2, 2000, 90, seed & 1, .seed = seed });
		struct outcome cells =
			simulate((struct run){ any_cell, 2, 2000, 90, seed & 1, .seed = seed });

		assert_int_equal(columns.spread_sites, 1);
		assert_int_equal(columns.verdict, VERDICT_FALSE);
		assert_int_equal(columns.stride, LINE_SIZE);
		assert_int_equal(cells.spread_sites, 1);
		assert_int_equal(cells.verdict, VERDICT_TRUE);
	}
}

static void a_run_that_is_not_too_short_lists_what_it_vouches_for(void **state)
{
	uint32_t enough = timer_samples_needed(), listed = 0, listed_early = 0;

	for (uint64_t seed = 0; seed < 200; seed++) {
		struct run run = { own_byte, 2, enough / 2, FINDABLE_PERCENT, .seed = seed };

		listed += simulate(run).lines;
		run.periods = 150;
		listed_early += simulate(run).lines;
	}
	assert_in_range(listed, 160, 200);
	assert_in_range(listed_early, 0, 100);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_threads_or_sixty_four),
		cmocka_unit_test(tasks_are_judged_not_threads),
		cmocka_unit_test(unsampled_neighbour_is_not_taken_for_true_sharing),
		cmocka_unit_test(brief_turns_are_not_called_false_sharing),
		cmocka_unit_test(padding_is_not_advised_where_it_cannot_help),
		cmocka_unit_test(harmless_habits_stay_quiet_however_long_the_run),
		cmocka_unit_test(pattern_over_many_lines_is_a_site),
		cmocka_unit_test(a_run_that_is_not_too_short_lists_what_it_vouches_for),
		cmocka_unit_test(limits_are_said),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
