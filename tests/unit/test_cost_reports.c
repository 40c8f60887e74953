/* How the cacheline report shows costs. They are set here, so no estimator can change them. */
#include <string.h>

#include "analyze/findings/identity.h"
#include "base/capture.h"
#include "report/cost_format.h"
#include "report/text_format.h"
#include "unit/builder.h"
#include "unit/messages.h"
#include "unit/unit.h"

#define scoped_profile cleanup(profile_deinit) struct profile
#define scoped_json cleanup(json_decrefp) json_t
#define text_of(profile, prices, ...) \
	render(cachelines_text, profile, prices, &(struct report_options){ __VA_ARGS__ })
#define json_of(profile, prices, ...) \
	parse(render(cachelines_json, profile, prices, &(struct report_options){ __VA_ARGS__ }))

#define NO_BASIS "Nothing was timed."
#define COST(middle, least, most)                                    \
	{                                                            \
		.estimate = (middle), .low = (least), .high = (most) \
	}

struct prices {
	struct cost total;
	double missed;
	struct {
		const char *name; /* of a line's data, or of a group */
		struct cost cost;
	} each[4];
};

static struct cost price_of(const struct profile *profile, const struct finding *finding,
			    const struct prices *prices)
{
	autofree char *name =
		finding->kind == FINDING_SITE
			? group_name(profile, finding)
			: xstrdup(profile_text(profile, profile->lines.rows[finding->line].data));

	for (size_t i = 0; i < ARRAY_SIZE(prices->each) && prices->each[i].name; i++)
		if (!finding->redundant && !strcmp(prices->each[i].name, name))
			return prices->each[i].cost;
	return (struct cost){ .reason = NO_BASIS };
}

static char *render(render_function *function, const struct profile *profile,
		    const struct prices *prices, const struct report_options *options)
{
	cleanup(report_destroy) struct report report = report_create(profile, options, NULL);
	struct findings *findings = (struct findings *)report.findings;
	struct capture capture;

	findings->cost = prices->total;
	findings->missed = prices->missed;
	findings->cores = 16;
	vec_for_each(finding, &findings->all) {
		finding->cost = price_of(profile, finding, prices);
		finding->basis = (struct cost_basis){ .stalled = 19,
						      .transfers = 2.37e6,
						      .transfer_ns = 81.6 };
	}
	assert_int_equal(function(capture_start(&capture), &report), 0);

	char *text = capture_finish(&capture), *to = text;

	/* Where the lines break does not matter here. */
	for (const char *from = text; *from; from++)
		if (!strchr(" \n", *from) || !strchr(" \n", from[1]))
			*to++ = *from == '\n' ? ' ' : *from;
	*to = '\0';
	return text;
}

static json_t *parse(char *text)
{
	autofree char *owned = text;

	return json_loads(owned, JSON_REJECT_DUPLICATES, NULL);
}

/* Compares one member of each object in a list, or of the root if `list` is NULL. */
static void assert_members(json_t *root, const char *list, const char *member, const char *expected)
{
	scoped_json *values = json_array();
	json_t *each;
	size_t i;

	if (!list)
		json_array_append(values, json_object_get(root, member));
	json_array_foreach(json_object_get(root, list ?: ""), i, each)
		json_array_append(values, json_object_get(each, member));

	autofree char *got = json_dumps(values, JSON_COMPACT | JSON_REAL_PRECISION(10));

	assert_string_equal(got, expected);
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

/* By share: busy, faint, dear, and then the group. */
static void build_four(struct profile *profile)
{
	build_profile(profile, "timer");
	build_spread_site(profile);
	build_false_sharing(profile, 0x7000, "busy", 1500);
	build_false_sharing(profile, 0x6000, "faint", 1000);
	build_false_sharing(profile, 0x5000, "dear", 500);
}

static const struct prices four = {
	.total = COST(20.4, 14.2, 27.5),
	.each = { { "busy", COST(3.04, 1.57, 4.41) },
		  { "faint", COST(0.2, 0.1, 0.9) },
		  { "dear", COST(12, 8, 17) },
		  { "data used by scatter", COST(5, 2, 9) } },
};

static void a_cost_is_rounded_and_its_range_never_narrowed(void **state)
{
	static const struct {
		struct cost cost;
		double cores;
		const char *text;
	} cases[] = {
		{ COST(12, 8, 17), 16, "about 12% (8 to 17%), 1.9 cores" },
		{ COST(9.64, 8.9, 12.1), 2, "about 9.6% (8 to 13%), 0.19 cores" },
		{ COST(0.3, 0.29, 0.61), 0, "about 0.3% (0.2 to 0.7%)" },
		{ COST(99.7, 90, 100), 64, "about 100% (90 to 100%), 64 cores" },
		{ COST(0, 0, 0), 1, "under 0.1% (0 to 0%), under 0.01 cores" },
		{ { .reason = NO_BASIS }, 2, "unknown" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *text = describe_cost(&cases[i].cost, cases[i].cores);

		assert_string_equal(text, cases[i].text);
	}
}

static void text_opens_with_the_total_and_ranks_lines_and_groups_by_cost(void **state)
{
	scoped_profile profile;

	build_four(&profile);
	autofree char *text = text_of(&profile, &four);

	assert_has(text, "none dropped Sharing is estimated to cost about 20% (14 to 28%) of the "
			 "CPU time, or 3.3 cores; first fix the false sharing on dear (#0). "
			 "# Estimated cost Samples Verdict");
	assert_has(text, " 0 12% (8 to 17%) ");
	assert_has(text, "#1 data used by scatter");
	assert_has(text, "#2 busy: ");
	assert_has(text, "Estimated cost: about 12% (8 to 17%), 1.9 cores. These accesses take "
			 "19.0% of the CPU time. The data moves between CPUs at least 2.3 million "
			 "times a second. One move takes about 82 ns.");
}

static void negligible_findings_are_folded_until_show_all(void **state)
{
	scoped_profile profile;

	build_four(&profile);
	autofree char *text = text_of(&profile, &four, .top = 9);
	autofree char *all = text_of(&profile, &four, .findings.show_all = true);

	assert_has(text, "(1 negligible finding, estimated at under 1%; --show-all lists it)");
	assert_null(strstr(text, "faint"));
	assert_null(strstr(text, "more finding"));
	assert_has(all, "#3 faint: ");
	assert_has(all, "0.03 cores, which is negligible.");
	assert_null(strstr(all, "negligible finding"));
}

static void json_is_sorted_by_cost_and_marks_the_negligible(void **state)
{
	scoped_profile profile;

	build_four(&profile);
	scoped_json *root = json_of(&profile, &four);
	json_t *first = json_array_get(json_object_get(root, "cachelines"), 0);
	json_t *group = json_array_get(json_object_get(root, "sites"), 0);

	assert_members(root, NULL, "cost", "[{\"estimate\":20.4,\"low\":14.2,\"high\":27.5}]");
	assert_members(root, NULL, "cost_reason", "[null]");
	assert_members(root, "cachelines", "data", "[\"dear\",\"busy\",\"faint\"]");
	assert_members(root, "cachelines", "rank", "[0,2,3]");
	assert_members(root, "cachelines", "negligible", "[false,false,true]");
	assert_members(first, NULL, "cost", "[{\"estimate\":12.0,\"low\":8.0,\"high\":17.0}]");
	assert_members(json_object_get(first, "cost_basis"), NULL, "transfer_ns", "[81.6]");
	assert_members(group, NULL, "rank", "[1]");
	assert_members(group, NULL, "cost", "[{\"estimate\":5.0,\"low\":2.0,\"high\":9.0}]");
}

static void sorting_by_percent_gives_the_order_by_samples(void **state)
{
	scoped_profile profile;

	build_four(&profile);
	scoped_json *root = json_of(&profile, &four, .sort = "percent");
	autofree char *text = text_of(&profile, &four, .sort = "percent");

	assert_members(root, "cachelines", "data", "[\"busy\",\"faint\",\"dear\"]");
	assert_has(text, "#0 busy: ");
	assert_has(text, "first fix the false sharing on dear (#1).");
}

static void a_chosen_counter_ranks_in_place_of_the_cost(void **state)
{
	scoped_profile profile;

	build_profile(&profile, "pebs");
	for (uint32_t i = 0; i < 2; i++)
		build_access(
			&profile, .line = build_line(&profile, 0x5000 << i, i ? "busy" : "dear"),
			.code = build_code(&profile, 0x10, NULL), .tid = 101, .samples = 100 << i,
			.mem_class = MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_HITM_REMOTE));
	scoped_json *usual = json_of(&profile, &four);
	scoped_json *remote = json_of(&profile, &four, .findings.display = DISPLAY_REMOTE);

	assert_members(usual, "cachelines", "data", "[\"dear\",\"busy\"]");
	assert_members(remote, "cachelines", "data", "[\"busy\",\"dear\"]");
}

static void like_lines_are_not_negligible_if_their_sum_is_not(void **state)
{
	const struct prices prices = { COST(2, 1, 3),
				       .each = { { "(struct s)", COST(.5, .25, .75) } } };
	scoped_profile profile;

	build_profile(&profile, "timer");
	for (uint32_t i = 0; i < 3; i++)
		build_false_sharing(&profile, 0x5000 + 0x1000 * i, "(struct s)", 400 + i);
	autofree char *text = text_of(&profile, &prices);
	scoped_json *root = json_of(&profile, &prices);

	assert_has(text, "about 1.5% (0.7 to 2.3%), 0.24 cores, for all 3 lines.");
	assert_members(root, "cachelines", "rank", "[0,null,null]");
}

static void without_a_basis_there_is_a_reason_and_no_figure(void **state)
{
	const struct prices none = { .total.reason = NO_BASIS };
	const struct prices some = { COST(12, 8, 17), .each = { { "dear", COST(12, 8, 17) } } };
	scoped_profile profile;

	build_four(&profile);
	scoped_json *root = json_of(&profile, &none);
	autofree char *text = text_of(&profile, &none), *partly = text_of(&profile, &some);

	assert_members(root, NULL, "cost", "[null]");
	assert_members(root, NULL, "cost_reason", "[\"" NO_BASIS "\"]");
	assert_members(root, "cachelines", "cost", "[null,null,null]");
	assert_members(root, "cachelines", "negligible", "[false,false,false]");
	assert_has(text, "Sharing has an unknown cost; look first at the false sharing on busy "
			 "(#0). " NO_BASIS);
	assert_null(strcasestr(text, "estimate"));
	assert_has(partly, " 1 unknown ");
	assert_has(partly, "Estimated cost: unknown. " NO_BASIS);
}

static void a_report_with_nothing_to_fix_says_what_it_could_have_missed(void **state)
{
	const char *missed = "In the 2.0 s that it sampled, bpfc2c could have missed sharing that "
			     "costs up to an estimated 2.5% of the CPU time.";
	struct prices prices = { COST(0, 0, 2.5), 2.5, { { "faint", COST(0.2, 0.1, 0.9) } } };
	scoped_profile profile;

	build_profile(&profile, "timer");
	profile.info.fates[FATE_PRIVATE] = 4000;
	autofree char *empty = text_of(&profile, &prices);
	scoped_json *root = json_of(&profile, &prices);

	assert_has(empty, missed);
	assert_has(empty, "sample it for longer under its real load");
	assert_members(root, NULL, "cost", "[{\"estimate\":0.0,\"low\":0.0,\"high\":2.5}]");
	assert_members(root, NULL, "missed_cost", "[2.5]");

	prices.total = (struct cost)COST(4, 2, 6);
	autofree char *thin = text_of(&profile, &prices);

	assert_has(thin, "too thinly to list is estimated to cost about 4% (2 to 6%)");

	build_false_sharing(&profile, 0x6000, "faint", 1000);
	autofree char *folded = text_of(&profile, &prices);

	assert_has(folded, "no single finding is worth fixing");
	assert_has(folded, missed);

	profile_add_caveat(&profile, "unsampled-cpus", true, "Some CPUs had no event.");
	autofree char *blind = text_of(&profile, &prices);

	assert_has(blind, "The sharing that was seen is estimated");
	assert_null(strstr(blind, "could have missed"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cost_is_rounded_and_its_range_never_narrowed),
		cmocka_unit_test(text_opens_with_the_total_and_ranks_lines_and_groups_by_cost),
		cmocka_unit_test(negligible_findings_are_folded_until_show_all),
		cmocka_unit_test(json_is_sorted_by_cost_and_marks_the_negligible),
		cmocka_unit_test(sorting_by_percent_gives_the_order_by_samples),
		cmocka_unit_test(a_chosen_counter_ranks_in_place_of_the_cost),
		cmocka_unit_test(like_lines_are_not_negligible_if_their_sum_is_not),
		cmocka_unit_test(without_a_basis_there_is_a_reason_and_no_figure),
		cmocka_unit_test(a_report_with_nothing_to_fix_says_what_it_could_have_missed),
	};

	capture_messages();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
