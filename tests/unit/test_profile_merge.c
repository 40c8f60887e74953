#include <string.h>

#include "profile/merge.h"
#include "unit/builder.h"
#include "unit/messages.h"
#include "unit/random_profile.h"
#include "unit/unit.h"

#define ROUNDS 60

static void check_columns_cover_row(const struct section *section, int index)
{
	size_t end = 0;
	bool in_key = true;

	assert_true(section->row_size <= MAX_ROW_SIZE);
	for (const struct column *column = section->columns; column->name; column++) {
		int target = section_index(column->refers_to);

		if (column->offset != end &&
		    (column->rule == RULE_KEY || column->offset != roundup(end, column->width)))
			fail_msg("%s has bytes with no column before %s", section->name,
				 column->name);
		assert_true(column - section->columns < MAX_COLUMNS);
		assert_true(column->width == 4 || column->width == 8);
		assert_true(column->rule != RULE_KEY || (in_key && column->count == 1));
		assert_true(target <= index && (target != TARGET_NONE || !column->refers_to));
		in_key = column->rule == RULE_KEY;
		end = column->offset + column->width * column->count;
	}
	if (section->row_size != end && section->row_size != roundup(end, 8))
		fail_msg("%s has bytes with no column at its end", section->name);
}

static void the_schema_covers_every_table_and_byte(void **state)
{
	size_t offset = offsetof(struct profile, info) + sizeof(struct profile_info);

	check_columns_cover_row(&info_section, 0);
	for (int index = 0; profile_sections[index]; index++) {
		assert_true(index < MAX_SECTIONS);
		assert_int_equal(profile_sections[index]->table_offset, offset);
		check_columns_cover_row(profile_sections[index], index);
		offset += sizeof(struct table);
	}
	assert_int_equal(offset, sizeof(struct profile));
}

/* Each counter times a hash of its place: this adds up over a merge only if all are right. */
static uint64_t weighted_counters(const struct profile *profile)
{
	uint64_t sum = 0;

	for (int index = 0; profile_sections[index]; index++) {
		const struct section *section = profile_sections[index];
		const struct table *table = section_table(section, profile);

		table_for_each(id, table)
			for (const struct column *column = section->columns; column->name; column++)
				for (uint32_t i = 0; column->rule == RULE_SUM && i < column->count;
				     i++)
					sum += column_get(column, table_row(table, id), i) *
					       (key_print(profile, index, id) + column->offset + i);
	}
	return sum;
}

static void merging_into_nothing_copies(void **state)
{
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		cleanup(profile_deinit) struct profile profile, copy;

		random_profile(&profile, &seed, 12);
		profile_init(&copy);
		assert_int_equal(
			profile_merge(&copy, &profile, round % 2 ? MATCH_NAME : MATCH_IDENTITY), 0);
		assert_int_equal(profile_print(&copy), profile_print(&profile));
	}
}

static void merging_adds_the_counters_of_equal_keys(void **state)
{
	uint32_t folded = 0;

	for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
		cleanup(profile_deinit) struct profile a, b;

		random_profile(&a, &seed, 12);
		random_profile(&b, &seed, 12);

		uint64_t counters = weighted_counters(&a) + weighted_counters(&b);
		uint64_t samples = profile_samples(&a) + profile_samples(&b);

		folded += a.lines.count + b.lines.count;
		assert_int_equal(profile_merge(&a, &b, MATCH_IDENTITY), 0);
		folded -= a.lines.count;
		assert_valid(&a);
		assert_int_equal(weighted_counters(&a), counters);
		assert_int_equal(profile_samples(&a), samples);
		assert_int_equal(profile_merge(&b, &a, MATCH_NAME), 0);
		assert_valid(&b);
	}
	assert_true(folded > 0);
}

static uint32_t add_named_line(struct profile *profile, uint64_t address, const char *id,
			       uint64_t samples)
{
	uint32_t line = build_line(profile, address, NULL);

	profile->lines.rows[line].id = profile_string(profile, id);
	build_access(profile, .line = line, .tid = 101, .samples = samples, .handoffs = samples);
	return line;
}

static uint64_t samples_on(const struct profile *profile, uint32_t line)
{
	uint64_t samples = 0;

	table_for_each(id, &profile->accesses)
		if (profile->accesses.rows[id].line == line)
			samples += profile->accesses.rows[id].seen[SEEN_SAMPLES];
	return samples;
}

static void hosts_match_by_name_and_never_by_address(void **state)
{
	cleanup(profile_deinit) struct profile a, b;

	build_profile(&a, "timer");
	build_profile(&b, "timer");
	a.info.host = profile_string(&a, "db1");
	b.info.host = profile_string(&b, "db2");
	a.info.start_ns = 7;
	b.info.start_ns = 5;
	b.info.period_ns = 4 * a.info.period_ns;

	uint32_t counters = add_named_line(&a, 0x1000, "demo:counters+0", 10);
	uint32_t lock = add_named_line(&a, 0x2000, "demo:lock+0", 20);
	uint32_t rebuilt = add_named_line(&b, 0x3000, "demo:lock+0", 400);

	b.lines.rows[rebuilt].dso = table_id(&b.dsos, .build_id = profile_string(&b, "ff"));
	add_named_line(&b, 0x2000, "demo:counters+0", 1);
	add_named_line(&b, 0x1000, "demo:queue+0", 100);
	add_named_line(&b, 0x4000, "demo:counters+0", 1000);
	assert_int_equal(profile_merge(&a, &b, MATCH_NAME), 0);
	assert_int_equal(samples_on(&a, counters), 11);
	assert_int_equal(samples_on(&a, lock), 20);
	assert_int_equal(a.lines.count, 5);
	assert_int_equal(a.info.start_ns, 5);
	assert_int_equal(a.info.sampled_ns / a.info.period_ns, 2000 + 500);
	assert_int_equal(profile_merge(&a, &b, MATCH_NAME), 0);
	assert_int_equal(a.lines.count, 5);
	assert_string_equal(profile_text(&a, a.info.host), "db1,db2");
}

static void only_engines_that_measure_alike_merge(void **state)
{
	cleanup(profile_deinit) struct profile timer, pebs, ibs;

	build_profile(&timer, "timer");
	build_profile(&pebs, "pebs");
	build_profile(&ibs, "ibs");

	uint64_t before = profile_print(&timer);

	capture_messages();
	assert_int_equal(profile_merge(&timer, &pebs, MATCH_NAME), -1);
	assert_message("timer and pebs");
	assert_int_equal(profile_print(&timer), before);
	assert_int_equal(profile_merge(&pebs, &ibs, MATCH_NAME), 0);
}

static uint32_t line_at(const struct profile *profile, uint64_t address)
{
	table_for_each(id, &profile->lines)
		if (profile->lines.rows[id].address == address)
			return id;
	return 0;
}

/* Two shared lines of two rows each, a quiet buddy of the stronger, and a quiet line far away. */
static void build_prunable(struct profile *profile)
{
	build_profile(profile, "timer");
	build_false_sharing(profile, 0x1000, "weak", 10);
	build_false_sharing(profile, 0x2000, "strong", 100);
	build_access(profile, .line = build_line(profile, 0x2040, "buddy"), .samples = 5);

	uint32_t quiet = build_line(profile, 0x3000, "quiet");

	build_access(profile, .line = quiet, .code = build_code(profile, 0x999, "loner /a.c:1"),
		     .samples = 5000);
	table_id(&profile->timeline, .start_ns = 1, .line = quiet, .samples = 5000);
	table_id(&profile->timeline, .start_ns = 1, .samples = 5225);
	table_id(&profile->paths, .line = quiet, .offset = 8, .samples = 3);
	table_id(&profile->paths, .samples = 4);
}

static void pruning_drops_quiet_lines_and_what_only_they_needed(void **state)
{
	cleanup(profile_deinit) struct profile profile;

	build_prunable(&profile);

	uint64_t samples = profile_samples(&profile);

	profile_prune(&profile, UINT32_MAX);
	assert_valid(&profile);
	assert_int_equal(profile.lines.count, 3);
	assert_false(line_at(&profile, 0x3000));
	assert_int_equal(profile_samples(&profile), samples);
	for (string_id id = 1; id <= profile_string_count(&profile); id++)
		assert_string_not_equal(profile_text(&profile, id), "loner");
	assert_int_equal(profile.timeline.count, 1);
	assert_int_equal(profile.timeline.rows[1].samples, 5225);
	assert_int_equal(profile.paths.count, 1);
	assert_int_equal(profile.paths.rows[1].samples, 7);
}

static void pruning_gives_up_buddies_then_weak_lines_then_rows(void **state)
{
	cleanup(profile_deinit) struct profile profile;

	build_prunable(&profile);
	profile_prune(&profile, 4);
	assert_true(line_at(&profile, 0x1000) && !line_at(&profile, 0x2040));
	assert_int_equal(profile.caveats.count, 0);
	profile_prune(&profile, 2);
	assert_int_equal(profile.lines.count, 1);
	assert_string_equal(profile_text(&profile, profile.caveats.rows[1].kind), "pruned");
	assert_int_equal(samples_on(&profile, line_at(&profile, 0x2000)), 200);
	assert_false(profile.lines.rows[1].partial);
	profile_prune(&profile, 1);
	assert_int_equal(profile.accesses.count, 1);
	assert_true(profile.lines.rows[1].partial);
}

/* Line `index` is the stronger the lower that is, however many rows it has. */
static void build_ranked_line(struct profile *profile, uint32_t index, uint32_t rows)
{
	uint32_t line = build_line(profile, 0x1000 * (index + 1), NULL);

	for (uint32_t row = 0; row < rows; row++)
		build_access(profile, .line = line, .tid = 101 + row, .samples = 100,
			     .handoffs = row ? 0 : 100 - index);
}

static uint32_t rows_of_ranked_line(const struct profile *profile, uint32_t index)
{
	uint32_t line = line_at(profile, 0x1000 * (index + 1)), rows = 0;

	table_for_each(id, &profile->accesses)
		rows += profile->accesses.rows[id].line == line;
	return rows;
}

static void a_line_that_does_not_fit_leaves_room_for_cooler_ones(void **state)
{
	/* The rows of three lines, strongest first, before and after pruning to 32. */
	static const uint32_t cases[][2][3] = {
		{ { 99, 2, 3 }, { 27, 2, 3 } },
		{ { 20, 20, 2 }, { 20, 10, 2 } },
		{ { 30, 20, 2 }, { 30, 0, 2 } },
		{ { 99, 99, 2 }, { 16, 14, 2 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(profile_deinit) struct profile profile;

		build_profile(&profile, "timer");
		for (uint32_t line = 0; line < 3; line++)
			build_ranked_line(&profile, line, cases[i][0][line]);
		profile_prune(&profile, 32);
		for (uint32_t line = 0; line < 3; line++)
			assert_int_equal(rows_of_ranked_line(&profile, line), cases[i][1][line]);
	}
}

static void pruning_drops_no_shared_line_that_there_was_room_for(void **state)
{
	for (uint64_t round = 0, seed = 21; round < ROUNDS; round++) {
		cleanup(profile_deinit) struct profile profile;
		uint32_t most = 1 + random_below(&seed, 100), room = most, rows[12];
		bool lost = false;

		build_profile(&profile, "timer");
		for (uint32_t i = 0; i < ARRAY_SIZE(rows); i++) {
			rows[i] = 1 + random_below(&seed, random_below(&seed, 6) ? 4 : 100);
			build_ranked_line(&profile, i, rows[i]);
		}
		profile_prune(&profile, most);
		assert_valid(&profile);
		assert_true(rows_of_ranked_line(&profile, 0) >= MIN(rows[0], (most + 1) / 2));
		for (uint32_t i = 0; i < ARRAY_SIZE(rows); i++) {
			uint32_t kept = rows_of_ranked_line(&profile, i);
			uint32_t line = line_at(&profile, 0x1000 * (i + 1));

			/* It is whole if the stronger lines left room for it. */
			assert_true(kept <= room && (kept == rows[i]) == (rows[i] <= room));
			/* If not, it does not shut the weaker ones out. */
			if (kept < rows[i] && room > 1 && i + 1 < ARRAY_SIZE(rows))
				assert_true(kept < room);
			assert_int_equal(profile.lines.rows[line].partial, kept && kept < rows[i]);
			lost |= kept < rows[i];
			room -= kept;
		}
		assert_int_equal(profile.caveats.count, lost);
	}
}

static void pruning_keeps_any_profile_valid_and_within_bounds(void **state)
{
	for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
		cleanup(profile_deinit) struct profile profile;
		uint32_t most = random_below(&seed, 12);

		random_profile(&profile, &seed, 12);

		uint32_t hits = profile.hits.count;

		profile_prune(&profile, most);
		assert_valid(&profile);
		assert_true(profile.accesses.count <= most);
		assert_int_equal(profile.hits.count, hits);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_schema_covers_every_table_and_byte),
		cmocka_unit_test(merging_into_nothing_copies),
		cmocka_unit_test(merging_adds_the_counters_of_equal_keys),
		cmocka_unit_test(hosts_match_by_name_and_never_by_address),
		cmocka_unit_test(only_engines_that_measure_alike_merge),
		cmocka_unit_test(pruning_drops_quiet_lines_and_what_only_they_needed),
		cmocka_unit_test(pruning_gives_up_buddies_then_weak_lines_then_rows),
		cmocka_unit_test(a_line_that_does_not_fit_leaves_room_for_cooler_ones),
		cmocka_unit_test(pruning_drops_no_shared_line_that_there_was_room_for),
		cmocka_unit_test(pruning_keeps_any_profile_valid_and_within_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
