/* Matching findings between profiles, and the exit status that --fail-on makes of them. */
#include <string.h>

#include "builder.h"
#include "cli/gate.h"
#include "report/diff/diff.h"
#include "unit.h"
#include "unit/messages.h"

#define ALL_SAMPLES 10000

static struct profile before, after;
static struct diff diff;

static int start(void **state)
{
	build_profile(&before, "timer");
	build_profile(&after, "timer");
	diff = (struct diff){};
	return 0;
}

static int end(void **state)
{
	diff_deinit(&diff);
	profile_deinit(&before);
	profile_deinit(&after);
	return 0;
}

static void fill_up(struct profile *profile)
{
	profile->info.fates[FATE_NO_ACCESS] += ALL_SAMPLES - profile_samples(profile);
}

static void compare(void)
{
	fill_up(&before);
	fill_up(&after);
	diff_init(&diff, &before, &after, &(struct findings_options){});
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
	const struct diff_change *change = &diff.changes[FINDING_LINE].list.items[index];

	assert_in_range(index, 0, diff.changes[FINDING_LINE].list.count - 1);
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

	gate_profile(&gate, &after);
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
	assert_int_equal(diff.changes[FINDING_LINE].list.count, 5);
	assert_change(0, CHANGE_APPEARED, "new.first", true);
	assert_change(1, CHANGE_CHANGED, "growing.first", true);
	assert_change(2, CHANGE_CHANGED, "shrinking.first", false);
	assert_change(3, CHANGE_VANISHED, "fixed.first", false);
	assert_change(4, CHANGE_UNCHANGED, "steady.first", false);
	assert_int_equal(diff_status(1 << VERDICT_FALSE), STATUS_FOUND);
	assert_int_equal(diff_status(1 << VERDICT_TRUE), STATUS_OK);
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
	assert_int_equal(diff.changes[FINDING_LINE].list.count, 1);
	assert_change(0, CHANGE_UNCHANGED, "slots[].n", false);
	assert_int_equal(diff.changes[FINDING_LINE].list.items[0].sides[AFTER]->members.count, 2);
}

static void test_unnamed_data_matches_by_its_code(void **state)
{
	build_pair(&before, 0x1000, NULL, NULL, NULL, 1000);
	build_pair(&after, 0x9040, NULL, NULL, NULL, 1000);
	compare();
	assert_int_equal(diff.changes[FINDING_LINE].list.count, 1);
	assert_int_equal(diff.changes[FINDING_LINE].list.items[0].kind, CHANGE_UNCHANGED);
}

static void test_a_new_verdict_is_worse(void **state)
{
	build_pair(&before, 0x1000, "s", "s.a", "s.a", 1000);
	build_pair(&after, 0x1000, "s", "s.a", "s.b", 1000);
	compare();
	assert_int_equal(diff.changes[FINDING_LINE].list.count, 1);
	assert_change(0, CHANGE_CHANGED, "s.a", true);
}

static void test_too_few_samples_prove_nothing(void **state)
{
	build_false_sharing(&before, 0x1000, "gone", 500);
	after.info.fates[FATE_NO_ACCESS] = 3;
	diff_init(&diff, &before, &after, &(struct findings_options){});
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
