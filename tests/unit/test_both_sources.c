/* The hardware beside the timer adds to its findings, and takes nothing from them. */
#include "unit/unit.h"

#include <string.h>

#include "analyze/findings/findings.h"
#include "profile/merge.h"
#include "unit/builder.h"

#define HITM (MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_HITM_LOCAL))
#define L1_HIT (MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_LOAD_L1))

/* Gives the line on which the timer sees false sharing. */
static uint32_t build_timer(struct profile *profile)
{
	build_profile(profile, "timer");
	profile->info.fates[FATE_PRIVATE] = 3000;
	return build_false_sharing(profile, 0x1000, "counters", 500);
}

/* Two threads update these bytes. */
static void add_hardware(struct profile *profile, uint32_t line, uint32_t mem_class,
			 uint64_t samples)
{
	profile->info.engine = profile_string(profile, "pebs");
	profile->info.contents |= CONTENT_MEM_CLASSES | CONTENT_BOTH_SOURCES;
	profile->info.hardware_fates[FATE_SHARED] += 2 * samples;
	for (uint32_t i = 0; i < 2; i++)
		build_access(profile, .line = line, .code = build_code(profile, 0x2000, NULL),
			     .tid = 101 + i, .cpu = i, .samples = samples, .handoffs = samples / 2,
			     .overlaps = samples / 2, .mem_class = mem_class, .cycles = 100);
}

static const struct finding *line_of(const struct findings *findings, uint32_t line)
{
	const struct finding *found = NULL;

	vec_for_each(finding, &findings->all) {
		if (finding->kind != FINDING_LINE || finding->line != line)
			continue;
		assert_null(found);
		found = finding;
	}
	return found;
}

static void test_the_timers_finding_stays_as_it_is(void **state)
{
	static const uint32_t classes[] = { L1_HIT, HITM };

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		cleanup(profile_deinit) struct profile alone;
		cleanup(profile_deinit) struct profile both;
		cleanup(findings_deinit) struct findings before;
		cleanup(findings_deinit) struct findings after;
		uint32_t line = build_timer(&alone);

		add_hardware(&both, build_timer(&both), classes[i], 9000);
		findings_init(&before, &alone, &(struct findings_options){});
		findings_init(&after, &both, &(struct findings_options){});

		const struct finding *old = line_of(&before, line), *new = line_of(&after, line);

		assert_int_equal(new->verdict, VERDICT_FALSE);
		assert_true(old->cost.estimate > 0 && new->cost.estimate == old->cost.estimate);
		assert_true(new->percent == old->percent);
		assert_true(after.cost.high == before.cost.high && after.missed == before.missed);
		assert_int_equal(finding_samples_in(new, classes[i]), 18000);
	}
}

static void test_hardware_adds_a_line_but_not_for_a_few_hitms(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	uint32_t timed = build_timer(&profile), busy = build_line(&profile, 0x2000, "busy");
	uint32_t faint = build_line(&profile, 0x3000, "faint");

	add_hardware(&profile, busy, HITM, 50);
	add_hardware(&profile, faint, HITM, 2);
	for (int all = 0; all < 2; all++) {
		cleanup(findings_deinit) struct findings findings;

		findings_init(&findings, &profile, &(struct findings_options){ .show_all = all });
		assert_int_equal(line_of(&findings, busy)->verdict, VERDICT_TRUE);
		assert_true(findings.cost.estimate > line_of(&findings, timed)->cost.estimate);
		assert_true(all ? line_of(&findings, faint)->extra : !line_of(&findings, faint));
	}

	cleanup(findings_deinit) struct findings as_perf;

	findings_init(&as_perf, &profile, &(struct findings_options){ .display = DISPLAY_LOCAL });
	assert_null(line_of(&as_perf, timed));
	assert_non_null(line_of(&as_perf, faint));
}

static void test_the_header_says_what_each_gave(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(profile_deinit) struct profile older;

	add_hardware(&profile, build_timer(&profile), HITM, 50);
	build_profile(&older, "pebs");
	older.info.fates[FATE_PRIVATE] = 7;
	assert_int_equal(profile_merge(&profile, &older, MATCH_NAME), 0);

	autofree char *text = render_to_string(cachelines_text, &profile,
					       &(struct report_options){ .width = 200 });

	assert_non_null(strstr(text, "pebs and timer engines"));
	assert_non_null(
		strstr(text, "4,107 samples (107 from the hardware, 4,000 from the timer)"));
	assert_non_null(strstr(text, "100 local HITMs"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_timers_finding_stays_as_it_is),
		cmocka_unit_test(test_hardware_adds_a_line_but_not_for_a_few_hitms),
		cmocka_unit_test(test_the_header_says_what_each_gave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
