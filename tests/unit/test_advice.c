/* Layouts and advice, for lines that are described by hand. tools/advice applies real advice. */
#include <string.h>

#include "analyze/advice/advice.h"
#include "analyze/advice/layout.h"
#include "base/sentence.h"
#include "unit/builder.h"
#include "unit/unit.h"

struct scene {
	struct profile profile;
	struct finding finding;
	enum language language;
	uint32_t line, code, stack; /* of the accesses to come */
	uint64_t changed;	    /* likewise */
	struct advice advice;
};

static int begin(void **state)
{
	struct scene *scene = *state = xcalloc(1, sizeof(*scene));

	build_profile(&scene->profile, "timer");
	scene->language = LANGUAGE_C;
	scene->line = build_line(&scene->profile, 0x1000, NULL);
	scene->finding = (struct finding){ .line = scene->line,
					   .size = LINE_SIZE,
					   .verdict = VERDICT_FALSE };
	return 0;
}

static int end(void **state)
{
	autofree struct scene *scene = *state;

	advice_deinit(&scene->advice);
	vec_free(&scene->finding.accesses);
	profile_deinit(&scene->profile);
	return 0;
}

#define S(text) profile_string(&scene->profile, text)

static uint32_t add_part(struct scene *scene, struct part part, const char *name, const char *type)
{
	part.name = S(name);
	part.type = S(type);
	part.file = part.file ?: S("/src/a.c");
	part.file_line = 7;
	return table_intern(&scene->profile.parts.table, &part);
}

struct built_member {
	const char *name, *declaration;
	uint64_t offset, size;
	uint32_t alignment, flags; /* the alignment defaults to the size, or to 8 if that is less */
};

/* `struct s`, with these members unless there are none. The list ends with a NULL name. */
static uint32_t add_struct(struct scene *scene, struct part part,
			   const struct built_member *members)
{
	struct declared_record record = { .size = part.size, .alignment = 8, .name = S("s") };

	for (; members && members->name; members++) {
		record.alignment = MAX(record.alignment, members->alignment);
		record.last = table_id(&scene->profile.members, members->offset, members->size,
				       members->alignment ?: MIN(MAX(members->size, 1), 8),
				       members->flags, S(members->name), S(members->declaration),
				       .previous = record.last);
	}
	record.file = S("/src/a.c");
	record.file_line = 3;
	part.record = members ? table_intern(&scene->profile.records.table, &record) : 0;
	part.flags |= PART_RECORD;
	return add_part(scene, part, "s", "struct s");
}

static uint32_t add_record(struct scene *scene, enum part_kind kind, int64_t start, uint64_t size)
{
	return add_struct(scene, (struct part){ .start = start, size, .kind = kind }, NULL);
}

static uint32_t add_member(struct scene *scene, uint32_t outer, int64_t start, const char *name)
{
	return add_part(scene, (struct part){ .start = start, 8, outer, .kind = PART_MEMBER }, name,
			"long");
}

/* `thread` uses 8 bytes at `offset`, which lie in the field of `part`, if that is not 0. */
static void use(struct scene *scene, uint32_t part, uint32_t offset, enum access_kind kind,
		uint32_t thread)
{
	struct profile *profile = &scene->profile;
	const struct part *row = &profile->parts.rows[part];
	uint32_t size = part ? MIN(row->size, 8) : 8;
	uint32_t id = build_access(profile, .line = scene->line, .code = scene->code,
				   .stack = scene->stack, .offset = offset, .size = size,
				   .kind = kind, .tid = thread, .samples = 20);
	line_mask bytes = byte_mask(offset, size);

	profile->accesses.rows[id].changed = scene->changed;
	if (part)
		profile->accesses.rows[id].field =
			table_id(&profile->fields, scene->line, row->start, row->size, row->name,
				 .language = scene->language, .part = part);
	scene->finding.written |= kind & ACCESS_STORE ? bytes : 0;
	vec_push(&scene->finding.accesses,
		 (struct placed_access){ .offset = offset,
					 .size = size,
					 .bystander = !(scene->finding.contested & bytes) });
	/* The rows may have moved. */
	table_for_each(each, &profile->accesses)
		scene->finding.accesses.items[each - 1].row = &profile->accesses.rows[each];
}

static void use_member(struct scene *scene, uint32_t outer, const char *name, uint32_t offset,
		       enum access_kind kind, uint32_t thread)
{
	use(scene, add_member(scene, outer, offset, name), offset, kind, thread);
}

/* Both threads write these 8 bytes. */
static void share(struct scene *scene, uint32_t part, uint32_t offset, enum verdict verdict)
{
	scene->finding.verdict = verdict;
	scene->finding.contested |= byte_mask(offset, 8);
	use(scene, part, offset, ACCESS_RMW, 1);
	use(scene, part, offset, ACCESS_RMW, 2);
}

static const struct fix *expect_fixes(struct scene *scene, const char *kinds)
{
	struct findings findings = { .profile = &scene->profile };
	struct sentence names = {};

	advice_deinit(&scene->advice);
	advice_init(&scene->advice, &findings, &scene->finding);
	vec_for_each(fix, &scene->advice.fixes)
		sentence_add(&names, "%s%s", names.length ? " " : "", fix_kind_name(fix->kind));

	autofree char *found = sentence_finish(&names);

	assert_string_equal(found, kinds);
	return scene->advice.fixes.items;
}

static void assert_says(const struct fix *fix, const char *words)
{
	if (!strstr(fix->text, words))
		fail_msg("\"%s\" lacks \"%s\"", fix->text, words);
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
	uint32_t a = add_member(scene, first, 0, "a");
	cleanup(layout_deinit) struct layout layout;

	use(scene, a, 0, ACCESS_RMW, 2);
	use(scene, a, 0, ACCESS_LOAD, 1);
	use(scene, add_member(scene, first, 16, "b"), 16, ACCESS_LOAD, 1);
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
	assert_int_equal(layout.spans.items->reads, 40);
	assert_int_equal(layout.spans.items->readers.count, 2);
	assert_int_equal(layout.spans.items->writers.count, 1);
	assert_int_equal(layout.spans.items->writers.items[0], 2);
}

static const struct built_member longs[] = { { .name = "a", "long a", 0, 8 },
					     { .name = "b", "long b", 8, 8 },
					     { .name = "c", "long c", 16, 8 },
					     {} };

static uint32_t add_variable(struct scene *scene, uint64_t size, const struct built_member *members)
{
	return add_struct(scene, (struct part){ .start = 0, size, .kind = PART_VARIABLE }, members);
}

static void fields_are_grouped_by_their_users(void **state)
{
	struct scene *scene = *state;
	uint32_t s = add_variable(scene, 24, longs);

	use_member(scene, s, "a", 0, ACCESS_STORE, 1);
	use_member(scene, s, "b", 8, ACCESS_STORE, 2);
	use_member(scene, s, "c", 16, ACCESS_STORE, 1);

	const struct fix *fix = expect_fixes(scene, "split-struct");

	assert_says(fix, "Move `b` away from `a` and `c`: in `struct s` (a.c:3), group the fields");
	assert_says(fix, "from 24 to 256 bytes");
	assert_string_equal(fix->declaration, "struct s {\n"
					      "    // Written by one thread\n"
					      "    long a;\n"
					      "    long c;\n"
					      "    // Written by one thread\n"
					      "    _Alignas(128) long b;\n"
					      "};\n");
}

static void one_threads_fields_get_one_gap(void **state)
{
	static const struct built_member members[] = { { .name = "a", "a: u64", 0, 8 },
						       { .name = "b", "b: u64", 8, 8 },
						       { .name = "c", "c: u64", 16, 8 },
						       {} };
	struct scene *scene = *state;
	uint32_t s = add_variable(scene, 24, members);

	scene->language = LANGUAGE_RUST;
	use_member(scene, s, "a", 0, ACCESS_LOAD, 1);
	use_member(scene, s, "b", 8, ACCESS_RMW, 2);
	use_member(scene, s, "c", 16, ACCESS_STORE, 2);
	assert_string_equal(expect_fixes(scene, "split-struct")->declaration,
			    "#[repr(C)]\nstruct s {\n"
			    "    // Only read\n"
			    "    a: u64,\n"
			    "    _gap1: [u64; 16],\n"
			    "    // Written by one thread\n"
			    "    b: u64,\n"
			    "    c: u64,\n"
			    "}\n");
	assert_int_equal(scene->advice.fixes.items->size_after, 152);
}

/* Goroutines move between threads, so every field is seen in both. */
static void tasks_that_move_keep_their_fields_together(void **state)
{
	struct scene *scene = *state;

	scene->language = LANGUAGE_GO;
	for (int start = 0; start < 48; start += 24) {
		uint32_t s = add_struct(
			scene, (struct part){ .start = start, 24, .kind = PART_OBJECT }, longs);

		for (int thread = 1; thread <= 2; thread++) {
			use_member(scene, s, "a", start, ACCESS_RMW, thread);
			use_member(scene, s, "b", start + 8, ACCESS_RMW, thread);
		}
	}
	assert_says(expect_fixes(scene, "pad-struct"), "together: add a last field `_ [128]byte`.");
}

static void probes_tell_apart_the_fields_of_tasks_that_move(void **state)
{
	struct scene *scene = *state;
	uint32_t s = add_variable(scene, 24, longs);

	for (int thread = 1; thread <= 2; thread++) {
		scene->changed = byte_mask(16, 1);
		use_member(scene, s, "a", 0, ACCESS_RMW, thread);
		use_member(scene, s, "b", 8, ACCESS_RMW, thread);
		scene->changed = byte_mask(0, 9);
		use_member(scene, s, "c", 16, ACCESS_RMW, thread);
	}
	assert_says(expect_fixes(scene, "split-struct"), "Move `c` away from `a` and `b`");
}

static void use_element(struct scene *scene, uint32_t offset, uint32_t thread)
{
	struct part element = { .start = offset, 8, .kind = PART_OBJECT, .flags = PART_INDEXED };

	use(scene, add_part(scene, element, "v[]", "double"), offset, ACCESS_STORE, thread);
}

static void halves_of_an_array_start_on_lines(void **state)
{
	struct scene *scene = *state;

	/* Each is sampled only on its first element. */
	scene->changed = byte_mask(32, 32);
	use_element(scene, 0, 1);
	scene->changed = byte_mask(0, 32);
	use_element(scene, 32, 2);
	assert_says(expect_fixes(scene, "align-blocks"), "first index up to a multiple of 16.");
}

static void an_element_for_each_thread_is_padded(void **state)
{
	for (int thread = 0; thread < 4; thread++)
		use_element(*state, 8 * thread, thread + 1);
	expect_fixes(*state, "pad-elements allocate-aligned local-copy");
}

/* Each thread writes its own row of `long m[2][2]`, or its own column. */
static const struct fix *advise_on_matrix(struct scene *scene, bool by_rows)
{
	uint32_t whole = add_part(scene, (struct part){ .size = 32, .kind = PART_VARIABLE }, "m",
				  "long[2][2]");

	for (int i = 0; i < 4; i++) {
		struct part row = { .start = i & 2 ? 16 : 0, 16, whole, PART_ELEMENT };
		struct part cell = {
			.start = 8L * i, 8, add_part(scene, row, "m", "long[2]"), PART_ELEMENT
		};

		use(scene, add_part(scene, cell, "m", "long"), 8 * i, ACCESS_RMW,
		    1 + (by_rows ? i / 2 : i % 2));
	}
	return expect_fixes(scene, by_rows ? "pad-elements" : "pad-elements local-copy");
}

static void a_row_for_each_thread_is_padded_whole(void **state)
{
	assert_int_equal(advise_on_matrix(*state, true)->size_before, 16);
}

static void a_column_for_each_thread_gets_one_fix(void **state)
{
	assert_int_equal(advise_on_matrix(*state, false)->size_before, 8);
}

static void alternate_elements_become_blocks(void **state)
{
	struct scene *scene = *state;

	scene->finding.kind = FINDING_SITE;
	scene->finding.stride = 16;
	for (int i = 0; i < 4; i++)
		use_element(scene, 8 * i, i % 2 + 1);
	expect_fixes(scene, "use-blocks");
}

static void a_counter_moves_and_not_the_table_beside_it(void **state)
{
	struct scene *scene = *state;
	struct part counter = { .start = 0, 8, .kind = PART_VARIABLE, .flags = PART_ATOMIC };
	uint32_t table = add_part(scene, (struct part){ .start = 8, 48, .kind = PART_VARIABLE },
				  "table", "char[48]");

	use(scene, add_part(scene, counter, "hits", "long"), 0, ACCESS_RMW, 1);
	for (int at = 8; at < 16; at++) {
		struct part byte = { .start = at, 1, table, .kind = PART_ELEMENT };

		use(scene, add_part(scene, byte, "table", "char"), at, ACCESS_LOAD, at % 2 + 1);
	}
	assert_string_equal(expect_fixes(scene, "pad-variables")->declaration,
			    "struct { _Alignas(128) long _Atomic value; } hits;\n");

	/* The instruction that reads the table has its line's advice. */
	struct finding site = { .kind = FINDING_SITE, .redundant = true, .line = scene->line };
	struct findings findings = { .profile = &scene->profile, .all = { &scene->finding, 1, 1 } };
	autofree char *advice = advise_finding(&findings, &site);

	assert_non_null(strstr(advice, "move `hits` (a.c:7) to lines of its own"));
}

/* As memcached's items: the flags have the most samples, and the data must stay last. */
static void on_many_lines_the_written_member_moves(void **state)
{
	static const struct built_member members[] = {
		{ .name = "flags", "long flags", 0, 8 },
		{ .name = "refs", "long refs", 8, 8 },
		{ .name = "data", "long data[]", 16, 0, 8, MEMBER_OPEN },
		{},
	};
	struct scene *scene = *state;

	scene->finding.kind = FINDING_SITE;
	for (int i = 0; i < 3; i++) {
		uint32_t s = add_struct(scene, (struct part){ .start = 0, 16, .kind = PART_OBJECT },
					members);

		scene->line = build_line(&scene->profile, 0x2000 + 0x100 * i, NULL);
		scene->finding.contested = byte_mask(8, 8);
		use_member(scene, s, "flags", 0, ACCESS_LOAD, 1);
		use_member(scene, s, "flags", 0, ACCESS_LOAD, 2);
		use_member(scene, s, "data", 16, ACCESS_LOAD, 2);
		share(scene, add_member(scene, s, 8, "refs"), 8, VERDICT_MIXED);
	}

	const struct fix *fix =
		expect_fixes(scene, "split-struct allocate-aligned reference-count");

	assert_says(fix, "Move `refs` away from `flags` and `data`, which are only read");
	assert_non_null(strstr(fix->declaration, "long flags;\n    long data[];\n};"));
}

static void members_from_other_lines_are_kept_off(void **state)
{
	static const struct built_member members[] = {
		{ .name = "z", "long z[2]", 0, 16 }, { .name = "a", "long a", 16, 8 },
		{ .name = "b", "long b", 24, 8 },    { .name = "n", "long n[6]", 32, 48 },
		{ .name = "c", "long c", 80, 8 },    {},
	};
	struct scene *scene = *state;
	uint32_t s = add_struct(scene, (struct part){ .start = -16, 88, .kind = PART_VARIABLE },
				members);

	use_member(scene, s, "a", 0, ACCESS_STORE, 1);
	use_member(scene, s, "b", 8, ACCESS_STORE, 2);
	assert_says(expect_fixes(scene, "split-struct"), "`_Alignas(128)` on `a`, `b` and `c`.");
}

static void an_aligned_member_is_left_as_it_is(void **state)
{
	static const struct built_member members[] = {
		{ .name = "z", "long z", 0, 8 },
		{ .name = "a", "long a", 64, 8, 64, MEMBER_ALIGNED },
		{ .name = "b", "long b", 72, 8 },
		{},
	};
	struct scene *scene = *state;
	uint32_t s = add_struct(scene, (struct part){ .start = -64, 128, .kind = PART_VARIABLE },
				members);

	use_member(scene, s, "a", 0, ACCESS_STORE, 1);
	use_member(scene, s, "b", 8, ACCESS_STORE, 2);

	const struct fix *fix = expect_fixes(scene, "split-struct");

	assert_says(fix, "put `_Alignas(128)` on `b`.");
	assert_non_null(strstr(fix->declaration, "_Alignas(64) long a;"));
}

static void an_ignored_alignment_is_the_allocators_fault(void **state)
{
	struct scene *scene = *state;
	struct part part = { .start = -48, 128, .kind = PART_OBJECT, .flags = PART_MISALIGNED };
	uint32_t s = add_struct(scene, part, NULL);

	use_member(scene, s, "a", 8, ACCESS_STORE, 1);
	use_member(scene, s, "b", 16, ACCESS_STORE, 2);
	assert_says(expect_fixes(scene, "allocate-aligned"), "`aligned_alloc(128, size)`");
}

static void a_profile_without_declarations_gets_words(void **state)
{
	struct scene *scene = *state;
	uint32_t s = add_record(scene, PART_VARIABLE, 0, 24);

	use_member(scene, s, "a", 0, ACCESS_STORE, 1);
	use_member(scene, s, "b", 8, ACCESS_STORE, 2);
	assert_says(expect_fixes(scene, "split-struct"), "put `_Alignas(128)` on `b`.");
	assert_null(scene->advice.fixes.items->declaration);
}

static void nameless_data_gets_a_distance(void **state)
{
	use(*state, 0, 0, ACCESS_STORE, 1);
	use(*state, 0, 8, ACCESS_LOAD, 2);
	assert_says(expect_fixes(*state, "separate-bytes"), "the data at 0x0 and at 0x8");
}

static void a_librarys_lock_is_wrapped_and_not_edited(void **state)
{
	struct scene *scene = *state;
	struct part member = {
		.start = 0, 64, add_record(scene, PART_OBJECT, 0, 64), .kind = PART_MEMBER
	};
	uint32_t lock = add_part(scene, member, "words", "std::sync::RwLock<std::HashMap<u64>>");
	struct part inner = { .start = 16, 32, lock, PART_MEMBER, .flags = PART_RECORD };
	uint32_t table = add_part(scene, inner, "table", "swiss::RawTable<u64>");

	scene->language = LANGUAGE_RUST;
	share(scene, add_member(scene, lock, 0, "inner"), 0, VERDICT_MIXED);
	use_member(scene, table, "mask", 16, ACCESS_LOAD, 1);

	const struct fix *fix = expect_fixes(scene, "align-payload read-write-lock");

	assert_says(fix, "`words` (a.c:7) away from the RwLock's own words");
	assert_says(fix, "`RwLock<Padded<T>>`");
}

static void a_librarys_struct_is_never_rearranged(void **state)
{
	struct scene *scene = *state;
	struct part part = { .start = 0,
			     64,
			     .kind = PART_OBJECT,
			     .flags = PART_RECORD,
			     .file = S("/usr/include/pool.h") };
	uint32_t pool = add_part(scene, part, "(struct pool)", "struct pool");

	use_member(scene, pool, "a", 0, ACCESS_STORE, 1);
	use_member(scene, pool, "b", 8, ACCESS_STORE, 2);
	expect_fixes(scene, "library");
}

static void the_object_moves_and_not_the_count_of_its_shared_pointer(void **state)
{
	struct scene *scene = *state;
	struct part block = { .size = 16, .kind = PART_OBJECT };
	uint32_t count =
		add_part(scene, block, "(std::_Sp_counted_base<2>)", "std::_Sp_counted_base<2>");
	uint32_t s =
		add_struct(scene, (struct part){ .start = 16, 24, .kind = PART_OBJECT }, longs);

	scene->language = LANGUAGE_CXX;
	use_member(scene, count, "_M_use_count", 8, ACCESS_RMW, 1);
	use_member(scene, s, "a", 16, ACCESS_LOAD, 2);
	assert_says(expect_fixes(scene, "pad-struct allocate-aligned"), "each `struct s`");
}

static void the_inside_of_an_arc_is_never_wrapped(void **state)
{
	struct scene *scene = *state;
	struct part block = { .size = 40, .kind = PART_OBJECT };
	uint32_t arc = add_part(scene, block, "(ArcInner<s>)", "alloc::sync::ArcInner<s>");
	uint32_t s =
		add_struct(scene, (struct part){ .start = 16, 24, .kind = PART_OBJECT }, longs);

	scene->language = LANGUAGE_RUST;
	use_member(scene, arc, "strong", 0, ACCESS_RMW, 1);
	use_member(scene, s, "a", 16, ACCESS_LOAD, 2);
	assert_says(expect_fixes(scene, "align-payload"), "change `Arc<T>` to `Arc<Padded<T>>`");
}

static void true_sharing_goes_by_what_the_bytes_are_for(void **state)
{
	static const char *const cases[][4] = {
		{ "hits", "long", "count /a.c:1", "counter" },
		{ "blocks", "long", "unblock /a.c:1", "counter" },
		{ "guard", "pthread_mutex_t", "pthread_mutex_lock /a.c:1", "lock" },
		{ "guard", "pthread_rwlock_t", "pthread_rwlock_rdlock /a.c:1", "read-write-lock" },
		{ "mu", "sync.RWMutex", "sync.(*RWMutex).RLock /a.go:1", "read-write-lock" },
		{ "n", "int", "f /a.cc:1|std::_Sp_counted_base<2>::_M_release /b.h:1",
		  "reference-count" },
		{ "strong", "usize", "<alloc::sync::Arc<Mutex<u8>> as Clone>::clone /a.rs:1",
		  "reference-count" },
		{ "tail", "size_t", "push /a.c:1", "queue" },
		{ "main_arena", "int", "_int_malloc /a.c:1", "allocator" },
		{ "calls", "long", "counting_malloc /a.c:1", "counter" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct scene *scene;

		begin((void **)&scene);
		scene->code = build_code(&scene->profile, 0x10, cases[i][2]);
		share(scene,
		      add_part(scene, (struct part){ .start = 0, 8, .kind = PART_VARIABLE },
			       cases[i][0], cases[i][1]),
		      0, VERDICT_TRUE);
		assert_says(expect_fixes(scene, cases[i][3]), "will not help");
		end((void **)&scene);
	}
}

static void a_writer_for_each_index_shows_a_queue(void **state)
{
	struct scene *scene = *state;
	uint32_t s = add_record(scene, PART_VARIABLE, 0, 16);

	scene->finding.verdict = VERDICT_TRUE;
	scene->finding.contested = 0xffff;
	use_member(scene, s, "a", 0, ACCESS_STORE, 1);
	use_member(scene, s, "a", 0, ACCESS_LOAD, 2);
	expect_fixes(scene, "one-writer");
	use_member(scene, s, "b", 8, ACCESS_STORE, 2);
	use_member(scene, s, "b", 8, ACCESS_LOAD, 1);
	assert_says(expect_fixes(scene, "queue"), "Keep its indexes 128 bytes apart");
}

static void the_lock_of_a_channel_is_a_queue_that_cannot_be_padded(void **state)
{
	struct scene *scene = *state;
	struct part part = { .size = 8, .kind = PART_OBJECT, .flags = PART_RECORD };

	scene->language = LANGUAGE_GO;
	scene->code = build_code(&scene->profile, 0x10, "runtime.lock2 /a.go:1");
	scene->stack =
		table_id(&scene->profile.stacks,
			 .code = build_code(&scene->profile, 0x20, "runtime.chansend /b.go:1"));
	share(scene, add_part(scene, part, "(runtime.mutex)", "runtime.mutex"), 0, VERDICT_TRUE);
	assert_null(strstr(expect_fixes(scene, "queue")->text, "apart"));
}

static uint32_t add_kernel_code(struct scene *scene, uint64_t offset, const char *name)
{
	return table_id(&scene->profile.codes, offset, .kernel = 1, .symbol = S(name));
}

static void kernel_code_is_marked_with_its_system_call(void **state)
{
	struct scene *scene = *state;
	uint32_t entry = add_kernel_code(scene, 0x20, "__x64_sys_writev");

	scene->finding.kind = FINDING_SITE;
	scene->finding.stride = 16;
	scene->code = add_kernel_code(scene, 0x10, "_copy_from_iter");
	use(scene, 0, 0, ACCESS_STORE, 1);
	use(scene, 0, 8, ACCESS_STORE, 2);
	assert_says(expect_fixes(scene, "kernel"), "Run with `-g`");

	scene->stack = table_id(&scene->profile.stacks,
				.code = build_code(&scene->profile, 0x30, "send /a.c:1"));
	use(scene, 0, 24, ACCESS_STORE, 2);
	assert_says(expect_fixes(scene, "kernel"), "for the system call in `send`.");

	scene->stack = table_id(&scene->profile.stacks, .code = entry);
	use(scene, 0, 16, ACCESS_STORE, 1);
	assert_says(expect_fixes(scene, "kernel"), "and the system call `writev`.");
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(the_layout_covers_every_byte_once),
		SCENE(fields_are_grouped_by_their_users),
		SCENE(one_threads_fields_get_one_gap),
		SCENE(tasks_that_move_keep_their_fields_together),
		SCENE(probes_tell_apart_the_fields_of_tasks_that_move),
		SCENE(halves_of_an_array_start_on_lines),
		SCENE(an_element_for_each_thread_is_padded),
		SCENE(a_row_for_each_thread_is_padded_whole),
		SCENE(a_column_for_each_thread_gets_one_fix),
		SCENE(alternate_elements_become_blocks),
		SCENE(a_counter_moves_and_not_the_table_beside_it),
		SCENE(on_many_lines_the_written_member_moves),
		SCENE(members_from_other_lines_are_kept_off),
		SCENE(an_aligned_member_is_left_as_it_is),
		SCENE(an_ignored_alignment_is_the_allocators_fault),
		SCENE(a_profile_without_declarations_gets_words),
		SCENE(nameless_data_gets_a_distance),
		SCENE(a_librarys_lock_is_wrapped_and_not_edited),
		SCENE(a_librarys_struct_is_never_rearranged),
		SCENE(the_object_moves_and_not_the_count_of_its_shared_pointer),
		SCENE(the_inside_of_an_arc_is_never_wrapped),
		SCENE(true_sharing_goes_by_what_the_bytes_are_for),
		SCENE(a_writer_for_each_index_shows_a_queue),
		SCENE(the_lock_of_a_channel_is_a_queue_that_cannot_be_padded),
		SCENE(kernel_code_is_marked_with_its_system_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
