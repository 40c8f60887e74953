/* The branches view: its keys, its nesting, and -j on saved branches. */
#include <jansson.h>
#include <linux/perf_event.h>
#include <string.h>

#include "unit/builder.h"
#include "unit/unit.h"

static void add_branch(struct profile *profile, struct branch branch)
{
	table_intern(&profile->branches.table, &branch);
	profile->info.branches += branch.count;
	profile->info.mispredicted += branch.mispredicted;
}

/* An indirect call with two targets, from inlined code, and a loop in one of them. */
static int build(void **state)
{
	struct profile *profile = *state = xcalloc(1, sizeof(*profile));

	build_profile(profile, "lbr");

	uint32_t site = build_code(profile, 0x110, "main /src/a.c:30|dispatch /src/d.h:4");
	uint32_t add = build_code(profile, 0x200, "add /src/a.c:5");
	uint32_t mul = build_code(profile, 0x300, "mul /src/a.c:9");

	add_branch(profile, (struct branch){ .from = site,
					     .to = add,
					     .type = PERF_BR_IND_CALL,
					     .count = 35,
					     .mispredicted = 5,
					     .cycles = 70 });
	add_branch(profile, (struct branch){ .from = site,
					     .to = mul,
					     .type = PERF_BR_IND_CALL,
					     .count = 25,
					     .cycles = 250 });
	add_branch(profile, (struct branch){ .from = build_code(profile, 0x330, "mul /src/a.c:11"),
					     .to = build_code(profile, 0x310, "mul /src/a.c:10"),
					     .type = PERF_BR_COND,
					     .in_tx = 1,
					     .count = 40,
					     .cycles = 40 });
	return 0;
}

static int release(void **state)
{
	profile_deinit(*state);
	free(*state);
	return 0;
}

#define OPTIONS(...) (&(struct report_options){ .view = VIEW_BRANCHES, __VA_ARGS__ })

/* The total, and then the count of each row: "100: 40 35 25". */
static void check_counts(const struct profile *profile, const struct report_options *options,
			 const char *expected)
{
	autofree char *text = render_to_string(branches_json, profile, options);
	cleanup(json_decrefp) json_t *root = json_loads(text, 0, NULL);
	json_t *total = json_object_get(json_object_get(root, "totals"), "branches"), *row;
	char found[64];
	size_t index, length = sprintf(found, "%lld:", json_integer_value(total));

	json_array_foreach(json_object_get(root, "branches"), index, row) length +=
		sprintf(found + length, " %lld", json_integer_value(json_object_get(row, "count")));
	assert_string_equal(found, expected);
}

static void targets_nest_under_their_source(void **state)
{
	autofree char *text = render_to_string(branches_text, *state, OPTIONS());

	assert_string_equal(
		strchr(text, '\n') + 1,
		"100 branches, 5 mispredicted (5.00%)\n\n"
		"  Share  Count  Mispredicted  Cycles  Type       Address        Code\n"
		" 60.00%     60             5     5.3            0x400110  from  main  a.c:30\n"
		"                                                                  dispatch  d.h:4 (inlined)\n"
		" 35.00%     35             5     2.0  ind_call  0x400200    to  add  a.c:5\n"
		" 25.00%     25             0    10.0  ind_call  0x400300    to  mul  a.c:9\n"
		" 40.00%     40             0     1.0            0x400330  from  mul  a.c:11\n"
		" 40.00%     40             0     1.0  cond      0x400310    to  mul  a.c:10\n");
}

static void keys_group_and_rank(void **state)
{
	check_counts(*state, OPTIONS(), "100: 40 35 25");
	check_counts(*state, OPTIONS(.top = 1), "100: 40");
	check_counts(*state, OPTIONS(.sort = "symbol_from"), "100: 60 40");
	check_counts(*state, OPTIONS(.sort = "symbol_to"), "100: 65 35");
	check_counts(*state, OPTIONS(.sort = "srcline_to"), "100: 40 35 25");
	check_counts(*state, OPTIONS(.sort = "dso_from,dso_to"), "100: 100");
	check_counts(*state, OPTIONS(.sort = "mispredict"), "100: 95 5");
	check_counts(*state, OPTIONS(.sort = "in_tx"), "100: 60 40");
	check_counts(*state, OPTIONS(.sort = "cycles"), "100: 25 35 40");
	assert_int_equal(branches_check(OPTIONS(.sort = "symbol_form")), -1);
}

#define FILTER(name) OPTIONS(.branch_filter = PERF_SAMPLE_BRANCH_##name)

static void filters_apply_to_saved_types(void **state)
{
	check_counts(*state, FILTER(ANY), "100: 40 35 25");
	check_counts(*state, FILTER(ANY_CALL), "60: 35 25");
	check_counts(*state, FILTER(COND), "40: 40");
	check_counts(*state, FILTER(NO_TX), "60: 35 25");
	check_counts(*state, FILTER(CALL), "0:");
	check_counts(*state, FILTER(USER), "100: 40 35 25");
	check_counts(*state, FILTER(KERNEL), "0:");
}

static void without_types_a_filter_must_have_been_recorded(void **state)
{
	struct profile *profile = *state;
	struct report report = { .profile = profile, .options = FILTER(ANY_CALL) };

	table_for_each(id, &profile->branches)
		profile->branches.rows[id].type = 0;
	assert_int_equal(branches_text(stdout, &report), -1);
	assert_int_equal(render_folded(stdout, &report), -1);
	profile->info.branch_filter = PERF_SAMPLE_BRANCH_IND_CALL;
	check_counts(profile, FILTER(ANY_CALL), "100: 40 35 25");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, build, release)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(targets_nest_under_their_source),
		TEST(keys_group_and_rank),
		TEST(filters_apply_to_saved_types),
		TEST(without_types_a_filter_must_have_been_recorded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
