/*
 * Every release must open the profiles that release 0.1.0 saved, so those files are never written
 * again. version-1.data holds what is built here; the others are real recordings.
 */
#include <string.h>
#include <zstd.h>

#include "base/reader.h"
#include "profile/storage/file.h"
#include "unit/random_profile.h"
#include "unit/saved.h"
#include "unit/unit.h"

#define FIXTURE "tests/fixtures/version-1.data"
#define RELEASED "tests/fixtures/0.1.0/"
#define RELEASED_TABLES 17 /* its sections, less `info` and `strings` */
#define START_NS 1769851800000000000
#define TEXT 0x55cf596ee000
#define HITM \
	(MEM_BIT(MEM_RECORDS) | MEM_BIT(MEM_LOADS) | MEM_BIT(MEM_LOCKED) | MEM_BIT(MEM_HITM_REMOTE))

#define S(text) profile_string(profile, text)

static void add_info(struct profile *profile)
{
	profile->info = (struct profile_info){
		.host = S("db7"),
		.engine = S("pebs"),
		.reason = S("this host has memory sampling"),
		.contents = CONTENT_CACHELINES | CONTENT_HITS | CONTENT_BRANCHES | CONTENT_PATHS |
			    CONTENT_CALLERS | CONTENT_MEM_CLASSES,
		.start_ns = START_NS,
		.duration_ns = 2000000000,
		.sampled_ns = 1500000000,
		.period_ns = 1000000,
		.cpu_time_ns = 2900000000,
		.fates = { [FATE_SHARED] = 2001,
			   [FATE_PRIVATE] = 60,
			   [FATE_NO_ACCESS] = 5,
			   [FATE_UNDECODED] = 4,
			   [FATE_ADDRESS_LOST] = 3,
			   [FATE_DROPPED] = 2,
			   [FATE_CODE] = 700 },
		.totals = { [MEM_RECORDS] = 2075,
			    [MEM_LOADS] = 2061,
			    [MEM_LOCKED] = 2001,
			    [MEM_HITM_REMOTE] = 2001,
			    [MEM_STORES] = 9,
			    [MEM_TRANSFER] = 1 },
		.branches = 640,
		.mispredicted = 12,
		.branch_filter = 8,
		.bad_stacks = 1,
		.cut_stacks = 6,
		.unplaced = 7,
		.lost = 8,
	};
}

/* Code 1 is the contended access, inlined; code 2 is its caller. */
static void add_code(struct profile *profile)
{
	uint32_t dso = table_id(&profile->dsos, .name = S("server"), .build_id = S("9f3c0123"),
				.path = S("/opt/größe/server"), .kind = DSO_FILE);
	uint32_t outer = table_id(&profile->frames, .function = S("serve"),
				  .file = S("/src/server.c"), .line = 75);
	uint32_t inner = table_id(&profile->frames, .function = S("bump"),
				  .file = S("/src/count.h"), .line = 55, .outer = outer);
	uint32_t caller = table_id(&profile->frames, .function = S("main"),
				   .file = S("/src/server.c"), .line = 120);

	table_id(&profile->dsos, .name = S("[jit]"), .identity = 77, .kind = DSO_JIT);
	table_id(&profile->codes, .offset = 0x3a4, .dso = dso, .ip = TEXT + 0x3a4,
		 .address = 0x13a4, .frame = inner, .symbol = S("serve"), .symbol_offset = 0x24,
		 .access_size = 8, .then_writes = 0xffULL << 32);
	table_id(&profile->codes, .offset = 0x510, .dso = dso, .ip = TEXT + 0x510,
		 .address = 0x1510, .frame = caller, .symbol = S("main"), .symbol_offset = 0x10);
	table_id(&profile->codes, .offset = 0xffffffff81000000, .kernel = 1,
		 .ip = 0xffffffff81000000);
	table_id(&profile->stacks, .code = 2);
}

static void add_writer(struct profile *profile, uint32_t index, const char *member,
		       const char *name)
{
	uint32_t task = table_id(&profile->tasks, .pid = 4101, .tid = 4101 + index,
				 .comm = S("server"), .cgroup = S("/demo"));
	uint32_t part = table_id(&profile->parts, .start = 8 * index, .size = 8, .outer = 1,
				 .kind = PART_MEMBER, .name = S(member), .type = S("long"),
				 .file = S("/src/count.h"), .file_line = 28 + index);
	uint32_t field = table_id(&profile->fields, .line = 1, .offset = 8 * index, .size = 8,
				  .name = S(name), .type = S("long"), .file = S("/src/count.h"),
				  .file_line = 28 + index, .language = LANGUAGE_C, .part = part);

	table_id(&profile->cpus, .number = 8 * index, .node = index);
	table_id(&profile->accesses, .line = 1, .offset = 8 * index, .size = 8, .kind = ACCESS_RMW,
		 .code = 1, .stack = 1, .task = task, .cpu = 8 * index, .mem_class = HITM,
		 .field = field, .ip = TEXT + 0x3a4, .period = 30000, .latency = 250000,
		 .changed = 0xff00 >> 8 * index,
		 .seen = { [SEEN_SAMPLES] = 1000 + index,
			   [SEEN_HANDOFFS] = 900,
			   [SEEN_SIMULTANEOUS] = 800,
			   [SEEN_SIBLINGS] = 3,
			   [SEEN_TURNS] = 2,
			   [SEEN_PROBES] = 50,
			   [SEEN_WRITES] = 40 });
}

static void add_memory(struct profile *profile)
{
	table_id(&profile->lines, .object = 5, .position = 0x1600, .space = SPACE_SHARED,
		 .partial = 1, .address = TEXT + 0x3600, .nodes = 2, .mapping = S("[bss]"),
		 .dso = 1, .dso_address = 0x4600, .id = S("server:counters+0"),
		 .data = S("counters"), .type = S("struct counters"), .page_changes = 1);
	table_id(&profile->parts, .start = -64, .size = 80, .kind = PART_VARIABLE,
		 .flags = PART_RECORD, .name = S("counters"), .type = S("struct counters"));
	add_writer(profile, 0, "requests", "counters.requests");
	add_writer(profile, 1, "errors", "counters.errors");
	table_id(&profile->sites, .code = 1, .kind = ACCESS_RMW, .ip = TEXT + 0x3a4,
		 .revisits = 1990,
		 .seen = { [SEEN_SAMPLES] = 2001,
			   [SEEN_HANDOFFS] = 1800,
			   [SEEN_OVERLAPS] = 1,
			   [SEEN_OWN_WRITES] = 1 });
	table_id(&profile->timeline, .start_ns = START_NS, .line = 0, .duration_ms = 2000,
		 .samples = 2775);
	table_id(&profile->timeline, .start_ns = START_NS, .line = 1, .duration_ms = 2000,
		 .samples = 2001);
}

static void add_flow(struct profile *profile)
{
	table_id(&profile->events, .name = S("cycles"), .samples = 600, .period = 6000);
	table_id(&profile->events, .name = S("page-faults"), .leader = 1, .samples = 100,
		 .period = 100);
	table_id(&profile->hits, .code = 1, .stack = 1, .task = 1, .event = 1, .samples = 600,
		 .period = 6000);
	table_id(&profile->hits, .code = 3, .task = 2, .event = 2, .samples = 100, .period = 100);
	table_id(&profile->branches, .from = 2, .to = 1, .task = 1, .type = 4, .in_tx = 1,
		 .count = 640, .mispredicted = 12, .cycles = 3000);
	table_id(&profile->steps, .from = 2, .to = 1);
	table_id(&profile->steps, .from = 2, .to = 1, .older = 1);
	table_id(&profile->paths, .code = 1, .step = 2, .stack = 1, .task = 2, .line = 1,
		 .offset = 8, .samples = 320);
}

static void build_fixture(struct profile *profile)
{
	profile_init(profile);
	add_info(profile);
	add_code(profile);
	add_memory(profile);
	add_flow(profile);
}

static void version_1_still_says_the_same(void **state)
{
	cleanup(profile_deinit) struct profile built, loaded;

	build_fixture(&built);
	profile_init(&loaded);
	load_saved(&loaded, FIXTURE);
	assert_string_equal(profile_text(&loaded, loaded.fields.rows[2].name), "counters.errors");
	assert_int_equal(loaded.accesses.rows[2].seen[SEEN_SAMPLES], 1001);
	assert_int_equal(profile_samples(&loaded), 2775);
	assert_int_equal(profile_print(&loaded), profile_print(&built));
}

/* The rest reads the bytes by docs/internals/profile-format.md, without the product's decoder. */
static uint64_t read_number(struct reader *reader)
{
	uint64_t value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80; shift += 7) {
		byte = read_u8(reader);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static void assert_column_loaded(const struct profile *profile, const struct section *section,
				 uint64_t rows, struct reader *body)
{
	const char *name = read_string(body);
	uint64_t element = read_number(body), is_delta = read_number(body), value = 0;
	struct reader values = read_part(body, read_number(body));
	const struct column *column = section->columns;

	while (column->name && strcmp(column->name, name) != 0)
		column++;
	if (!column->name || element >= column->count)
		fail_msg("%s.%s[%ju] is no longer read", section->name, name, (uintmax_t)element);
	for (uint32_t id = 1; id <= rows; id++) {
		const void *row = section == &info_section
					  ? (const void *)&profile->info
					  : table_row(section_table(section, profile), id);
		uint64_t number = read_number(&values);

		value = is_delta ? value + (number >> 1 ^ -(number & 1)) : number;
		if (column_get(column, row, element) != value)
			fail_msg("%s.%s[%ju] of row %u has changed", section->name, name,
				 (uintmax_t)element, id);
	}
	assert_false(values.left || values.overrun);
}

/* No two saved rows have one key, so each keeps its id, and references keep their values. */
static void assert_section_loaded(const struct profile *profile, const char *name,
				  struct reader body, bool *has_rows)
{
	const struct section *section = &info_section;
	uint64_t rows = read_number(&body);
	int index = section_index(name);

	if (index == TARGET_STRINGS) {
		for (string_id id = 1; id <= rows; id++)
			assert_string_equal(profile_text(profile, id), read_string(&body));
	} else if (index != TARGET_NONE) {
		section = profile_sections[index];
		assert_int_equal(section_table(section, profile)->count, rows);
		has_rows[index] |= rows != 0;
	} else {
		assert_string_equal(name, section->name);
	}
	while (body.left)
		assert_column_loaded(profile, section, rows, &body);
	assert_false(body.overrun);
}

static void assert_loaded_whole(const char *path, bool *has_rows)
{
	static uint8_t packed[1 << 16], plain[1 << 20];
	cleanup(profile_deinit) struct profile profile;
	autofclose FILE *file = fopen(path, "re");

	profile_init(&profile);
	load_saved(&profile, path);
	assert_int_equal(fseek(file, PROFILE_MAGIC_SIZE + sizeof(uint32_t), SEEK_SET), 0);

	size_t size = ZSTD_decompress(plain, sizeof(plain), packed,
				      fread(packed, 1, sizeof(packed), file));

	assert_false(ZSTD_isError(size));
	for (struct reader bytes = reader_of(plain, size); bytes.left;) {
		const char *name = read_string(&bytes);

		assert_section_loaded(&profile, name, read_part(&bytes, read_number(&bytes)),
				      has_rows);
	}
}

static void every_value_that_the_first_release_saved_loads(void **state)
{
	bool has_rows[MAX_SECTIONS] = {};
	int covered = 0;

	assert_loaded_whole(RELEASED "cachelines.data", has_rows);
	assert_loaded_whole(RELEASED "profile.data", has_rows);
	assert_loaded_whole(RELEASED "hardware.data", has_rows);
	for (int index = 0; index < MAX_SECTIONS; index++)
		covered += has_rows[index];
	assert_int_equal(covered, RELEASED_TABLES);
	assert_loaded_whole(FIXTURE, has_rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(version_1_still_says_the_same),
		cmocka_unit_test(every_value_that_the_first_release_saved_loads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
