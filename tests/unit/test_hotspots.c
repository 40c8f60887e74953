/* The profile view, call trees and folded stacks. */
#include <string.h>

#include "report/callers.h"
#include "unit/builder.h"
#include "unit/unit.h"

static void add_hit(struct profile *profile, uint32_t code, uint32_t stack, const char *event,
		    uint64_t samples, uint64_t period)
{
	uint32_t id = table_id(&profile->events, .name = profile_string(profile, event));

	table_id(&profile->hits, .code = code, .stack = stack, .event = id,
		 .task = table_id(&profile->tasks, .pid = 7,
				  .comm = profile_string(profile, "demo")),
		 .samples = samples, .period = period);
	profile->events.rows[id].samples += samples;
	profile->info.fates[FATE_CODE] += samples;
}

static uint32_t call(struct profile *profile, uint32_t caller, uint64_t offset, const char *chain)
{
	return table_id(&profile->stacks, .code = build_code(profile, offset, chain),
			.caller = caller);
}

/* main calls walk, which calls itself and has norm inlined. The rarer samples weigh more. */
static int build(void **state)
{
	struct profile *profile = *state = xcalloc(1, sizeof(*profile));

	build_profile(profile, "timer");
	profile->info.contents = CONTENT_HITS | CONTENT_CALLERS;

	uint32_t from_main = call(profile, 0, 0x110, "main /src/a.c:30");
	uint32_t from_walk = call(profile, from_main, 0x210, "walk /src/a.c:12");
	uint32_t inlined = build_code(profile, 0x220, "walk /src/a.c:10|norm /src/n.h:3");

	add_hit(profile, inlined, from_main, "cpu-clock", 6, 100);
	add_hit(profile, inlined, call(profile, from_walk, 0x210, "walk /src/a.c:12"), "cpu-clock",
		2, 300);
	add_hit(profile, build_code(profile, 0x31c, "copy<[u8;4]>"), from_main, "cpu-clock", 1,
		400);
	add_hit(profile, build_code(profile, 0x480, NULL), 0, "cpu-clock", 1, 200);
	add_hit(profile, inlined, 0, "faults:u", 5, 5);
	return 0;
}

static int release(void **state)
{
	profile_deinit(*state);
	free(*state);
	return 0;
}

#define OPTIONS(...) (&(struct report_options){ .view = VIEW_PROFILE, __VA_ARGS__ })

static void check_text(render_function *render, const struct profile *profile,
		       const struct report_options *options, const char *expected)
{
	autofree char *text = render_to_string(render, profile, options);

	if (!strstr(text, expected))
		fail_msg("expected:\n%s\nin:\n%s", expected, text);
}

static void inline_frames_are_rows_weighted_by_period(void **state)
{
	check_text(hotspots_text, *state, OPTIONS(.sort = "sym,srcline", .no_callers = true),
		   " Children    Self  Symbol              Source:Line\n"
		   "   80.00%   0.00%  [.] main            a.c:30\n"
		   "   40.00%  40.00%  [.] norm (inlined)  n.h:3\n"
		   "   40.00%  40.00%  [.] copy<[u8;4]>    copy<[u8;4]>+0x1c\n"
		   "   40.00%   0.00%  [.] walk            a.c:10\n"
		   "   30.00%   0.00%  [.] walk            a.c:12\n"
		   "   20.00%  20.00%  [.] demo+0x480      demo+0x480\n");
}

static void recursion_counts_once(void **state)
{
	check_text(hotspots_text, *state, OPTIONS(.sort = "symbol", .no_callers = true),
		   "40.00%   0.00%  [.] walk\n");
	check_text(hotspots_text, *state, OPTIONS(.sort = "dso"), "100.00%  100.00%  demo\n");
}

static void line_and_file_describe_one_frame(void **state)
{
	check_text(hotspots_text, *state, OPTIONS(.fields = "samples,srcline,srcfile"),
		   "8  n.h:3 (inlined)    n.h\n");
	check_text(hotspots_text, *state,
		   OPTIONS(.fields = "samples,srcline,srcfile", .no_inline = true),
		   "8  a.c:10             a.c\n");
}

static void max_stack_limits_children(void **state)
{
	check_text(hotspots_text, *state, OPTIONS(.sort = "sym", .max_stack = 2),
		   "50.00%   0.00%  [.] main\n");
}

static void callers_come_in_either_order(void **state)
{
	check_text(hotspots_text, *state, OPTIONS(.sort = "sym"),
		   "[.] norm (inlined)\n"
		   "            40.0%  walk  a.c:10\n"
		   "              30.0%  walk  a.c:12\n"
		   "                     walk  a.c:12\n"
		   "                     main  a.c:30\n"
		   "              10.0%  main  a.c:30\n");
	check_text(hotspots_text, *state, OPTIONS(.sort = "sym", .order = ORDER_CALLER),
		   "[.] norm (inlined)\n"
		   "            40.0%  main  a.c:30\n"
		   "              30.0%  walk  a.c:12\n");
}

static void other_events_are_named_and_can_be_chosen(void **state)
{
	struct report report = { .profile = *state, .options = OPTIONS(.event = "fault") };

	check_text(hotspots_text, *state, OPTIONS(), "Not shown: 5 samples of faults:u");
	check_text(hotspots_text, *state, OPTIONS(.event = "faults"), "Event faults:u: 5 samples");
	assert_int_equal(hotspots_json(stdout, &report), -1);
	assert_int_equal(hotspots_check(OPTIONS(.sort = "sym,line")), -1);
}

static void folded_stacks_start_from_the_root(void **state)
{
	autofree char *text = render_to_string(render_folded, *state, OPTIONS());

	assert_string_equal(text, "demo;demo+0x480 1\n"
				  "demo;main;copy<[u8:4]> 1\n"
				  "demo;main;walk;norm 6\n"
				  "demo;main;walk;walk;walk;norm 2\n");
}

static void an_access_shows_its_callers_or_its_paths(void **state)
{
	struct profile *profile = *state;
	uint32_t line = build_line(profile, 0x1000, "lock");
	uint32_t code = build_code(profile, 0x510, "lock");
	const uint32_t accesses[] = {
		build_access(profile, .line = line, .code = code, .cpu = 0, .samples = 1,
			     .stack = call(profile, 0, 0x610, "left /src/a.c:1")),
		build_access(profile, .line = line, .code = code, .cpu = 1, .samples = 3,
			     .stack = call(profile, 0, 0x710, "right /src/a.c:2")),
	};
	const char *const expected[] = {
		"Called from:\n 75.0%  right  a.c:2\n 25.0%  left  a.c:1\n",
		"Reached through:\n100.0%  right  a.c:2 -> lock\n",
	};

	profile->info.contents |= CONTENT_PATHS;
	table_id(&profile->paths, .code = code, .line = line, .samples = 4,
		 .task = profile->accesses.rows[accesses[0]].task,
		 .step = table_id(&profile->steps,
				  .from = build_code(profile, 0x70c, "right /src/a.c:2"),
				  .to = build_code(profile, 0x500, "lock")));
	for (int history = 0; history < 2; history++) {
		struct report report = { .profile = profile,
					 .options = OPTIONS(.branch_history = history) };
		struct access_callers *callers = access_callers_create(&report);
		autofree char *text = NULL;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		access_callers_text(out, callers, accesses, ARRAY_SIZE(accesses), 0);
		access_callers_destroy(callers);
		fclose(out);
		assert_string_equal(text, expected[history]);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, build, release)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(inline_frames_are_rows_weighted_by_period),
		TEST(recursion_counts_once),
		TEST(line_and_file_describe_one_frame),
		TEST(max_stack_limits_children),
		TEST(callers_come_in_either_order),
		TEST(other_events_are_named_and_can_be_chosen),
		TEST(folded_stacks_start_from_the_root),
		TEST(an_access_shows_its_callers_or_its_paths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
