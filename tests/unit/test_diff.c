/* Matching findings between profiles, and the exit status that the gates make of them. */
#include <ctype.h>
#include <string.h>

#include "builder.h"
#include "cli/gate.h"
#include "report/diff/diff.h"
#include "unit.h"
#include "unit/messages.h"

#define ALL_SAMPLES 10000

static struct profile before, after;
static struct findings earlier, later;
static struct diff diff;

static int start(void **state)
{
	build_profile(&before, "timer");
	build_profile(&after, "timer");
	earlier = later = (struct findings){};
	diff = (struct diff){};
	capture_messages();
	return 0;
}

static int end(void **state)
{
	diff_deinit(&diff);
	findings_deinit(&earlier);
	findings_deinit(&later);
	profile_deinit(&before);
	profile_deinit(&after);
	return 0;
}

static void fill_up(struct profile *profile)
{
	profile->info.fates[FATE_NO_ACCESS] += ALL_SAMPLES - profile_samples(profile);
}

/* Here a finding costs its share, give or take a fifth, whatever the real estimate would be. */
static void find(struct findings *findings, const struct profile *profile)
{
	findings_init(findings, profile, &(struct findings_options){});
	findings->cost = (struct cost){};
	findings->missed = 0.5;
	vec_for_each(finding, &findings->all) {
		double share = finding->percent;

		finding->cost = (struct cost){ share, 0.8 * share, 1.2 * share, NULL };
		if (!finding->redundant)
			cost_add(&findings->cost, &finding->cost);
	}
}

static void compare(void)
{
	fill_up(&before);
	fill_up(&after);
	find(&earlier, &before);
	find(&later, &after);
	diff_init(&diff, &earlier, &later);
}

static void compare_again(void)
{
	diff_deinit(&diff);
	diff_init(&diff, &earlier, &later);
}

static void drop_costs(struct findings *findings)
{
	findings->cost.reason = "It is old.";
	vec_for_each(finding, &findings->all)
		finding->cost.reason = findings->cost.reason;
	compare_again();
}

static int print_diff(FILE *out, const struct report *report)
{
	diff_text(out, &(struct diff_report){ &diff, report->options, { "a", "b" } });
	return 0;
}

/* With one space for each run of white space. The caller frees it. */
static char *diff_words(bool show_all)
{
	char *text = render_to_string(print_diff, &after,
				      &(struct report_options){ .findings.show_all = show_all });
	char *end = text;

	for (const char *at = text; *at; at++)
		if (!isspace(*at) || (end > text && end[-1] != ' '))
			*end++ = isspace(*at) ? ' ' : *at;
	*end = '\0';
	return text;
}

static void assert_diff_says(const char *words)
{
	autofree char *text = diff_words(false);

	if (!strstr(text, words))
		fail_msg("no '%s' in: %s", words, text);
}

/* Two threads write two fields, which are one if their names are. */
static void build_pair(struct profile *profile, uint64_t address, const char *data,
		       const char *first, const char *second, uint64_t samples)
{
	uint32_t line = build_line(profile, address, data);
	uint32_t code = build_code(profile, address & 0xfff, "work /src/a.c:7");
	bool same = first && !strcmp(first, second);

	for (uint32_t i = 0; i < 2; i++)
		build_access(profile, .line = line, .code = code, .offset = same ? 0 : 8 * i,
			     .tid = 101 + i, .cpu = i, .field = i ? second : first,
			     .samples = samples / 2, .handoffs = samples / 2,
			     .overlaps = same ? samples / 2 : 0);
}

static void assert_change(size_t index, enum diff_kind kind, const char *name, bool worse)
{
	const struct diff_change *change = &diff.causes.list.items[index];

	assert_in_range(index, 0, diff.causes.list.count - 1);
	assert_string_equal(change->sides[latest_side(change)]->identity.name, name);
	assert_string_equal(change_name(change->kind), change_name(kind));
	assert_int_equal(change->worse, worse);
}

static int diff_status(unsigned int fail_on)
{
	struct gate gate = { .options = &(struct options){ .fail_on = fail_on } };

	gate_diff(&gate, &diff);
	return gate_status(&gate);
}

static int profile_status(enum verdict verdict, const char *ignored)
{
	struct options options = { .fail_on = 1 << verdict,
				   .ignore = { (char *[]){ (char *)ignored }, ignored != NULL } };
	struct gate gate = { .options = &options };
	cleanup(findings_deinit) struct findings findings;

	find(&findings, &after);
	gate_run(&gate, &findings);
	return gate_status(&gate);
}

/* Of the later profile alone, or of the diff. */
static int limit_status(double percent, const char *ignored, bool of_diff)
{
	struct options options = { .fail_above = { true, percent },
				   .ignore = { (char *[]){ (char *)ignored }, ignored != NULL } };
	struct gate gate = { .options = &options };

	capture_messages();
	if (of_diff)
		gate_diff(&gate, &diff);
	else
		gate_run(&gate, &later);
	return gate_status(&gate);
}

static void test_every_kind_of_change(void **state)
{
	build_false_sharing(&before, 0x1000, "fixed", 500);
	build_false_sharing(&before, 0x2000, "steady", 500);
	build_false_sharing(&before, 0x3000, "growing", 100);
	build_false_sharing(&before, 0x4000, "shrinking", 500);
	build_false_sharing(&after, 0x5040, "steady", 560);
	build_false_sharing(&after, 0x6040, "growing", 400);
	build_false_sharing(&after, 0x7040, "shrinking", 100);
	build_false_sharing(&after, 0x1000, "new", 100);
	compare();
	assert_int_equal(diff.causes.list.count, 5);
	assert_diff_says(
		"Within the noise: the estimated cost of sharing was about 32% (25 to 39%) of the CPU time, and is now about 23% (18 to 28%).");
	assert_diff_says("Change Cost before Cost after Verdict Data "
			 "worse 2% (1.6 to 2.4%) 8% (6.4 to 9.6%) false sharing growing "
			 "appeared, worse - 2% (1.6 to 2.4%) false sharing new "
			 "within the noise 10% (8 to 12%) 11% (8 to 14%) false sharing steady "
			 "vanished, better 10% (8 to 12%) - false sharing fixed "
			 "better 10% (8 to 12%) 2% (1.6 to 2.4%) false sharing shrinking");
	/* Without costs, the shares tell the same. */
	for (int pass = 0; pass < 2; pass++) {
		assert_change(0, CHANGE_CHANGED, "growing.first", true);
		assert_change(1, CHANGE_APPEARED, "new.first", true);
		assert_change(2, CHANGE_UNCHANGED, "steady.first", false);
		assert_change(3, CHANGE_VANISHED, "fixed.first", false);
		assert_change(4, CHANGE_CHANGED, "shrinking.first", false);
		assert_int_equal(diff_status(1 << VERDICT_FALSE), STATUS_FOUND);
		assert_int_equal(diff_status(1 << VERDICT_TRUE), STATUS_OK);
		drop_costs(&earlier);
	}
	assert_int_equal(diff.trend, TREND_UNKNOWN);
	assert_diff_says("Costs cannot be compared, as the earlier run has none. It is old.");
	assert_diff_says("Samples before Samples after Verdict Data worse 2.0% 8.0%");
}

static void test_a_total_moves_only_beyond_its_range(void **state)
{
	static const struct {
		struct cost after;
		double missed;
		enum trend trend;
	} cases[] = {
		{ { 20, 12.1, 30, NULL }, 0, TREND_WORSE },
		{ { 20, 11.9, 30, NULL }, 0, TREND_NOISE },
		{ { 2, 0, 7.9, NULL }, 0, TREND_BETTER },
		{ { 2, 0, 8.1, NULL }, 0, TREND_NOISE },
		{ { 0, 0, 0, NULL }, 9, TREND_NOISE },
	};

	build_false_sharing(&before, 0x1000, "old", 500);
	compare();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		later.cost = cases[i].after;
		later.missed = cases[i].missed;
		compare_again();
		assert_int_equal(diff.trend, cases[i].trend);
	}
}

static void test_a_negligible_finding_fails_nothing_and_is_folded(void **state)
{
	struct gate gate = { .options = &(struct options){ .fail_on = 1 << VERDICT_FALSE } };

	build_false_sharing(&after, 0x1000, "cheap", 500);
	compare();
	assert_int_equal(diff_status(1 << VERDICT_FALSE), STATUS_FOUND);
	vec_for_each(finding, &later.all)
		if (!finding->redundant)
			finding->cost = (struct cost){ 0.4, 0.1, 0.9, NULL };
	compare_again();
	assert_int_equal(diff_status(1 << VERDICT_FALSE), STATUS_OK);
	gate_run(&gate, &later);
	assert_int_equal(gate_status(&gate), STATUS_OK);
	assert_diff_says("1 negligible finding");

	autofree char *usual = diff_words(false), *all = diff_words(true);

	assert_null(strstr(usual, "cheap"));
	assert_non_null(strstr(all, "cheap"));
	drop_costs(&later);
	gate_run(&gate, &later);
	assert_int_equal(gate_status(&gate), STATUS_FOUND);
}

static void test_negligible_lines_of_one_cause_add_up(void **state)
{
	struct gate gate = { .options = &(struct options){ .fail_on = 1 << VERDICT_FALSE } };

	build_false_sharing(&after, 0x1000, "(struct session)", 500);
	build_false_sharing(&after, 0x2000, "(struct session)", 500);
	table_for_each(id, &after.lines)
		after.lines.rows[id].id = profile_string(&after, "demo:(struct session).first");
	compare();
	vec_for_each(finding, &later.all)
		finding->cost = (struct cost){ 0.4, 0.1, 0.9, NULL };
	gate_run(&gate, &later);
	assert_int_equal(gate.offences, 1);
}

static void test_a_limit_is_held_against_the_low_end(void **state)
{
	build_false_sharing(&after, 0x1000, "known", 1000);
	build_false_sharing(&after, 0x2000, "other", 250);
	compare();
	assert_int_equal(limit_status(19.9, NULL, false), STATUS_FOUND);
	assert_message("about 25% (20 to 30%) of the CPU time, is above 19.9%");
	assert_int_equal(limit_status(20.1, NULL, false), STATUS_OK);
	assert_string_equal(captured_messages(), "");
	assert_int_equal(limit_status(3.9, "known", false), STATUS_FOUND);
	assert_int_equal(limit_status(4.1, "known", false), STATUS_OK);
	later.missed = 6;
	assert_int_equal(limit_status(4.1, "known", false), STATUS_OK);
	assert_message("could have missed a cost of up to 6%");
	drop_costs(&later);
	assert_int_equal(limit_status(100, NULL, false), STATUS_FAILED);
	assert_message("--fail-above: could not tell. It is old.");
}

static void test_a_blind_run_can_exceed_a_limit_but_not_keep_it(void **state)
{
	build_false_sharing(&after, 0x1000, "seen", 500);
	profile_add_caveat(&after, "unsampled-cpus", true, "CPU 3 had no event.");
	compare();
	assert_int_equal(limit_status(5, NULL, false), STATUS_FOUND);
	assert_int_equal(limit_status(50, NULL, false), STATUS_FAILED);
	assert_int_equal(limit_status(50, NULL, true), STATUS_FAILED);
	assert_message("CPU 3 had no event.");
}

static void test_a_limit_on_a_diff_counts_only_what_is_worse(void **state)
{
	build_false_sharing(&before, 0x1000, "old", 500);
	build_false_sharing(&after, 0x1000, "old", 500);
	build_false_sharing(&after, 0x2000, "new", 500);
	compare();
	assert_int_equal(limit_status(5, NULL, true), STATUS_FOUND);
	assert_int_equal(limit_status(17, NULL, true), STATUS_OK);
	assert_int_equal(limit_status(5, "new", true), STATUS_OK);
	assert_message("no worse than before");
	assert_int_equal(limit_status(5, "old", true), STATUS_FOUND);
	drop_costs(&earlier);
	assert_int_equal(limit_status(5, NULL, true), STATUS_FAILED);
}

static void test_a_group_is_paired_with_single_lines_of_its_cause(void **state)
{
	uint32_t line = build_line(&before, 0x9000, NULL);

	for (uint32_t i = 0; i < 2; i++)
		build_access(&before, .line = line,
			     .code = build_code(&before, 16, "scatter /src/a.c:7"), .tid = 101 + i,
			     .cpu = i, .offset = 8 * i, .samples = 500, .handoffs = 500);
	build_spread_site(&after);
	compare();
	assert_int_equal(diff.causes.list.count, 1);

	const struct diff_change *change = diff.causes.list.items;

	assert_int_equal(change->sides[BEFORE]->members.items[0]->kind, FINDING_LINE);
	assert_true(is_group(change->sides[AFTER]->members.items[0]));
	assert_diff_says("data used by scatter");
}

static void test_old_findings_pass_the_gate(void **state)
{
	build_false_sharing(&before, 0x1000, "old", 500);
	build_false_sharing(&before, 0x2000, "fixed", 500);
	build_false_sharing(&after, 0x3000, "old", 600);
	compare();
	assert_int_equal(diff_status(1 << VERDICT_FALSE), STATUS_OK);
}

static void test_elements_of_an_array_are_one_finding(void **state)
{
	build_pair(&before, 0x1000, "slots", "slots[0].n", "slots[1].n", 1000);
	build_pair(&after, 0x1040, "slots", "slots[8].n", "slots[9].n", 500);
	build_pair(&after, 0x1080, "slots", "slots[16].n", "slots[17].n", 500);
	compare();
	assert_int_equal(diff.causes.list.count, 1);
	assert_change(0, CHANGE_UNCHANGED, "slots[].n", false);
	assert_int_equal(diff.causes.list.items[0].sides[AFTER]->members.count, 2);
}

static void test_unnamed_data_matches_by_its_code(void **state)
{
	build_pair(&before, 0x1000, NULL, NULL, NULL, 1000);
	build_pair(&after, 0x9040, NULL, NULL, NULL, 1000);
	compare();
	assert_int_equal(diff.causes.list.count, 1);
	assert_change(0, CHANGE_UNCHANGED, "data used by work", false);
	assert_diff_says("false sharing data used by work");
}

static void test_a_new_verdict_is_worse(void **state)
{
	build_pair(&before, 0x1000, "s", "s.a", "s.a", 1000);
	build_pair(&after, 0x1000, "s", "s.a", "s.b", 1000);
	compare();
	assert_int_equal(diff.causes.list.count, 1);
	assert_change(0, CHANGE_CHANGED, "s.a", true);
}

static void test_too_few_samples_prove_nothing(void **state)
{
	build_false_sharing(&before, 0x1000, "gone", 500);
	after.info.fates[FATE_NO_ACCESS] = 3;
	find(&earlier, &before);
	find(&later, &after);
	diff_init(&diff, &earlier, &later);
	assert_int_equal(diff.trend, TREND_UNKNOWN);
	assert_int_equal(diff.causes.list.items[0].trend, TREND_UNKNOWN);
	assert_int_equal(diff_status(1 << VERDICT_FALSE), STATUS_FAILED);
	assert_int_equal(profile_status(VERDICT_FALSE, NULL), STATUS_FAILED);
}

static void test_names_that_are_ignored(void **state)
{
	static const char *const matching[] = { "session",	    "struct session",
						"(struct session)", "(struct session).hits",
						"*.hits",	    "work" };
	static const char *const others[] = { "sess", "hits2", "wor", "struct" };

	build_pair(&after, 0x1000, "(struct session)", "(struct session).hits",
		   "(struct session).misses", 1000);
	fill_up(&after);
	assert_int_equal(profile_status(VERDICT_TRUE, NULL), STATUS_OK);
	for (size_t i = 0; i < ARRAY_SIZE(matching); i++)
		assert_int_equal(profile_status(VERDICT_FALSE, matching[i]), STATUS_OK);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_int_equal(profile_status(VERDICT_FALSE, others[i]), STATUS_FOUND);
}

static void test_a_name_may_leave_out_what_qualifies_it(void **state)
{
	static const char *const matching[] = { "sent",	       "se*",
						"stats",       "stats.sent",
						"slots.stats", "slots[].stats.sent",
						"slots[3]",    "net::slots",
						"run",	       "pool<int>::run" };
	static const char *const others[] = { "ent", "sen", "slots[4]", "slots.sent",
					      "net", "job", "int" };
	uint32_t line = build_line(&after, 0x1000, "net::slots");

	for (uint32_t i = 0; i < 2; i++)
		build_access(&after, .line = line, .offset = 8 * i, .tid = 101 + i, .cpu = i,
			     .code = build_code(&after, 16, "pool<int>::run(net::job) /src/a.cc:7"),
			     .field = i ? "net::slots[3].stats.sent" : "net::slots[3].stats.lost",
			     .samples = 500, .handoffs = 500);
	fill_up(&after);
	for (size_t i = 0; i < ARRAY_SIZE(matching); i++) {
		capture_messages();
		assert_int_equal(profile_status(VERDICT_FALSE, matching[i]), STATUS_OK);
		assert_string_equal(captured_messages(), "");
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_int_equal(profile_status(VERDICT_FALSE, others[i]), STATUS_FOUND);
		assert_message("matches no variable");
	}
}

static void test_an_ignored_neighbour_hides_no_other_pair(void **state)
{
	build_pair(&after, 0x1000, "s", "s.a", "s.b", 1000);
	build_access(&after, .line = 1, .code = 1, .offset = 16, .tid = 103, .cpu = 2,
		     .field = "s.c", .samples = 500, .handoffs = 500);
	fill_up(&after);
	assert_int_equal(profile_status(VERDICT_FALSE, "s.c"), STATUS_FOUND);
	assert_int_equal(profile_status(VERDICT_FALSE, "s"), STATUS_OK);
}

#define with_profiles(test) cmocka_unit_test_setup_teardown(test, start, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_profiles(test_every_kind_of_change),
		with_profiles(test_a_total_moves_only_beyond_its_range),
		with_profiles(test_a_negligible_finding_fails_nothing_and_is_folded),
		with_profiles(test_negligible_lines_of_one_cause_add_up),
		with_profiles(test_a_limit_is_held_against_the_low_end),
		with_profiles(test_a_blind_run_can_exceed_a_limit_but_not_keep_it),
		with_profiles(test_a_limit_on_a_diff_counts_only_what_is_worse),
		with_profiles(test_a_group_is_paired_with_single_lines_of_its_cause),
		with_profiles(test_old_findings_pass_the_gate),
		with_profiles(test_elements_of_an_array_are_one_finding),
		with_profiles(test_unnamed_data_matches_by_its_code),
		with_profiles(test_a_new_verdict_is_worse),
		with_profiles(test_too_few_samples_prove_nothing),
		with_profiles(test_names_that_are_ignored),
		with_profiles(test_a_name_may_leave_out_what_qualifies_it),
		with_profiles(test_an_ignored_neighbour_hides_no_other_pair),
	};

	capture_messages();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
