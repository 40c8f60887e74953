/* What a run did not look at reaches every view, and keeps a gate from passing. */
#include <string.h>

#include "base/capture.h"
#include "base/clock.h"
#include "builder.h"
#include "cli/gate.h"
#include "profile/merge.h"
#include "report/diff/diff.h"
#include "report/formats/formats.h"
#include "unit.h"
#include "unit/messages.h"

#define scoped_profile cleanup(profile_deinit) struct profile
#define REASON "The target had one CPU."

static const struct options gated = { .fail_on = 1 << VERDICT_FALSE };

static void build_quiet(struct profile *profile, uint64_t samples)
{
	build_profile(profile, "timer");
	profile->info.fates[FATE_PRIVATE] = samples;
}

static int status_of(const struct profile *profile)
{
	struct gate gate = { .options = &gated };

	capture_messages();
	gate_profile(&gate, profile);
	return gate_status(&gate);
}

static char *render(const char *format, enum view view, const struct profile *profile)
{
	return render_to_string(format_find(format)->render[view], profile,
				&(struct report_options){ .view = view, .compact = true });
}

static void every_view_shows_a_caveat_that_is_not_blind(void **state)
{
	scoped_profile profile;

	build_quiet(&profile, 4000);
	profile_add_caveat(&profile, "isolated", false, "CPU 3 was left alone.");
	for (enum view view = 0; view <= VIEW_PROFILE; view++) {
		autofree char *text = render("text", view, &profile);
		autofree char *json = render("json", view, &profile);

		assert_non_null(strstr(text, "dropped\nWarning: CPU 3 was left alone.\n"));
		assert_null(strstr(text, "Could not tell"));
		assert_non_null(strstr(
			json,
			"\"caveats\":[{\"kind\":\"isolated\",\"text\":\"CPU 3 was left alone.\",\"blind\":false}]"));
	}
	assert_int_equal(status_of(&profile), STATUS_OK);
}

static void a_blind_report_does_not_say_that_it_found_nothing(void **state)
{
	scoped_profile profile;

	build_quiet(&profile, 4000);
	profile_add_caveat(&profile, "isolated", false, "CPU 3 was left alone.");
	profile_add_caveat(&profile, "one-cpu", true, REASON " Give it two.");

	autofree char *text = render("text", VIEW_CACHELINES, &profile);

	assert_null(strstr(text, "No contended"));
	assert_non_null(
		strstr(text, "Could not tell whether any cacheline is contended. " REASON "\n"));
	assert_int_equal(status_of(&profile), STATUS_FAILED);
	assert_message(REASON);
	build_false_sharing(&profile, 0x1000, "pair", 500);
	assert_int_equal(status_of(&profile), STATUS_FOUND);
}

static void short_periods_add_up_but_one_blind_period_spoils_the_run(void **state)
{
	scoped_profile period, whole;
	struct gate gate = { .options = &gated };

	build_quiet(&period, 200);
	profile_init(&whole);
	for (int i = 0; i < 10; i++) {
		cleanup(findings_deinit) struct findings findings;

		findings_init(&findings, &period, &gated.report.findings);
		gate_period(&gate, &findings);
		profile_merge(&whole, &period, MATCH_IDENTITY);
	}
	gate_profile(&gate, &whole);
	assert_int_equal(gate_status(&gate), STATUS_OK);
	profile_add_caveat(&period, "one-cpu", true, REASON);
	profile_merge(&whole, &period, MATCH_IDENTITY);
	assert_int_equal(status_of(&whole), STATUS_FAILED);
}

static void a_diff_with_a_blind_run_could_not_tell(void **state)
{
	scoped_profile before, after;
	cleanup(diff_deinit) struct diff diff;
	struct diff_report report = { &diff, &(struct report_options){}, { "a", "b" } };
	struct gate gate = { .options = &gated };
	struct capture capture;

	build_quiet(&before, 4000);
	build_quiet(&after, 4000);
	profile_add_caveat(&after, "one-cpu", true, REASON);

	cleanup(findings_deinit) struct findings earlier, later;

	findings_init(&earlier, &before, &(struct findings_options){});
	findings_init(&later, &after, &(struct findings_options){});
	diff_init(&diff, &earlier, &later);
	diff_text(capture_start(&capture), &report);
	diff_json(capture.out, &report);

	autofree char *text = capture_finish(&capture);

	assert_null(strstr(text, "Neither run has"));
	assert_non_null(strstr(text, "Warning: " REASON));
	assert_non_null(strstr(text, "Could not tell what is contended after"));
	assert_non_null(strstr(text, "\"kind\": \"one-cpu\""));
	gate_diff(&gate, &diff);
	assert_int_equal(gate_status(&gate), STATUS_FAILED);
}

static void counts_imply_caveats(void **state)
{
	static const struct {
		uint64_t seen, dropped, lost, cpu_seconds;
		const char *kind;
		int status;
	} cases[] = {
		{ 50, .kind = "too-few-samples", .status = STATUS_FAILED },
		{ 300, .kind = "too-short", .status = STATUS_FAILED },
		{ 2000, .cpu_seconds = 2, .status = STATUS_OK },
		{ 2000, .dropped = 1000, .kind = "unseen-samples", .status = STATUS_FAILED },
		{ 2000, .dropped = 500, .status = STATUS_OK },
		{ 2000, .lost = 3000, .kind = "lost-samples", .status = STATUS_FAILED },
		{ 2000, .cpu_seconds = 8, .kind = "unsampled-time", .status = STATUS_FAILED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped_profile profile;

		build_quiet(&profile, cases[i].seen);
		profile.info.fates[FATE_DROPPED] = cases[i].dropped;
		profile.info.lost = cases[i].lost;
		profile.info.cpu_time_ns = cases[i].cpu_seconds * NS_PER_S;

		cleanup(caveats_free) caveat_list caveats = list_caveats(&profile, true);

		assert_int_equal(caveats.count, cases[i].kind != NULL);
		if (cases[i].kind)
			assert_string_equal(caveats.items[0].kind, cases[i].kind);
		assert_int_equal(status_of(&profile), cases[i].status);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_view_shows_a_caveat_that_is_not_blind),
		cmocka_unit_test(a_blind_report_does_not_say_that_it_found_nothing),
		cmocka_unit_test(short_periods_add_up_but_one_blind_period_spoils_the_run),
		cmocka_unit_test(a_diff_with_a_blind_run_could_not_tell),
		cmocka_unit_test(counts_imply_caveats),
	};

	capture_messages();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
