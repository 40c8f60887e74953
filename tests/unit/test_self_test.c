/* How `doctor --self-test` scores an engine, and what it prints. */
#include "unit/unit.h"

#include <string.h>

#include "base/capture.h"
#include "selftest/scorecard.h"
#include "unit/builder.h"

enum {
	ATOMICS,
	STORES,
	COUNTER,
	PADDED,
	SINGLE
};

/* What the engine saw. */
enum scene {
	NO_SAMPLES,
	NO_SHARING,
	FALSE_SHARING,
	SHARING_ELSEWHERE,
	FALSE_SHARING_WITH_CAVEAT,
};

static struct trial on_a_good_host(size_t workload)
{
	return (struct trial){ "timer", &workloads[workload], .two_cores = true, .running = 99,
			       .most_rate = 100000 };
}

static struct trial scored(struct trial trial, enum scene scene)
{
	cleanup(profile_deinit) struct profile profile;
	uint64_t own = (uintptr_t)workload_data;
	struct findings findings;

	build_profile(&profile, "timer");
	if (scene == NO_SHARING)
		build_access(&profile, build_line(&profile, own, NULL),
			     build_code(&profile, 0x10, NULL), .tid = 101, .samples = 800);
	else if (scene != NO_SAMPLES)
		build_false_sharing(&profile, scene == SHARING_ELSEWHERE ? own - 64 : own, "data",
				    400);
	profile_add_caveat(&profile, "some-kind", scene == FALSE_SHARING_WITH_CAVEAT, "A gap.");
	findings_init(&findings, &profile, &(struct findings_options){});
	assert_int_equal(findings.all.count > 0, scene >= FALSE_SHARING);
	score_trial(&trial, &findings);
	findings_deinit(&findings);
	return trial;
}

static void only_the_known_answer_is_right(void **state)
{
	static const struct {
		size_t workload;
		enum scene scene;
		enum verdict found;
		enum grade grade;
	} cases[] = {
		{ ATOMICS, FALSE_SHARING, VERDICT_FALSE, GRADE_RIGHT },
		{ STORES, NO_SHARING, NO_FINDING, GRADE_WRONG },
		{ STORES, SHARING_ELSEWHERE, NO_FINDING, GRADE_WRONG },
		{ COUNTER, FALSE_SHARING, VERDICT_FALSE, GRADE_WRONG },
		{ PADDED, NO_SHARING, NO_FINDING, GRADE_RIGHT },
		{ PADDED, SHARING_ELSEWHERE, NO_FINDING, GRADE_RIGHT },
		{ SINGLE, FALSE_SHARING, VERDICT_FALSE, GRADE_WRONG },
		/* An engine that sees nothing finds nothing, and has earned no trust. */
		{ SINGLE, NO_SAMPLES, NO_FINDING, GRADE_WRONG },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trial trial = scored(on_a_good_host(cases[i].workload), cases[i].scene);

		assert_int_equal(trial.found, cases[i].found);
		assert_int_equal(trial.grade, cases[i].grade);
		assert_int_equal(trial.samples, cases[i].scene == NO_SAMPLES ? 0 : 800);
	}
}

static void assert_inconclusive(struct trial trial, enum scene scene, const char *reason)
{
	trial = scored(trial, scene);
	assert_int_equal(trial.grade, GRADE_INCONCLUSIVE);
	assert_non_null(strstr(trial.reason, reason));
}

static void a_host_that_cannot_tell_neither_passes_nor_blames(void **state)
{
	for (size_t i = 0; i < WORKLOAD_COUNT; i++) {
		struct trial good = on_a_good_host(i), small = good, busy = good, slow = good;

		small.two_cores = false;
		busy.running = 50;
		slow.most_rate = 250;
		for (enum scene scene = NO_SAMPLES; scene <= FALSE_SHARING; scene++) {
			assert_inconclusive(small, scene, "one core");
			assert_inconclusive(busy, scene, "too busy");
			assert_inconclusive(slow, scene, "250 Hz");
		}
		assert_inconclusive(good, FALSE_SHARING_WITH_CAVEAT, "A gap.");
	}
}

static void assert_prints(const struct scorecard *card, bool json, const char *wanted)
{
	struct capture capture;

	(json ? scorecard_json : scorecard_text)(capture_start(&capture), card);

	autofree char *text = capture_finish(&capture);

	if (!strstr(text, wanted))
		fail_msg("'%s' is not in:\n%s", wanted, text);
}

static void the_worst_trial_decides(void **state)
{
	struct scorecard card = { "6.1.0", .processor = "Some CPU" };
	struct trial busy = on_a_good_host(PADDED);

	vec_push(&card.trials, scored(on_a_good_host(ATOMICS), FALSE_SHARING));
	assert_prints(&card, false, BPFC2C_VERSION " on Linux 6.1.0\nSome CPU\n");
	assert_prints(&card, false, "false-sharing  false-sharing      800      99%  right\n");
	assert_prints(&card, false, "Every answer was right.");

	busy.running = 3;
	vec_push(&card.trials, scored(busy, NO_SHARING));
	vec_push(&card.trials, scored(busy, NO_SAMPLES));
	assert_prints(&card, false, " 0       3%  inconclusive [1]\n");
	assert_prints(&card, false, "when it is idle.\n\nThe test is inconclusive.");
	assert_prints(&card, true, "\n \"result\": \"inconclusive\"");

	vec_push(&card.trials, scored(on_a_good_host(STORES), NO_SHARING));
	vec_push(&card.trials, scored(busy, NO_SHARING));
	assert_prints(&card, false, "Some answers were wrong.");
	assert_prints(&card, true, "\n \"result\": \"wrong\"");
	vec_free(&card.trials);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_known_answer_is_right),
		cmocka_unit_test(a_host_that_cannot_tell_neither_passes_nor_blames),
		cmocka_unit_test(the_worst_trial_decides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
