/* The parts of an annotation that need no binary: columns, names, source text and disassembly. */
#include "unit/unit.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "analyze/annotate/annotation_lookup.h"
#include "analyze/annotate/annotation_private.h"
#include "analyze/annotate/source_text.h"
#include "arch/instruction.h"
#include "base/diag.h"
#include "cli/window.h"
#include "unit/builder.h"

#define MESSAGE_SIZE 512

static void keep_message(enum diag_level level, const char *message, void *kept)
{
	snprintf(kept, MESSAGE_SIZE, "%s", message);
}

static void add_hit(struct profile *profile, uint64_t offset, const char *chain, uint64_t samples)
{
	table_id(&profile->hits, .code = build_code(profile, offset, chain), .event = 1,
		 .samples = samples);
}

static uint64_t start_of(const struct annotation_index *index, const char *typed)
{
	return index->functions.rows[annotation_lookup(index, typed)].start;
}

static void test_names_as_people_type_them(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(annotation_index_deinit) struct annotation_index index;
	char message[MESSAGE_SIZE] = "";

	build_profile(&profile, "timer");
	add_hit(&profile, 0x1100, "ns::queue::push(int) /a.cc:1", 9);
	add_hit(&profile, 0x1200, "helper /a.c:1", 8);
	add_hit(&profile, 0x1300, "helper /b.c:1|tiny /b.h:2", 7);
	add_hit(&profile, 0x1400, "scan.part.0 /a.c:1", 6);
	add_hit(&profile, 0x1500, "wrap<scan>(scan) /a.c:1", 5);
	assert_int_equal(
		annotation_index_init(&index, &profile, NULL, &(struct annotation_choice){}), 0);
	diag_redirect(keep_message, message);
	assert_int_equal(start_of(&index, "push"), 0x1100);
	assert_int_equal(start_of(&index, "queue::push"), 0x1100);
	assert_int_equal(start_of(&index, "_ZN2ns5queue4pushEi"), 0x1100);
	assert_int_equal(start_of(&index, "scan"), 0x1400);
	assert_int_equal(start_of(&index, "tiny"), 0x1300);
	assert_int_equal(start_of(&index, ""), 0);
	assert_int_equal(start_of(&index, "helpre"), 0);
	assert_non_null(strstr(message, "did you mean 'helper'"));

	assert_int_equal(start_of(&index, "helper"), 0);
	assert_non_null(strstr(message, "names 2 functions"));
	*strrchr(message, '\'') = '\0';

	autofree char *offered = xstrdup(strrchr(message, '\'') + 1);

	assert_int_equal(start_of(&index, offered), 0x1300);
	diag_redirect(NULL, NULL);
}

static void test_a_hardware_profile_ranks_by_hitms(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(annotation_index_deinit) struct annotation_index index;

	build_profile(&profile, "pebs");

	uint32_t line = build_line(&profile, 0x5000, "counters");
	uint32_t busy = build_code(&profile, 0x1100, "busy /a.c:1");
	uint32_t fights = build_code(&profile, 0x1200, "fights /a.c:2");

	build_access(&profile, .line = line, .code = busy, .kind = ACCESS_STORE, .samples = 900,
		     .mem_class = MEM_BIT(MEM_STORES));
	build_access(&profile, .line = line, .code = fights, .kind = ACCESS_LOAD, .samples = 7,
		     .mem_class = MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_HITM_REMOTE));
	assert_int_equal(
		annotation_index_init(&index, &profile, NULL, &(struct annotation_choice){}), 0);
	assert_int_equal(index.columns.count, 3);
	assert_string_equal(index.columns.items[0].name, "HITM");
	assert_int_equal(index.ranking[0], index.function_of[fights]);
	assert_int_equal(column_count(&index.by_code, fights, 0).samples, 7);
	assert_int_equal(column_count(&index.by_code, fights, 1).samples, 7);
	assert_int_equal(column_count(&index.by_code, busy, 0).samples, 0);
	assert_int_equal(column_count(&index.by_code, busy, 2).samples, 900);
}

static void test_an_arrow_is_whole_or_absent(void **state)
{
	struct annotated_instruction all[400] = {};
	struct annotation annotation = { .instructions = { all, .count = ARRAY_SIZE(all) } };
	uint64_t seed = 7;
	size_t drawn = 0;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i].target = i % 3 ? NO_INSTRUCTION : random_below(&seed, ARRAY_SIZE(all));
	annotation_draw_jumps(&annotation);
	for (uint32_t jump = 0; jump < ARRAY_SIZE(all); jump += 3) {
		uint32_t first = MIN(jump, all[jump].target), last = MAX(jump, all[jump].target);

		for (size_t lane = 0; lane < JUMP_LANES; lane++) {
			bool here = all[jump].lanes[lane] == jump;

			drawn += here;
			for (uint32_t i = 0; i < ARRAY_SIZE(all); i++)
				assert_int_equal(all[i].lanes[lane] == jump,
						 here && i >= first && i <= last);
		}
	}
	assert_true(drawn >= JUMP_LANES);
}

static void test_source_lines_of_any_bytes(void **state)
{
	static const char bytes[] = "\xef\xbb\xbf\tone\t1 \r\ntwo\rth\0ree\033\n\nlast";
	static const char *const lines[] = { "one 1", "two", "th\\x00ree\\x1b", "", "last" };
	cleanup(source_text_deinit) struct source_text text = {};
	autoclose int fd = memfd_create("source", 0);

	assert_int_equal(write(fd, bytes, sizeof(bytes) - 1), sizeof(bytes) - 1);
	assert_int_equal(source_text_read(&text, fd, 8), -EFBIG);
	assert_int_equal(source_text_read(&text, fd, SIZE_MAX), 0);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		autofree char *line = source_text_line(&text, i + 1);

		assert_string_equal(line, lines[i]);
	}
	assert_null(source_text_line(&text, 0));
	assert_null(source_text_line(&text, ARRAY_SIZE(lines) + 1));
}

static void test_disassembly(void **state)
{
	static const struct {
		const char *bytes, *text;
		uint64_t referent;
		bool jumps;
	} cases[] = {
		{ "\xf0\x48\x83\x07\x01", "lock addq $0x1, (%rdi)", 0, false },
		{ "\x75\x10", "jnz    0x1012", 0x1012, true },
		{ "\xe8\x01\x01\x01\x01", "call   0x1011106", 0x1011106, false },
		{ "\xff\xe0", "jmp    *%rax", 0, false },
		{ "\x48\x8d\x05\x01\x01\x01\x01", "lea    0x1010101(%rip), %rax", 0x1011108,
		  false },
		{ "\x06", ".byte  0x06", 0, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct code_bytes code = { 0x1000, strlen(cases[i].bytes),
					   (const uint8_t *)cases[i].bytes,
					   arch_from_name("x86_64") };
		struct disassembly result;

		disassemble(&result, &code, code.start);
		assert_string_equal(result.text, cases[i].text);
		assert_int_equal(result.length, strlen(cases[i].bytes));
		assert_int_equal(result.referent, cases[i].referent);
		assert_int_equal(result.jumps, cases[i].jumps);
	}
}

static void test_the_window_of_top_forgets_and_can_be_frozen(void **state)
{
	cleanup(profile_deinit) struct profile contended, quiet;
	cleanup(window_deinit) struct window window;

	build_profile(&contended, "timer");
	build_profile(&quiet, "timer");
	build_false_sharing(&contended, 0x5000, "counters", 100);
	window_init(&window);
	assert_int_equal(window_add(&window, &contended, false), 0);
	for (int i = 0; i < 40; i++)
		assert_int_equal(window_add(&window, &quiet, true), 0);
	assert_int_equal(window.shown.info.duration_ns, contended.info.duration_ns);

	window_add(&window, &contended, false);
	assert_int_equal(window.shown.lines.count, 1);
	for (int i = 0; i < 40; i++)
		window_add(&window, &quiet, false);
	assert_int_equal(window.shown.lines.count, 0);
	assert_in_range(window.shown.info.duration_ns, WINDOW_NS,
			2 * (WINDOW_NS + quiet.info.duration_ns));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_as_people_type_them),
		cmocka_unit_test(test_a_hardware_profile_ranks_by_hitms),
		cmocka_unit_test(test_an_arrow_is_whole_or_absent),
		cmocka_unit_test(test_source_lines_of_any_bytes),
		cmocka_unit_test(test_disassembly),
		cmocka_unit_test(test_the_window_of_top_forgets_and_can_be_frozen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
