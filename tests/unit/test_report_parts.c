/* The pieces that every view shares: keys, names, places, paragraphs and tables. */
#include <string.h>

#include "base/text.h"
#include "report/formats/formats.h"
#include "report/grid.h"
#include "report/keys.h"
#include "report/location.h"
#include "report/shorten.h"
#include "unit/builder.h"
#include "unit/messages.h"
#include "unit/unit.h"

#define assert_text(expression, expected)            \
	do {                                         \
		autofree char *got_ = (expression);  \
		assert_string_equal(got_, expected); \
	} while (0)

static const char *const valid[] = { "offset", "symbol", "dso", "cl_srcline", NULL, "pid" };

static void nearest_word_forgives_slips_but_not_strangers(void **state)
{
	assert_string_equal(words_nearest(WORDS(valid), "ofset"), "offset");
	assert_string_equal(words_nearest(WORDS(valid), "smybol"), "symbol");
	assert_string_equal(words_nearest(WORDS(valid), "srcl"), "cl_srcline");
	assert_string_equal(words_nearest(WORDS(valid), "PIDS"), "pid");
	assert_null(words_nearest(WORDS(valid), "banana"));
	assert_null(words_nearest(WORDS(valid), ""));
}

static void keys_are_read_as_people_type_them(void **state)
{
	struct keys keys;

	assert_int_equal(keys_parse(&keys, " PID, dso,,pid ", "offset", WORDS(valid), "-s"), 0);
	assert_int_equal(keys.count, 2);
	assert_memory_equal(keys.index, "\5\2", 2);
	assert_int_equal(keys_parse(&keys, "+pid", "symbol", WORDS(valid), "-s"), 0);
	assert_memory_equal(keys.index, "\1\5", 2);
	assert_int_equal(keys_parse(&keys, NULL, "dso", WORDS(valid), "-s"), 0);
	assert_int_equal(keys.count, 1);
}

static void a_wrong_key_is_named_with_the_right_ones(void **state)
{
	struct keys keys;

	capture_messages();
	assert_int_equal(keys_parse(&keys, "pid,ofset", "", WORDS(valid), "-s"), -1);
	assert_string_equal(captured_messages(),
			    "-s: unknown key 'ofset'; did you mean 'offset'? "
			    "Valid keys are: offset, symbol, dso, cl_srcline, pid\n");
	capture_messages();
	assert_int_equal(keys_parse(&keys, ",", "pid", WORDS(valid), "-s"), -1);
	assert_message("empty");
	assert_null(format_find("jsn"));
	assert_message("did you mean 'json'?");
}

static void names_lose_what_says_least(void **state)
{
	const char *method = "std::vector<std::pair<int, long>, std::allocator<int>>::push_back";

	assert_text(shorten_name(method, 100), method);
	assert_text(shorten_name(method, 60),
		    "std::vector<std::pair<..>, std::allocator<..>>::push_back");
	assert_text(shorten_name(method, 30), "std::vector<..>::push_back");
	assert_text(shorten_name(method, 23), "..vector<..>::push_back");
	assert_text(shorten_name("ns::operator<<(std::ostream&, int)", 20), "ns::operator<<(..)");
	assert_text(shorten_name("<app::Queue<app::Job> as core::ops::Drop>::drop", 42),
		    "<app::Queue<..> as core::ops::Drop>::drop");
	assert_text(shorten_name("(struct session).number_of_hits", 20), "(struct s..r_of_hits");
}

static void any_name_shortens_to_valid_text_that_fits(void **state)
{
	static const char *const pieces[] = { "<",	   ">",	  "(",	")", "::",
					      "operator",  "a",	  "->", " ", "\xe6\x97\xa5",
					      "e\xcc\x81", "name" };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		size_t columns = random_below(&seed, 40);
		struct sentence text = {};

		for (size_t count = random_below(&seed, 30); count; count--)
			sentence_add(&text, "%s", pieces[random_below(&seed, ARRAY_SIZE(pieces))]);

		autofree char *name = sentence_finish(&text);
		autofree char *shortened = shorten_name(name, columns);

		assert_in_range(text_width(shortened), 0, columns);
		assert_text(text_printable(shortened), shortened);
	}
}

static void code_is_named_by_the_best_that_is_known(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct report_options options = {};
	struct report report = { .profile = &profile, .options = &options };

	build_profile(&profile, "timer");
	uint32_t nowhere = table_id(&profile.codes, .offset = 0x7f00, .ip = 0x7f00);

	assert_text(code_label(&report, build_code(&profile, 0x1112, "step")), "step+0x12");
	assert_text(code_label(&report, build_code(&profile, 0x1234, NULL)), "demo+0x1234");
	assert_text(code_label(&report, nowhere), "0x7f00");
	assert_text(mark_privilege("[kernel] 0xffffffff81000000", true), "[k] 0xffffffff81000000");
	options.hide_addresses = true;
	assert_text(code_label(&report, nowhere), "[unknown]");
}

static void library_frames_give_way_to_the_users_own(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct report_options options = {};
	struct report report = { .profile = &profile, .options = &options };

	build_profile(&profile, "timer");
	uint32_t code = build_code(&profile, 0x10,
				   "run /src/a.cc:9|count /src/a.cc:4"
				   "|operator++ /usr/include/c++/12/atomic:385"
				   "|fetch_add /usr/include/c++/12/bits/atomic_base.h:618");
	cleanup(places_free) place_list places = code_places(&report, code);

	assert_text(frame_source(&report, code_own_frame(&report, code)), "a.cc:4");
	assert_int_equal(places.count, 3);
	assert_text(place_text(&places.items[0], 80), "run  a.cc:9");
	assert_text(place_text(&places.items[2], 80), "operator++  atomic:385 (inlined)");

	options.no_inline = options.no_source = true;
	places_free(&places);
	places = code_places(&report, code);
	assert_int_equal(places.count, 1);
	assert_text(place_text(&places.items[0], 80), "run+0x10");
}

static void numbers_read_easily(void **state)
{
	assert_string_equal(commas(999), "999");
	assert_string_equal(commas(1000), "1,000");
	assert_string_equal(commas(UINT64_MAX), "18,446,744,073,709,551,615");
	assert_string_equal(percentage(0), "0.0%");
	assert_string_equal(percentage(0.01), "<0.1%");
	assert_string_equal(percentage(95.24), "95.2%");
}

static int render_grid(FILE *out, const struct report *report)
{
	cleanup(grid_deinit) struct grid grid = { .options = report->options, .width = 30 };

	grid_column(&grid, "N", GRID_RIGHT);
	grid_column(&grid, "Empty", GRID_OPTIONAL);
	grid_column(&grid, "Name", GRID_SHRINK);
	grid_column(&grid, "End", 0);
	grid_cell(&grid, STYLE_RED, "100");
	grid_cell(&grid, STYLE_PLAIN, "%s", "");
	grid_cell(&grid, STYLE_PLAIN, "\xe6\x97\xa5\xe6\x9c\xac");
	grid_cell(&grid, STYLE_PLAIN, "x");
	grid_note(&grid, 2, STYLE_PLAIN, "a note");
	grid_cell(&grid, STYLE_PLAIN, "7");
	grid_cell(&grid, STYLE_PLAIN, "%s", "");
	grid_cell(&grid, STYLE_PLAIN, "[k] pool<job, allocator>::take");
	grid_cell(&grid, STYLE_PLAIN, "%s", "");
	grid_print(out, &grid);
	return 0;
}

static void tables_align_by_terminal_columns(void **state)
{
	assert_text(render_to_string(render_grid, NULL, &(struct report_options){}),
		    "  N  Name                  End\n"
		    "100  \xe6\x97\xa5\xe6\x9c\xac                  x\n"
		    "     a note\n"
		    "  7  [k] pool<..>::take\n");

	struct report_options options = { .full_symbols = true, .color = true };
	autofree char *text = render_to_string(render_grid, NULL, &options);

	assert_non_null(strstr(text, "pool<job, allocator>::take"));
	assert_non_null(strstr(text, "\n\033[31m100\033[0m  \xe6"));
}

static int render_crowded_grid(FILE *out, const struct report *report)
{
	cleanup(grid_deinit) struct grid grid = { .options = report->options, .width = 10 };

	grid_column(&grid, "A", GRID_SHRINK);
	grid_column(&grid, "B", GRID_SHRINK);
	grid_cell(&grid, STYLE_PLAIN, "[.] a_very_long_name");
	grid_cell(&grid, STYLE_PLAIN, "next");
	grid_print(out, &grid);
	return 0;
}

static void crowded_columns_stay_apart(void **state)
{
	assert_text(render_to_string(render_crowded_grid, NULL, &(struct report_options){}),
		    "A                 B\n"
		    "[.] a_ver.._name  next\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nearest_word_forgives_slips_but_not_strangers),
		cmocka_unit_test(keys_are_read_as_people_type_them),
		cmocka_unit_test(a_wrong_key_is_named_with_the_right_ones),
		cmocka_unit_test(names_lose_what_says_least),
		cmocka_unit_test(any_name_shortens_to_valid_text_that_fits),
		cmocka_unit_test(code_is_named_by_the_best_that_is_known),
		cmocka_unit_test(library_frames_give_way_to_the_users_own),
		cmocka_unit_test(numbers_read_easily),
		cmocka_unit_test(tables_align_by_terminal_columns),
		cmocka_unit_test(crowded_columns_stay_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
