/* The sampling rate, on made-up programs that are sampled as the collector would. */
#include "unit/unit.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collect/rate.h"

#define DRAIN_MS 500
#define HOT_IP 0x1000
#define RARE_IP 0x2000

/* What a program does in one millisecond. */
struct behaviour {
	unsigned int cpus;
	double sharing;	    /* the share of its samples that find a line taken */
	double new_code;    /* and of those on instructions never sampled */
	bool rare_sign;	    /* one more sample finds another line taken... */
	bool watches_agree; /* ...and so do the watches on it */
	bool in_kernel;	    /* ...or it is a handoff in the kernel */
};

typedef struct behaviour program(unsigned int ms);

struct outcome {
	unsigned int sampled_ms, due_ms, first_rest_ms;
	unsigned int full_ms[64]; /* in each second */
	double sharing, due_samples;
	double undrained_sharing, undrained_samples;
	uint64_t longest_rest_ns;
};

static void add_row(struct rate *rate, uint64_t ip, struct access_value value)
{
	settling_add(&rate->settling,
		     &(struct access_key){ .ip = ip, .position = ip, .kind = ACCESS_RMW }, &value);
}

static void sample(struct outcome *outcome, struct rate *rate, struct behaviour now, uint64_t *seed)
{
	struct access_value taken = {
		.seen = { [SEEN_SAMPLES] = 1, [SEEN_PROBES] = 1, [SEEN_TAKEN] = 1 }
	};
	struct access_value handoff = { .seen = { [SEEN_SAMPLES] = 1, [SEEN_HANDOFFS] = 1 } };

	for (unsigned int cpu = 0; cpu < now.cpus; cpu++) {
		if (random_below(seed, 1000) < 1000 * now.sharing) {
			add_row(rate, HOT_IP, taken);
			outcome->undrained_sharing++;
		}
		rate->stretch.new_instructions += random_below(seed, 1000) < 1000 * now.new_code;
	}
	taken.seen[SEEN_WATCH_TAKEN] = now.watches_agree ? 20 : 0;
	if (now.rare_sign)
		add_row(rate, RARE_IP, now.in_kernel ? handoff : taken);
	rate->stretch.samples += now.cpus;
	outcome->undrained_samples += now.cpus;
	outcome->sampled_ms++;
}

static void drain(struct outcome *outcome, struct rate *rate)
{
	unsigned int ms = rate->undrained_ns / NS_PER_MS, weight = 1 + rate_take_skipped(rate);

	outcome->sharing += weight * take_or(outcome->undrained_sharing, 0);
	outcome->due_samples += weight * take_or(outcome->undrained_samples, 0);
	outcome->due_ms += weight * ms;
	outcome->longest_rest_ns = rate->longest_rest_ns;
}

/* In this stretch of a run, the collector is held up. */
static unsigned int stall_start_ms, stall_ms;

static struct outcome run_with(program *behave, unsigned int seconds, size_t events, uint64_t seed)
{
	cleanup(rate_deinit) struct rate rate;
	struct outcome outcome = {};
	bool on = true;

	rate_init(&rate, seed);
	for (unsigned int ms = 0; ms < seconds * 1000; ms++) {
		uint64_t now = ms * NS_PER_MS;

		if (ms - stall_start_ms >= stall_ms) {
			if (rate.reduced ? rate_burst_is_over(&rate, now)
					 : rate.stretch.sampled_ns >= DRAIN_MS * NS_PER_MS) {
				drain(&outcome, &rate);
				rate_review(&rate, now, events, true);
			}
			on = !rate_rests(&rate, now);
		}
		outcome.full_ms[ms / 1000] += !rate.reduced;
		if (on)
			sample(&outcome, &rate, behave(ms), &seed);
		else
			outcome.first_rest_ms = outcome.first_rest_ms ?: ms;
		rate_book(&rate, NS_PER_MS, on);
	}
	drain(&outcome, &rate);
	return outcome;
}

static struct outcome run(program *behave, unsigned int seconds)
{
	return run_with(behave, seconds, 2, 1);
}

static struct behaviour alone(unsigned int ms)
{
	return (struct behaviour){ .cpus = 1 };
}

static struct behaviour contended(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .sharing = 0.5 };
}

static struct behaviour uneven(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .sharing = ms / 300 % 2 ? 0.6 : 0.9 };
}

static struct behaviour crowded(unsigned int ms)
{
	return (struct behaviour){ .cpus = 64 };
}

static struct behaviour idle(unsigned int ms)
{
	return (struct behaviour){ .cpus = ms % 10 == 0 };
}

static void test_a_steady_program_settles_by_samples_and_time(void **state)
{
	assert_int_equal(run(contended, 10).first_rest_ms, 1000);
	assert_int_equal(run(alone, 10).first_rest_ms, 2000);
	assert_int_equal(run(crowded, 3).first_rest_ms, 1000);
	assert_in_range(run(contended, 10).sampled_ms, 2000, 2200);
	assert_in_range(run(uneven, 10).sampled_ms, 2000, 2200);
}

static void test_rests_that_would_cost_more_than_they_save_are_not_taken(void **state)
{
	assert_int_equal(run(idle, 60).first_rest_ms, 0);
	assert_int_equal(run_with(contended, 10, 2000, 1).first_rest_ms, 0);
}

static struct behaviour faint(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .rare_sign = ms % 400 == 0 };
}

static struct behaviour faint_in_kernel(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .rare_sign = ms % 400 == 0, .in_kernel = true };
}

static void test_a_suspect_keeps_the_full_rate_but_not_for_ever(void **state)
{
	assert_int_equal(run(faint, 20).first_rest_ms, 6500);
	assert_int_equal(run(faint_in_kernel, 20).first_rest_ms, 1000);
}

static bool is_late(unsigned int ms)
{
	return ms >= 30000 && ms < 33000;
}

static struct behaviour late_sharing(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .sharing = is_late(ms) ? 0.3 : 0 };
}

static struct behaviour late_threads(unsigned int ms)
{
	return (struct behaviour){ .cpus = is_late(ms) ? 4 : 1 };
}

static struct behaviour late_code(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .new_code = is_late(ms) ? 0.5 : 0 };
}

static struct behaviour late_store(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2,
				   .rare_sign = is_late(ms) && ms % 35 == 0,
				   .watches_agree = true };
}

static void test_a_change_brings_back_the_full_rate_for_a_while(void **state)
{
	program *const programs[] = { late_sharing, late_threads, late_code, late_store };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct outcome outcome = run(programs[i], 45);

		assert_int_equal(outcome.full_ms[29], 0);
		assert_true(outcome.full_ms[30] > 200);
		assert_int_equal(outcome.full_ms[44], 0);
	}
}

static void test_a_rest_is_a_small_part_of_a_short_run(void **state)
{
	assert_in_range(run(contended, 2).longest_rest_ns, 1, 400 * NS_PER_MS);
	assert_in_range(run(contended, 60).longest_rest_ns, 600 * NS_PER_MS, 701 * NS_PER_MS);
}

static void test_a_late_collector_counts_no_time_twice(void **state)
{
	stall_ms = 2000;
	for (stall_start_ms = 5000; stall_start_ms < 6000; stall_start_ms += 20)
		assert_in_range(run(contended, 20).due_ms, 20000 - 1000, 20000 + 400);
	stall_ms = 0;
}

static unsigned int phase_ms;

static struct behaviour alternating(unsigned int ms)
{
	return (struct behaviour){ .cpus = 2, .sharing = ms / phase_ms % 2 ? 0.8 : 0 };
}

static void test_weighted_shares_are_right_for_phases_of_any_length(void **state)
{
	const unsigned int lengths[] = { 1, 10, 50, 125, 250, 500, 1000, 2500, 10000 };
	const size_t runs = 10 * ARRAY_SIZE(lengths);
	double bias = 0;

	for (uint64_t seed = 0; seed < runs; seed++) {
		phase_ms = lengths[seed % ARRAY_SIZE(lengths)];

		struct outcome outcome = run_with(alternating, 20, 2, seed);
		double error = outcome.sharing / outcome.due_samples - 0.4;

		/* Only the last rest has no burst to stand for it. */
		assert_in_range(outcome.due_ms, 20000 - 800, 20000 + 100);
		if (fabs(error) > 0.12)
			fail_msg("phases of %u ms: the share is off by %f", phase_ms, error);
		bias += error;
	}
	assert_true(fabs(bias) < 0.015 * runs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_steady_program_settles_by_samples_and_time),
		cmocka_unit_test(test_rests_that_would_cost_more_than_they_save_are_not_taken),
		cmocka_unit_test(test_a_suspect_keeps_the_full_rate_but_not_for_ever),
		cmocka_unit_test(test_a_change_brings_back_the_full_rate_for_a_while),
		cmocka_unit_test(test_a_rest_is_a_small_part_of_a_short_run),
		cmocka_unit_test(test_a_late_collector_counts_no_time_twice),
		cmocka_unit_test(test_weighted_shares_are_right_for_phases_of_any_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
