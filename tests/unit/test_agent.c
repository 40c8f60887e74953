/* The agent's labels and series, its address, and its budget. */
#include <string.h>

#include "agent/labels.h"
#include "agent/listener.h"
#include "agent/metrics.h"
#include "agent/redact.h"
#include "agent/series.h"
#include "base/capture.h"
#include "base/clock.h"
#include "collect/budget.h"
#include "report/shorten.h"
#include "unit/builder.h"
#include "unit/messages.h"
#include "unit/unit.h"

static void expect_label(const char *field, const char *cgroup, const char *expected)
{
	struct profile profile cleanup(profile_deinit);

	build_profile(&profile, "timer");

	uint32_t id = build_access(&profile, .line = build_line(&profile, 0x1000, NULL),
				   .code = build_code(&profile, 16, "serve /a.c:7|bump /a.h:3"),
				   .field = field, .cgroup = cgroup, .samples = 1);
	autofree char *labels = labels_of(&profile, &profile.accesses.rows[id], VERDICT_FALSE);

	if (!strstr(labels, expected))
		fail_msg("%s lacks %s", labels, expected);
}

static void labels_leave_out_what_a_restart_changes(void **state)
{
	expect_label("stats.hits", "/web",
		     "verdict=\"false-sharing\",data=\"stats.hits\",function=\"serve\","
		     "program=\"demo\",cgroup=\"/web\"");
	expect_label("shards[31].slot2[4]", "/", "data=\"shards[].slot2[]\"");
	expect_label("table+0x4f8", "/", "data=\"table\"");
	expect_label(NULL, "/", "data=\"[private]\"");
	expect_label("(Pool<std::__cxx11::basic_string<char, std::char_traits<char>, "
		     "std::allocator<char> > >).hits",
		     "/", "data=\"(Pool<std::__cxx11::basic_string<..> >).hits\"");
	expect_label(NULL, "/system.slice/docker-4f1c09aa7be2d3c5.scope",
		     "\"/system.slice/docker-*.scope\"");
	expect_label(NULL, "/kubepods/pod0b5d7e1c-3f4a-4c1e-9a77-5d2f6c8e9b10/ab34cd56ef78",
		     "\"/kubepods/pod*/*\"");
	expect_label(NULL, "/user-1000.slice/session-52.scope",
		     "\"/user-1000.slice/session-*.scope\"");
	expect_label(NULL, "/postgresql@15-main.service", "\"/postgresql@15-main.service\"");
}

static void label_values_are_escaped_and_cut_between_characters(void **state)
{
	char text[3 * MAX_LABEL_BYTES + 1] = {};
	autofree char *quoted = label_escape("a\"b\\");

	assert_string_equal(quoted, "a\\\"b\\\\");
	for (char *end = text; end < text + sizeof(text) - 1;)
		end = stpcpy(end, "€");

	autofree char *cut = label_escape(text);

	assert_in_range(strlen(cut), MAX_LABEL_BYTES - 2, MAX_LABEL_BYTES);
	assert_string_equal(cut + strlen(cut) - strlen("€..."), "€...");
}

static void addresses_are_taken_out_of_names(void **state)
{
	autofree char *text = text_without_addresses("stub 0x7f3a11c0 table+0x48");

	assert_string_equal(text, "stub 0x* table+0x48");
}

static uint64_t printed_total(const struct series_set *set, unsigned int *count)
{
	autofree char *text = NULL;
	uint64_t total = 0;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	series_print(out, "metric", set, 0);
	fclose(out);
	*count = 0;
	for (const char *at = text; (at = strstr(at, "} ")); at++, ++*count)
		total += strtoull(at + 1, NULL, 10);
	return total;
}

static void series_keep_their_bound_and_every_sample(void **state)
{
	for (uint64_t seed = 0, round = 0; round < 20; round++) {
		cleanup(series_deinit) struct series_set set = { .limit = 1 + round,
								 .idle_ns = 10,
								 .overflow_labels = "" };
		uint64_t added = 0;
		unsigned int count;

		for (int i = 0; i < 200; i++) {
			autofree char *labels = xasprintf("a=\"%d\"", (int)random_below(&seed, 30));
			uint64_t samples = random_below(&seed, 1000);

			series_add(&set, labels, (struct series_counts){ { samples } }, 100);
			added += samples;
		}
		series_expire(&set, 110);
		assert_int_equal(printed_total(&set, &count), added);
		assert_int_equal(count, set.limit);
		series_expire(&set, 111);
		assert_int_equal(printed_total(&set, &count), set.overflow.of[0]);
		assert_int_equal(count, 1);
	}
}

static struct profile profile;
static struct findings findings;
static struct metrics metrics;

static void assert_metric(const char *line)
{
	struct capture capture;

	metrics_print(capture_start(&capture), &metrics);

	autofree char *text = capture_finish(&capture);

	if (!strstr(text, line))
		fail_msg("no %s in %s", line, text);
}

static int start_counting(void **state)
{
	build_profile(&profile, "timer");
	metrics_init(&metrics, 10, NS_PER_S);
	return 0;
}

static int end_counting(void **state)
{
	metrics_deinit(&metrics);
	findings_deinit(&findings);
	profile_deinit(&profile);
	return 0;
}

#define counting_test(test) cmocka_unit_test_setup_teardown(test, start_counting, end_counting)

/* Whatever the real estimate would be, and with four busy cores. */
static void find_at_cost(struct cost cost)
{
	findings_init(&findings, &profile, &(struct findings_options){});
	findings.cores = 4;
	findings.cost = cost;
	vec_for_each(finding, &findings.all)
		finding->cost = cost;
}

static void a_finding_without_samples_has_a_series(void **state)
{
	build_unsampled_stores(&profile);
	findings_init(&findings, &profile, &(struct findings_options){});
	metrics_add(&metrics, &findings, NS_PER_S);
	assert_metric("{verdict=\"false-sharing\",data=\"meter.out\","
		      "function=\"stamp\",program=\"demo\",cgroup=\"\"} 0\n");
	assert_metric("bpfc2c_findings{verdict=\"false-sharing\"} 1\n");
}

#define METER "{verdict=\"false-sharing\",data=\"meter\",program=\"demo\",cgroup=\"\"} "

/* Four cores were busy for the 2 s of an interval, of which a tenth was sampled. */
static void lost_seconds_cover_the_time_between_bursts(void **state)
{
	build_unsampled_stores(&profile);
	profile.info.sampled_ns = profile.info.duration_ns / 10;
	find_at_cost((struct cost){ 25, 12.5, 50, NULL });
	metrics_add(&metrics, &findings, NS_PER_S);
	assert_metric("bpfc2c_target_cpu_seconds_total 8\n");
	assert_metric("bpfc2c_lost_cpu_seconds_total" METER "2\n");
	assert_metric("bpfc2c_lost_cpu_low_seconds_total" METER "1\n");
	assert_metric("bpfc2c_lost_cpu_high_seconds_total" METER "4\n");

	uint64_t burst = take_or(profile.info.sampled_ns, 0);

	metrics_add(&metrics, &findings, NS_PER_S);
	assert_metric("bpfc2c_target_cpu_seconds_total 8\n");
	profile.info.sampled_ns = burst;
	metrics_add(&metrics, &findings, NS_PER_S);
	assert_metric("bpfc2c_lost_cpu_seconds_total" METER "6\n");
	findings.cost.reason = "No basis.";
	metrics_add(&metrics, &findings, NS_PER_S);
	assert_metric("bpfc2c_target_cpu_seconds_total 24\n");
	assert_metric("bpfc2c_lost_cpu_seconds_total" METER "6\n");
}

static void programs_share_the_cost_of_a_line_that_they_share(void **state)
{
	uint32_t line = build_line(&profile, 0x1000, NULL);
	uint32_t code = build_code(&profile, 16, "ring<int>::push(int) /a.cc:7");

	for (uint32_t i = 0; i < 2; i++)
		build_access(&profile, .line = line, .code = code, .offset = 8 * i, .tid = 101 + i,
			     .cpu = i, .cgroup = i ? "/b" : "/a", .samples = i ? 300 : 100,
			     .handoffs = 100);
	find_at_cost((struct cost){ 50, 50, 50, NULL });
	metrics_add(&metrics, &findings, NS_PER_S);
	assert_metric("data=\"data used by ring::push\",program=\"demo\",cgroup=\"/a\"} 1\n");
	assert_metric("data=\"data used by ring::push\",program=\"demo\",cgroup=\"/b\"} 3\n");
	assert_metric("function=\"ring::push\"");
}

static void a_function_label_has_no_arguments(void **state)
{
	static const char *const cases[][2] = {
		{ "std::vector<std::pair<int, long>, std::allocator<int> >::push_back(int const&)",
		  "std::vector::push_back" },
		{ "std::pair<int, long> const& ns::pick<std::function<void (int)> >(int) const &",
		  "ns::pick" },
		{ "void (anonymous namespace)::run<3>(int) [clone .isra.0]",
		  "(anonymous namespace)::run" },
		{ "pool::start(int) const::{lambda(job<int>&)#1}::operator()(job<int>&) const",
		  "pool::start::{lambda#1}::operator()" },
		{ "auto main::{lambda(auto:1)#2}::operator()<int>(int) const",
		  "main::{lambda#2}::operator()" },
		{ "std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<" },
		{ "bool ns::operator< <int>(int, int)", "ns::operator<" },
		{ "ptr<int>::operator->() const", "ptr::operator->" },
		{ "operator new(unsigned long)", "operator new" },
		{ "flag<int>::operator bool() const", "flag::operator bool" },
		{ "<app::Queue<app::Job> as core::ops::Drop>::drop",
		  "<app::Queue as core::ops::Drop>::drop" },
		{ "main.(*Pool).Run.func1", "main.(*Pool).Run.func1" },
		{ "JS:*tick (file.js:3)", "JS:*tick (file.js:3)" },
		{ "send_packets", "send_packets" },
		{ "cut<short(", "cut" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *bare = bare_function_name(cases[i][0]);

		assert_string_equal(bare, cases[i][1]);
	}
}

static void an_address_is_loopback_unless_it_says_otherwise(void **state)
{
	static const struct {
		const char *given, *meant;
		bool loopback;
	} cases[] = {
		{ "80", "127.0.0.1:80", true },
		{ ":80", "127.0.0.1:80", true },
		{ "localhost:80", "127.0.0.1:80", true },
		{ "[::1]:80", "[::1]:80", true },
		{ "0.0.0.0:80", "0.0.0.0:80", false },
		{ "[::]:80", "[::]:80", false },
		{ "[::ffff:127.0.0.1]:80", "[::ffff:127.0.0.1]:80", true },
		{ "[::ffff:192.0.2.1]:80", "[::ffff:192.0.2.1]:80", false },
	};
	static const char *const wrong[] = { "", "127.0.0.1", ":65536", "::1:80", "db7:80", ":-1" };
	union endpoint endpoint;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(endpoint_parse(&endpoint, cases[i].given), 0);

		autofree char *text = endpoint_text(&endpoint);

		assert_string_equal(text, cases[i].meant);
		assert_int_equal(endpoint_is_loopback(&endpoint), cases[i].loopback);
	}
	capture_messages();
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		assert_int_equal(endpoint_parse(&endpoint, wrong[i]), -1);
		assert_message("not a numeric address and a port");
	}
}

/* An hour on a busy CPU, with a report each minute that takes up to 60 ms. */
static void the_budget_is_used_but_kept_and_comes_in_bursts(void **state)
{
	const uint64_t tick = 50 * NS_PER_MS, ticks = 3600 * NS_PER_S / tick;

	for (uint64_t seed = 0, round = 0; round < 10; round++) {
		double busy_share = 0.006 + 0.002 * round, spent = 0;
		uint64_t ticks_on = 0, bursts = 0;
		struct budget budget;

		budget_init(&budget, 0.25, busy_share);
		for (uint64_t i = 0; i < ticks; i++) {
			bool was_on = budget.on;
			double sampling = was_on * busy_share * tick, cost = 0;

			if (i % (ticks / 60) == 0)
				cost = random_below(&seed, 60 * NS_PER_MS);
			spent += sampling + cost;
			budget_charge(&budget, sampling);
			ticks_on += was_on;
			bursts += !budget_spend(&budget, tick, cost) && was_on;
		}
		assert_in_range(1e6 * spent / (ticks * tick), 2300, 2510);
		assert_true(ticks_on * tick / bursts >= 250 * NS_PER_MS);
	}
}

static void what_sampling_took_is_paid_off_in_full(void **state)
{
	struct budget budget;
	int seconds = 0;

	budget_init(&budget, 0.01, 0.01);
	budget_charge(&budget, 50 * NS_PER_MS);
	while (!budget_spend(&budget, NS_PER_S, 0))
		seconds++;
	assert_in_range(seconds, 499, 501);
}

static void our_own_work_does_not_cut_a_burst_short(void **state)
{
	struct budget budget;

	budget_init(&budget, 0.25, 0.02);
	assert_true(budget_spend(&budget, 50 * NS_PER_MS, 50 * NS_PER_MS));
	assert_false(budget_spend(&budget, 250 * NS_PER_MS, 0));
	assert_false(budget_spend(&budget, 15 * NS_PER_S, 0));
	assert_true(budget_spend(&budget, 5 * NS_PER_S, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_leave_out_what_a_restart_changes),
		cmocka_unit_test(label_values_are_escaped_and_cut_between_characters),
		cmocka_unit_test(addresses_are_taken_out_of_names),
		cmocka_unit_test(series_keep_their_bound_and_every_sample),
		counting_test(a_finding_without_samples_has_a_series),
		counting_test(lost_seconds_cover_the_time_between_bursts),
		counting_test(programs_share_the_cost_of_a_line_that_they_share),
		cmocka_unit_test(a_function_label_has_no_arguments),
		cmocka_unit_test(an_address_is_loopback_unless_it_says_otherwise),
		cmocka_unit_test(what_sampling_took_is_paid_off_in_full),
		cmocka_unit_test(our_own_work_does_not_cut_a_burst_short),
		cmocka_unit_test(the_budget_is_used_but_kept_and_comes_in_bursts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
