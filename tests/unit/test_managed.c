/* Layouts, findings and advice for a runtime's objects, on lines that are described by hand. */
#include <string.h>

#include "analyze/advice/advice.h"
#include "analyze/advice/layout.h"
#include "runtime/objects.h"
#include "unit/builder.h"
#include "unit/unit.h"

#define SAMPLES 300

struct scene {
	struct profile profile;
	struct objects objects;
	struct findings findings;
	struct tenancy *tenancy;
	uint32_t line, code;
};

static int begin(void **state)
{
	struct scene *scene = *state = xcalloc(1, sizeof(*scene));

	build_profile(&scene->profile, "timer");
	objects_init(&scene->objects);
	scene->code = build_code(&scene->profile, 0x10, "shop.Main.run shop/Main.java:7");
	return 0;
}

static int end(void **state)
{
	autofree struct scene *scene = *state;

	findings_deinit(&scene->findings);
	objects_deinit(&scene->objects);
	profile_deinit(&scene->profile);
	return 0;
}

/* A header, and then the fields, of 8 bytes each. The scene owns it. */
static struct runtime_type *add_type(struct scene *scene, const char *name, uint32_t flags,
				     const char *first, const char *second)
{
	struct runtime_type *type = xcalloc(1, sizeof(*type));
	const char *names[] = { HEADER_NAME, first, second };

	table_get(&scene->objects.types, .id = (uintptr_t)type)->type = type;
	type->name = answer_text_add(&type->text, "%s", name);
	type->flags = flags;
	for (uint32_t i = 0; first && i < ARRAY_SIZE(names) && names[i]; i++)
		type->members[type->member_count++] = (struct runtime_member){
			.offset = i ? 8 + 8 * i : 0,
			.size = i ? 8 : 12,
			.owner = type->name,
			.name = answer_text_add(&type->text, "%s", names[i]),
			.flags = i ? 0 : PART_INTERNAL,
		};
	type->complete = first != NULL;
	return type;
}

static void add_line(struct scene *scene)
{
	scene->line = build_line(&scene->profile, 0x1000 * (scene->line + 1ULL), NULL);

	const struct line *line = &scene->profile.lines.rows[scene->line];

	scene->tenancy = table_get(&scene->objects.tenancies, .object = line->object,
				   .position = line->position);
	scene->tenancy->objects.language = LANGUAGE_JAVA;
}

static void place(struct scene *scene, const struct runtime_type *type, int64_t start,
		  uint64_t size)
{
	struct line_objects *objects = &scene->tenancy->objects;

	objects->items[objects->count++] = (struct line_object){ start, size, .type = type };
}

/* Two threads write at these offsets. */
static void contend(struct scene *scene, uint32_t first, uint32_t second, uint32_t size)
{
	for (uint32_t i = 0; i < 2; i++)
		build_access(&scene->profile, .line = scene->line, .code = scene->code,
			     .offset = i ? second : first, .size = size, .tid = 101 + i, .cpu = i,
			     .samples = SAMPLES, .handoffs = SAMPLES / 2,
			     .overlaps = first == second ? SAMPLES / 2 : 0);
}

/* Gives the first of the findings that a reader is shown. */
static const struct finding *expect(struct scene *scene, size_t count, enum verdict verdict)
{
	const struct finding *first = NULL;
	size_t shown = 0;

	objects_name(&scene->objects, &scene->profile);
	findings_init(&scene->findings, &scene->profile, &(struct findings_options){});
	vec_for_each(finding, &scene->findings.all) {
		if (finding->redundant || finding->repeats)
			continue;
		first = first ?: finding;
		shown++;
		assert_int_equal(finding->verdict, verdict);
	}
	assert_int_equal(shown, count);
	return first;
}

static void expect_advice(struct scene *scene, enum verdict verdict, const char *words)
{
	autofree char *text = advise_finding(&scene->findings, expect(scene, 1, verdict));

	if (!strstr(text, words))
		fail_msg("\"%s\" lacks \"%s\"", text, words);
}

static void an_object_that_moves_is_one_finding(void **state)
{
	struct scene *scene = *state;
	struct runtime_type *stats = add_type(scene, "shop.Stats", PART_RECORD, "hits", "misses");

	for (uint32_t start = 0; start <= 16; start += 8) {
		add_line(scene);
		place(scene, stats, start, 32);
		contend(scene, start + 16, start + 24, 8);
	}
	expect_advice(scene, VERDICT_FALSE,
		      "`@Contended` on `shop.Stats.hits` and `shop.Stats.misses`");
}

static void two_classes_are_two_findings(void **state)
{
	struct scene *scene = *state;

	for (int i = 0; i < 2; i++) {
		add_line(scene);
		place(scene,
		      add_type(scene, i ? "shop.Cart" : "shop.Till", PART_RECORD, "in", "out"), 0,
		      32);
		contend(scene, 16, 24, 8);
	}
	expect(scene, 2, VERDICT_FALSE);
}

static void add_neighbours(struct scene *scene, const char *name, uint32_t flags)
{
	struct runtime_type *type = add_type(scene, name, flags, "value", NULL);

	add_line(scene);
	place(scene, type, 0, 24);
	place(scene, type, 24, 24);
	contend(scene, 16, 40, 8);
}

static void the_programs_own_neighbours_are_annotated(void **state)
{
	add_neighbours(*state, "shop.Session", PART_RECORD);
	expect_advice(*state, VERDICT_FALSE, "`@Contended` on the class");
}

static void neighbouring_atomics_get_a_subclass(void **state)
{
	add_neighbours(*state, "java.util.concurrent.atomic.AtomicLong", 0);
	expect_advice(*state, VERDICT_FALSE, "subclass");
}

static void the_jdks_other_classes_are_not_edited(void **state)
{
	add_neighbours(*state, "java.util.HashMap$Node", 0);
	expect_advice(*state, VERDICT_FALSE, "not yours to change");
}

static void a_jdk_class_in_two_methods_is_two_findings(void **state)
{
	struct scene *scene = *state;

	add_neighbours(scene, "java.util.concurrent.atomic.AtomicLong", 0);
	scene->code = build_code(&scene->profile, 0x20, "shop.Till.count shop/Till.java:3");
	add_neighbours(scene, "java.util.concurrent.atomic.AtomicLong", 0);
	expect(scene, 2, VERDICT_FALSE);
}

/* The JIT's code for one source line counts its runs, and then makes the access. */
static void one_source_line_does_not_join_two_kinds_of_data(void **state)
{
	struct scene *scene = *state;

	for (int i = 0; i < 12; i++)
		add_neighbours(scene, "java.util.concurrent.atomic.AtomicLong", 0);
	add_line(scene);
	place(scene, add_type(scene, PROFILE_NAME, PART_INTERNAL, NULL, NULL), 0, 400);
	contend(scene, 16, 16, 8);
	objects_name(&scene->objects, &scene->profile);
	findings_init(&scene->findings, &scene->profile, &(struct findings_options){});
	assert_true(scene->findings.all.count >= 2);
	vec_for_each(finding, &scene->findings.all)
		if (!finding->redundant)
			assert_int_equal(finding->verdict, finding->line == scene->line
								   ? VERDICT_TRUE
								   : VERDICT_FALSE);
}

static void static_fields_get_objects(void **state)
{
	struct scene *scene = *state;

	add_line(scene);
	place(scene, add_type(scene, "shop.Totals.class", PART_RECORD | PART_STATICS, "in", "out"),
	      0, 32);
	contend(scene, 16, 24, 8);
	expect_advice(scene, VERDICT_FALSE, "`static final`");
}

static void one_atomic_becomes_an_adder(void **state)
{
	struct scene *scene = *state;

	add_line(scene);
	place(scene, add_type(scene, "java.util.concurrent.atomic.AtomicLong", 0, "value", NULL), 0,
	      24);
	contend(scene, 16, 16, 8);
	expect_advice(scene, VERDICT_TRUE, "`LongAdder`");
}

/* Its threads write different bytes of it, but nobody can pad it. */
static void a_monitor_stands_for_its_lines_and_its_object(void **state)
{
	struct scene *scene = *state;
	struct runtime_type *monitor = add_type(scene, "shop.Account." MONITOR_NAME,
						PART_INTERNAL | PART_LOCK, NULL, NULL);

	add_line(scene);
	place(scene, add_type(scene, "shop.Account", PART_RECORD, "balance", NULL), 0, 24);
	contend(scene, 16, 16, 8);
	for (int64_t start = 0; start >= -64; start -= 64) {
		add_line(scene);
		place(scene, monitor, start, 200);
		contend(scene, 0, 32, 8);
	}
	expect_advice(scene, VERDICT_TRUE,
		      "share `shop.Account.<monitor>`. Take the lock less often");
}

static void even_one_card_is_shared_falsely(void **state)
{
	struct scene *scene = *state;
	struct runtime_type *cards = add_type(scene, CARD_TABLE_NAME, PART_INTERNAL, NULL, NULL);

	cards->element_size = 1;
	add_line(scene);
	place(scene, cards, -4096, 1 << 20);
	contend(scene, 5, 5, 1);
	expect_advice(scene, VERDICT_FALSE, "-XX:+UseCondCardMark");
}

static void an_array_is_named_by_its_indexes(void **state)
{
	struct scene *scene = *state;
	struct runtime_type *array = add_type(scene, "long[]", 0, NULL, NULL);
	const char *const names[] = { "long[][6]", "long[][7]", "long[][8]", "long[][9..13]" };
	cleanup(layout_deinit) struct layout layout;

	array->elements_start = 16;
	array->element_size = 8;
	add_line(scene);
	place(scene, array, -64, 1024);
	contend(scene, 8, 16, 8);
	expect_advice(scene, VERDICT_FALSE, "`(i + 1) * 16`");
	layout_init(&layout, &scene->profile, scene->findings.all.items);
	assert_int_equal(layout.spans.count, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(span_label(&scene->profile, &layout.spans.items[i]), names[i]);
}

static void a_set_of_goroutines_knows_whether_it_has_just_one(void **state)
{
	for (uint32_t a = 0; a < 20; a++) {
		for (uint32_t b = 0; b < 20; b++) {
			struct routines set = {};

			add_routines(&set, (struct routines){ a, a });
			add_routines(&set, (struct routines){ b, b });
			assert_int_equal(sole_routine(set), a && b && a != b ? 0 : a | b);
		}
	}
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(an_object_that_moves_is_one_finding),
		SCENE(two_classes_are_two_findings),
		SCENE(the_programs_own_neighbours_are_annotated),
		SCENE(neighbouring_atomics_get_a_subclass),
		SCENE(the_jdks_other_classes_are_not_edited),
		SCENE(a_jdk_class_in_two_methods_is_two_findings),
		SCENE(one_source_line_does_not_join_two_kinds_of_data),
		SCENE(static_fields_get_objects),
		SCENE(one_atomic_becomes_an_adder),
		SCENE(a_monitor_stands_for_its_lines_and_its_object),
		SCENE(even_one_card_is_shared_falsely),
		SCENE(an_array_is_named_by_its_indexes),
		cmocka_unit_test(a_set_of_goroutines_knows_whether_it_has_just_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
