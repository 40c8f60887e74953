/* Loop removal, and branches above a call chain. */
#include <string.h>

#include "analyze/callers/history.h"
#include "analyze/callers/loops.h"
#include "unit/builder.h"
#include "unit/unit.h"

#define MOST_ITEMS 64

static bool repeats(const char *text, size_t length, size_t times)
{
	for (size_t i = 1; i < times; i++)
		if (memcmp(text, text + i * length, length) != 0)
			return false;
	return true;
}

/* The plain reference: tries every body and count, longest cover first. "abab" is "2(ab)". */
static void reference(FILE *out, const char *text, size_t size)
{
	for (size_t cover = size; cover > 1; cover--) {
		for (size_t length = 1; length < cover; length++) {
			if (cover % length || !repeats(text, length, cover / length))
				continue;
			fprintf(out, "%zu(", cover / length);
			reference(out, text, length);
			fputc(')', out);
			reference(out, text + cover, size - cover);
			return;
		}
	}
	if (size) {
		fputc(*text, out);
		reference(out, text + 1, size - 1);
	}
}

/* Letters become items that differ only from bit `shift` up. */
static char *collapsed_text(const char *text, unsigned int shift)
{
	cleanup(collapsed_deinit) struct collapsed result;
	uint64_t items[MOST_ITEMS] = {};
	char *written;
	size_t size;
	FILE *out = open_memstream(&written, &size);

	for (size_t i = 0; text[i]; i++)
		items[i] = (uint64_t)(text[i] - 'a') << shift;
	collapse_loops(&result, items, strlen(text));
	for (size_t i = 0; i < result.kept.count; i++) {
		vec_for_each(loop, &result.loops)
			if (loop->start == i)
				fprintf(out, "%u(", loop->iterations);
		fputc(text[result.kept.items[i]], out);
		vec_for_each(loop, &result.loops)
			if (loop->start + loop->length == i + 1)
				fputc(')', out);
	}
	fclose(out);
	return written;
}

/* Appends the expansion to `end`, and gives the rest of the text. */
static const char *expand(const char *text, char **end)
{
	while (*text && *text != ')') {
		char *open;
		unsigned long times = strtoul(text, &open, 10);

		if (!times)
			*(*end)++ = *text++;
		while (times--)
			text = expand(open + 1, end) + 1;
	}
	return text;
}

static void known_loops(void **state)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "a", "a" },
		{ "aaaa", "4(a)" },
		{ "abcab", "abcab" },
		{ "xababay", "x2(ab)ay" },
		{ "aabaabc", "2(2(a)b)c" },
		{ "aabaaab", "2(a)b3(a)b" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *text = collapsed_text(cases[i][0], 0);

		assert_string_equal(text, cases[i][1]);
	}
}

/* Random letters, mixed with copies of what came just before. */
static void random_stack(char *text, uint64_t *seed)
{
	size_t size = random_below(seed, MOST_ITEMS + 1), letters = 1 + random_below(seed, 6);

	for (size_t at = 0; at < size;) {
		size_t back = random_below(seed, 6), copied = random_below(seed, 12);

		if (!back || back > at)
			text[at++] = 'a' + random_below(seed, letters);
		for (; back && back <= at && copied && at < size; copied--, at++)
			text[at] = text[at - back];
	}
	text[size] = '\0';
}

static void loop_removal_equals_the_reference_and_loses_nothing(void **state)
{
	uint64_t seed = 4;

	for (int round = 0; round < 5000; round++) {
		char text[MOST_ITEMS + 1], expanded[MOST_ITEMS + 1] = {}, *end = expanded;
		autofree char *expected = NULL;
		size_t size;
		FILE *out = open_memstream(&expected, &size);

		random_stack(text, &seed);
		reference(out, text, strlen(text));
		fclose(out);

		autofree char *found = collapsed_text(text, random_below(&seed, 62));

		assert_string_equal(found, expected);
		expand(found, &end);
		assert_string_equal(expanded, text);
	}
}

/* Function N is at N * 0x100. */
static uint32_t code_at(struct profile *profile, uint64_t offset)
{
	autofree char *name = xasprintf("f%u", (unsigned int)(offset >> 8));

	return build_code(profile, offset, name);
}

/* Both lists are newest first and end with 0; branches are pairs of offsets. */
static void check_chain(const uint64_t *branches, const uint64_t *callers,
			struct chain_options options, const char *expected)
{
	cleanup(chain_deinit) struct chain chain = {};
	struct profile profile;
	size_t steps = 0, depth = 0, size;
	autofree char *text = NULL;
	FILE *out = open_memstream(&text, &size);

	build_profile(&profile, "lbr");

	struct path path = { .code = code_at(&profile, 0x999) };

	while (branches[steps])
		steps += 2;
	for (; steps; steps -= 2)
		path.step =
			table_id(&profile.steps, .from = code_at(&profile, branches[steps - 2]),
				 .to = code_at(&profile, branches[steps - 1]), .older = path.step);
	while (callers[depth])
		depth++;
	while (depth--)
		path.stack = table_id(&profile.stacks, .code = code_at(&profile, callers[depth]),
				      .caller = path.stack);

	assert_int_equal(chain_of_path(&chain, &profile, &path, &options), 1);
	for (size_t i = 1; i < chain.count; i++) {
		const struct link *link = &chain.items[options.caller_order ? chain.count - i : i];

		if (link->kind == LINK_LOOP)
			fprintf(out, " %ux%u", link->iterations, link->length);
		else
			fprintf(out, " %x%s", (unsigned int)profile.codes.rows[link->code].offset,
				link->kind == LINK_BRANCH ? ">" : "");
	}
	fclose(out);
	assert_string_equal(text, expected);
	profile_deinit(&profile);
}

#define LIST(...) ((const uint64_t[]){ __VA_ARGS__, 0 })
#define PLAIN ((struct chain_options){})

static void a_call_in_both_stack_and_chain_appears_once(void **state)
{
	check_chain(LIST(0x210, 0x900, 0x110, 0x200), LIST(0x214, 0x114, 0x334), PLAIN,
		    " 210> 110> 334");
	/* A jump just before the call is not the call. */
	check_chain(LIST(0x210, 0x900, 0x10e, 0x140), LIST(0x214, 0x114), PLAIN, " 210> 10e> 114");
	/* Nor is an earlier call from the same place, which has returned. */
	check_chain(LIST(0x980, 0x915, 0x910, 0x900), LIST(0x914, 0x114), PLAIN,
		    " 980> 910> 914 114");
	/* Collapsing a recursion must not bring its calls back. */
	check_chain(LIST(0x910, 0x900, 0x910, 0x900), LIST(0x914, 0x914, 0x114), PLAIN,
		    " 2x1 910> 114");
}

static void a_loop_comes_before_its_body_in_both_orders(void **state)
{
	const uint64_t *branches = LIST(0x920, 0x910, 0x920, 0x910, 0x930, 0x908, 0x920, 0x910,
					0x920, 0x910, 0x930, 0x908, 0x904, 0x930);

	check_chain(branches, LIST(0x114), PLAIN, " 2x2 2x1 920> 930> 904> 114");
	check_chain(branches, LIST(0x114), (struct chain_options){ .caller_order = true },
		    " 114 904> 2x2 930> 2x1 920>");
	check_chain(branches, LIST(0x114), (struct chain_options){ .max_stack = 3 },
		    " 2x2 2x1 920> 930>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(known_loops),
		cmocka_unit_test(loop_removal_equals_the_reference_and_loses_nothing),
		cmocka_unit_test(a_call_in_both_stack_and_chain_appears_once),
		cmocka_unit_test(a_loop_comes_before_its_body_in_both_orders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
