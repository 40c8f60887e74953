#include "unit/unit.h"

#include "base/cpulist.h"
#include "base/reader.h"
#include "base/sentence.h"
#include "base/suggest.h"
#include "base/table.h"
#include "base/text.h"
#include "base/vec.h"

static void table_agrees_with_an_array(void **state)
{
	struct row {
		uint32_t key, total;
	};
	uint32_t totals[5000] = {};
	TABLE(struct row) table;
	uint64_t seed = 1;

	table_init(&table.table, sizeof(struct row), sizeof(uint32_t));
	for (int i = 0; i < 10000; i++) {
		uint32_t key = random_below(&seed, ARRAY_SIZE(totals));

		totals[key]++;
		table_get(&table, .key = key)->total++;
	}
	for (uint32_t key = 0; key < ARRAY_SIZE(totals); key++)
		assert_int_equal(table.rows[table_find(&table.table, &key)].total, totals[key]);
	table_deinit(&table.table);
}

static void names_stay_text(void **state)
{
	autofree char *text = text_printable("a\033[2J\n\xff\xc2\x9b \xe6\x97\xa5");

	assert_string_equal(text, "a\\x1b[2J\\x0a\\xff\\xc2\\x9b \xe6\x97\xa5");
	assert_int_equal(text_width("a\xe6\x97\xa5"), 3);
	assert_int_equal(text_fit("a\xe6\x97\xa5", 2), 1);
}

static void sentences_grow_and_start_again(void **state)
{
	const char *const names[] = { "one", NULL, "two" };
	autofree char *list = words_join(WORDS(names));
	struct sentence sentence = {};

	for (int i = 0; i < 1000; i++)
		sentence_add(&sentence, "%03d", i);

	autofree char *text = sentence_finish(&sentence), *empty = sentence_finish(&sentence);

	assert_int_equal(strlen(text), 3000);
	assert_string_equal(text + 2994, "998999");
	assert_string_equal(empty, "");
	assert_string_equal(list, "one, two");
}

static void reader_stops_at_the_end(void **state)
{
	struct reader reader = reader_of("\x01\x02x\0yz", 6);

	assert_int_equal(read_u16(&reader), 0x201);
	assert_string_equal(read_string(&reader), "x");
	assert_false(reader.overrun);
	assert_null(read_array(&reader, UINT64_MAX / 2 + 1, 2));
	assert_true(reader.overrun);
	assert_string_equal(read_string(&reader), "");
}

static void cpu_lists(void **state)
{
	struct cpulist list;

	assert_true(cpulist_parse(&list, " 0, 2 - 4,64\n"));
	assert_int_equal(list.words[0], 0x1d);
	assert_true(cpulist_has(&list, 64));
	assert_false(cpulist_parse(&list, "3-1"));
	assert_false(cpulist_parse(&list, "1,x"));
	assert_false(cpulist_parse(&list, "99999"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_an_array),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(sentences_grow_and_start_again),
		cmocka_unit_test(reader_stops_at_the_end),
		cmocka_unit_test(cpu_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
