/* Layouts and advice, for lines that are described by hand. */
#include <string.h>

#include "analyze/advice/advice.h"
#include "analyze/advice/layout.h"
#include "unit/builder.h"
#include "unit/unit.h"

struct scene {
	struct profile profile;
	struct finding finding;
	enum language language;
};

static int begin(void **state)
{
	struct scene *scene = *state = xcalloc(1, sizeof(*scene));

	build_profile(&scene->profile, "timer");
	scene->language = LANGUAGE_C;
	scene->finding = (struct finding){
		.line = build_line(&scene->profile, 0x1000, NULL),
		.size = LINE_SIZE,
		.verdict = VERDICT_FALSE,
	};
	return 0;
}

static int end(void **state)
{
	autofree struct scene *scene = *state;

	vec_free(&scene->finding.accesses);
	profile_deinit(&scene->profile);
	return 0;
}

static uint32_t add_part(struct scene *scene, struct part part, const char *name, const char *type)
{
	part.name = profile_string(&scene->profile, name);
	part.type = profile_string(&scene->profile, type);
	part.file = profile_string(&scene->profile, "/src/a.c");
	part.file_line = 7;
	return table_intern(&scene->profile.parts.table, &part);
}

static uint32_t add_record(struct scene *scene, enum part_kind kind, int64_t start, uint64_t size)
{
	return add_part(scene, (struct part){ start, size, .kind = kind, .flags = PART_RECORD },
			"s", "struct s");
}

static uint32_t add_member(struct scene *scene, uint32_t outer, int64_t start, const char *name,
			   const char *next)
{
	struct part part = { start, 8, outer, PART_MEMBER,
			     .next = profile_string(&scene->profile, next) };

	return add_part(scene, part, name, "long");
}

/* `thread` uses 8 bytes at `offset`, which are the field of `part`, if that is not 0. */
static void use(struct scene *scene, uint32_t part, uint32_t offset, enum access_kind kind,
		uint32_t thread)
{
	struct profile *profile = &scene->profile;
	uint32_t id = build_access(profile, .line = scene->finding.line, .offset = offset,
				   .kind = kind, .tid = thread, .samples = 10);

	if (part)
		profile->accesses.rows[id].field = table_id(
			&profile->fields, scene->finding.line, offset, 8,
			profile->parts.rows[part].name, .language = scene->language, .part = part);
	vec_push(&scene->finding.accesses, (struct placed_access){ .offset = offset, .size = 8 });
	/* The rows may have moved. */
	table_for_each(row, &profile->accesses)
		scene->finding.accesses.items[row - 1].row = &profile->accesses.rows[row];
}

static void write_two_members(struct scene *scene, uint32_t record)
{
	use(scene, add_member(scene, record, 0, "a", "b"), 0, ACCESS_STORE, 1);
	use(scene, add_member(scene, record, 8, "b", "c"), 8, ACCESS_STORE, 2);
}

static void assert_advice(struct scene *scene, const char *expected)
{
	autofree char *advice = advise_finding(&scene->profile, &scene->finding);

	assert_string_equal(advice, expected);
}

static void the_layout_covers_every_byte_once(void **state)
{
	static const struct span expected[] = {
		{ SPAN_FIELD, 0, 8, .object = 1 },    { SPAN_HOLE, 8, 8, .object = 1 },
		{ SPAN_FIELD, 16, 8, .object = 1 },   { SPAN_UNKNOWN, 24, 16, .object = 0 },
		{ SPAN_UNNAMED, 40, 8, .object = 0 }, { SPAN_FIELD, 48, 8, .object = 2 },
		{ SPAN_UNKNOWN, 56, 8, .object = 0 },
	};
	struct scene *scene = *state;
	uint32_t first = add_record(scene, PART_OBJECT, -8, 32);
	uint32_t a = add_member(scene, first, 0, "a", NULL);
	cleanup(layout_deinit) struct layout layout;

	use(scene, a, 0, ACCESS_RMW, 2);
	use(scene, a, 0, ACCESS_LOAD, 1);
	use(scene, add_member(scene, first, 16, "b", NULL), 16, ACCESS_LOAD, 1);
	use(scene, 0, 40, ACCESS_STORE, 3);
	use(scene, add_record(scene, PART_OBJECT, 48, 8), 48, ACCESS_LOAD, 1);
	layout_init(&layout, &scene->profile, &scene->finding);

	assert_int_equal(layout.spans.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_int_equal(layout.spans.items[i].kind, expected[i].kind);
		assert_int_equal(layout.spans.items[i].offset, expected[i].offset);
		assert_int_equal(layout.spans.items[i].size, expected[i].size);
		assert_int_equal(layout.spans.items[i].object, expected[i].object);
	}
	assert_int_equal(layout.spans.items->reads, 20);
	assert_int_equal(layout.spans.items->readers.count, 2);
	assert_int_equal(layout.spans.items->writers.count, 1);
	assert_int_equal(layout.spans.items->writers.items[0], 2);
}

static void one_thread_keeps_its_members_together(void **state)
{
	struct scene *scene = *state;
	uint32_t record = add_record(scene, PART_VARIABLE, 0, 24);

	write_two_members(scene, record);
	use(scene, add_member(scene, record, 16, "c", NULL), 16, ACCESS_STORE, 2);
	assert_advice(scene, "give `b` its own line, with alignas(64) in struct s (a.c:7).");
}

static void members_from_other_lines_are_kept_off(void **state)
{
	write_two_members(*state, add_record(*state, PART_VARIABLE, -16, 200));
	assert_advice(*state,
		      "give `a` and `b` a line each, with alignas(64) in struct s (a.c:7). "
		      "Put alignas(64) on `c` too, or it and the fields after it will join `b`.");
}

static void rust_wraps_each_written_member(void **state)
{
	struct scene *scene = *state;

	scene->language = LANGUAGE_RUST;
	write_two_members(scene, add_record(scene, PART_OBJECT, 0, 200));
	assert_advice(scene,
		      "give `a` and `b` a line each, by wrapping each in a #[repr(align(64))] "
		      "struct such as crossbeam's CachePadded, in struct s (a.c:7).");
}

static void go_pads(void **state)
{
	struct scene *scene = *state;

	scene->language = LANGUAGE_GO;
	write_two_members(scene, add_record(scene, PART_OBJECT, 0, 200));
	assert_advice(
		scene,
		"give `b` its own line, with a field _ [64]byte before it in struct s (a.c:7).");
}

static void an_ignored_alignment_is_the_allocators_fault(void **state)
{
	struct part part = { -16, 128, 0, PART_OBJECT, .flags = PART_RECORD | PART_MISALIGNED };

	write_two_members(*state, add_part(*state, part, "(struct s)", "struct s"));
	assert_advice(
		*state,
		"the declaration of struct s (a.c:7) asks for a line's alignment, but this one "
		"does not have it. On the heap, allocate it with aligned_alloc(64, size): "
		"malloc aligns to only 16 bytes.");
}

static void nameless_data_gets_a_distance(void **state)
{
	use(*state, 0, 0, ACCESS_STORE, 1);
	use(*state, 0, 8, ACCESS_LOAD, 2);
	assert_advice(*state,
		      "put what each thread uses at least 64 bytes from what another writes.");
}

static void only_bystanders_are_moved(void **state)
{
	struct scene *scene = *state;
	uint32_t record = add_record(scene, PART_VARIABLE, 0, 24);

	write_two_members(scene, record);
	scene->finding.contested = 0xffff;
	scene->finding.verdict = VERDICT_TRUE;
	assert_advice(scene, "padding will not help, since the threads share `a` and `b`. Keep a "
			     "copy for each thread and combine them when read, batch the updates, "
			     "or write less often.");

	use(scene, add_member(scene, record, 16, "c", NULL), 16, ACCESS_LOAD, 3);
	scene->finding.verdict = VERDICT_MIXED;
	assert_advice(scene,
		      "give `c` its own line, with alignas(64) in struct s (a.c:7). The "
		      "threads will still share `a` and `b`. Keep a copy for each thread and "
		      "combine them when read, batch the updates, or write less often.");
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(the_layout_covers_every_byte_once),
		SCENE(one_thread_keeps_its_members_together),
		SCENE(members_from_other_lines_are_kept_off),
		SCENE(rust_wraps_each_written_member),
		SCENE(go_pads),
		SCENE(an_ignored_alignment_is_the_allocators_fault),
		SCENE(nameless_data_gets_a_distance),
		SCENE(only_bystanders_are_moved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
