/* The text formats, and the small pure pieces, of user/symbols. */
#include "unit.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "symbols/code/demangle.h"
#include "symbols/code/jitdump.h"
#include "symbols/code/jitmap.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/intervals.h"
#include "symbols/machine/kallsyms.h"
#include "symbols/proc/procmaps.h"

/* Under `make fuzz`, each input of these tests is also a seed for a target. */
static void offer_seed(const char *target, const char *text)
{
	const char *corpus = getenv("FUZZ_SEEDS");
	autofree char *path = xasprintf("%s/%s/text-%zu", corpus ?: "", target, strlen(text));
	autofclose FILE *seed = corpus ? fopen(path, "w") : NULL;

	if (seed)
		fputs(text, seed);
}

static FILE *file_of(const char *text)
{
	offer_seed("names", text);
	return fmemopen((void *)text, strlen(text), "r");
}

static void intervals_match_a_scan(void **state)
{
	for (uint64_t round = 0; round < 300; round++) {
		struct interval all[24];
		struct intervals intervals = {};
		uint64_t seed = round, count = random_below(&seed, ARRAY_SIZE(all));

		for (uint64_t i = 0; i < count; i++) {
			uint64_t start = random_below(&seed, 50);

			all[i] = (struct interval){ start, start + random_below(&seed, 20), i };
			intervals_add(&intervals, all[i].start, all[i].end, i);
		}
		intervals_seal(&intervals);
		for (uint64_t address = 0, value; address < 72; address++) {
			const struct interval *best = NULL;

			for (const struct interval *at = all; at < all + count; at++)
				if (at->start <= address && address < at->end &&
				    (!best || at->start > best->start ||
				     (at->start == best->start && at->end <= best->end)))
					best = at;
			assert_int_equal(intervals_find(&intervals, address, &value), !!best);
			if (best)
				assert_int_equal(value, best->value);
		}
		intervals_deinit(&intervals);
	}
}

static void maps_lines(void **state)
{
	char file[] = "7f00-9f00 r-xs 00002000 103:0a 77    /opt/my app/a\\012b (deleted)\n";
	char anonymous[] = "1000-2000 rw-p 00000000 00:00 0 \n";
	char backwards[] = "2000-1000 rw-p 00000000 00:00 0\n", cut[] = "1000-2000 rw";
	struct mapping mapping;

	offer_seed("maps", file);
	offer_seed("maps", anonymous);
	assert_true(procmaps_parse(file, &mapping));
	assert_string_equal(mapping.path, "/opt/my app/a\nb (deleted)");
	assert_true(mapping.start == 0x7f00 && mapping.end == 0x9f00 && mapping.offset == 0x2000);
	assert_true(mapping.major == 0x103 && mapping.minor == 10 && mapping.inode == 77);
	assert_true(mapping.shared && mapping.prot == (PROT_READ | PROT_EXEC));
	assert_true(procmaps_parse(anonymous, &mapping));
	assert_string_equal(mapping.path, "");
	assert_false(procmaps_parse(backwards, &mapping));
	assert_false(procmaps_parse(cut, &mapping));
}

static void jit_maps_as_runtimes_write_them(void **state)
{
	autofclose FILE *file = file_of("\ufeff1000 100 old\n"
					"0x0000000000001010 0x200 int Main.run(int[])\r\n"
					"not an entry\n\n2000 -1 negative\n2000 10\n"
					"3000\t8\tno newline");
	struct jit_symbol symbols[] = { { .address = 0x100f },
					{ .address = 0x101f },
					{ .address = 0x1100 },
					{ .address = 0x2000 },
					{ .address = 0x3007 } };
	const char *names[] = { "old", "", "int Main.run(int[])", "", "no newline" };

	jitmap_resolve(file, symbols, ARRAY_SIZE(symbols));
	assert_int_equal(symbols[2].start, 0x1010);
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		assert_string_equal(symbols[i].name ?: "", names[i]);
		free(symbols[i].name);
	}
}

static void overlapping_jit_entries_must_agree(void **state)
{
	for (uint64_t round = 0; round < 100; round++) {
		autofclose FILE *file = tmpfile();
		struct jit_symbol symbols[64] = {};
		uint64_t seed = round, count = 1 + random_below(&seed, ARRAY_SIZE(symbols));
		int names[128] = {}; /* -1 where they differ */

		for (int entry = 1; entry < 12; entry++) {
			uint64_t start = random_below(&seed, 64), size = random_below(&seed, 30);
			int name = 1 + random_below(&seed, 3);

			fprintf(file, "%" PRIx64 " %" PRIx64 " %d\n", start, size, name);
			for (int *at = names + start; size--; at++)
				*at = *at && *at != name ? -1 : name;
		}
		for (uint64_t i = 0; i < count; i++)
			symbols[i].address = i;
		rewind(file);
		jitmap_resolve(file, symbols, count);
		for (uint64_t i = 0; i < count; i++) {
			assert_int_equal(strtol(symbols[i].name ?: "0", NULL, 10),
					 MAX(names[i], 0));
			free(symbols[i].name);
		}
	}
}

static const char *kernel_name(const struct kallsyms *kallsyms, uint64_t address,
			       const char **module)
{
	struct elf_symbol symbol;

	return kallsyms_find(kallsyms, address, &symbol, module) ? symbol.name : "";
}

struct dump {
	uint64_t words[256];
	size_t count;
};

#define TEXT(letter) ((uint64_t)(letter)) /* a string of one letter, padded to a word */
#define RECORD(dump, kind, ...)                                   \
	add_record(dump, kind, (const uint64_t[]){ __VA_ARGS__ }, \
		   sizeof((const uint64_t[]){ __VA_ARGS__ }))
#define LOAD(dump, address, size, number, name) \
	RECORD(dump, 0, 0, 0, address, size, number, TEXT(name))
/* A path of seven letters fills its word. */
#define LINE(address, line, letter) address, line, TEXT(letter) * 0x01010101010101

static void add_record(struct dump *dump, uint32_t kind, const uint64_t *body, size_t size)
{
	dump->words[dump->count] = kind | (size + 16) << 32;
	memcpy(&dump->words[dump->count + 2], body, size);
	dump->count += 2 + size / sizeof(*body);
}

/* "name@file:line" for each address. */
static char *resolve_dump(const struct dump *dump, size_t size)
{
	static const uint64_t addresses[] = { 0x1000, 0x1050, 0x1100, 0x2000,
					      0x2080, 0x3000, 0x4000, 0x5050 };
	struct jit_symbol symbols[ARRAY_SIZE(addresses)] = {};
	autofree void *bytes = memcpy(xcalloc(size + 1, 1), dump->words, size);
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		symbols[i].address = addresses[i];
	jitdump_resolve(reader_of(bytes, size), symbols, ARRAY_SIZE(symbols));
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		autofree char *name = symbols[i].name, *file = symbols[i].file;

		fprintf(out, "%s", name ?: "-");
		if (file)
			fprintf(out, "@%c:%u", file[0], symbols[i].line);
		fputc(' ', out);
	}
	fclose(out);
	return text;
}

static void jit_dumps_with_either_kind_of_line_address(void **state)
{
	for (uint64_t bias = 0; bias <= 64; bias += 64) {
		struct dump dump = { { 0x14a695444, 40 }, 5 };

		RECORD(&dump, 2, 0x1000, 2, LINE(0x1000 + bias, 3, 'x'),
		       LINE(0x1050 + bias, 4, 'y'));
		RECORD(&dump, 4, 0);
		LOAD(&dump, 0x1000, 0x100, 1, 'a');
		/* Compiled again in the same place, and then partly replaced. */
		RECORD(&dump, 2, 0x2000, 1, LINE(0x2000 + bias, 5, 'x'));
		LOAD(&dump, 0x2000, 0x100, 2, 'b');
		RECORD(&dump, 2, 0x2000, 1, LINE(0x2000 + bias, 6, 'x'));
		LOAD(&dump, 0x2000, 0x100, 3, 'b');
		LOAD(&dump, 0x2080, 0x100, 4, 'c');
		/* A line outside the code, and a path that is not text. */
		RECORD(&dump, 2, 0x3000, 2, LINE(0x3000 + bias, 7, 'x'), LINE(0x9000, 8, 'x'));
		LOAD(&dump, 0x3000, 0x100, 5, 'd');
		RECORD(&dump, 2, 0x4000, 1, LINE(0x4000 + bias, 9, '\3'));
		LOAD(&dump, 0x4000, 0x100, 6, 'e');
		RECORD(&dump, 1, 0, 0, 0x1000, 0x5000, 0x100, 1);

		size_t size = dump.count * sizeof(uint64_t);
		autofree char *whole = resolve_dump(&dump, size),
			      *cut = resolve_dump(&dump, size - 1);

		assert_string_equal(whole, "a@x:3 a@y:4 - b - d e a@y:4 ");
		assert_string_equal(cut, "a@x:3 a@y:4 - b - d e - ");
		for (size_t at = 0; at < size; at++) {
			struct dump damaged = dump;

			((uint8_t *)damaged.words)[at] ^= 0xff;
			free(resolve_dump(&damaged, size));
			free(resolve_dump(&dump, at));
		}
	}
}

static void kernel_symbols(void **state)
{
	autofclose FILE *file =
		file_of("0000000000001000 A per_cpu_offset\n"
			"ffffffff81000000 T startup\nffffffff81000000 T _text\n"
			"ffffffff81000100 t __pfx_read\nffffffff81000110 t __do_read\n"
			"ffffffff81000110 T read\nffffffff81000200 T _etext\n"
			"ffffffff82000000 D jiffies\nffffffff82000040 B _end\n"
			"ffffffffc0800000 t xfs_read\t[xfs]\n"
			"ffffffffc0000000 t ext4_read\t[ext4]\n");
	struct kallsyms kallsyms = {};
	const char *module;

	kallsyms_read(&kallsyms, file);
	assert_int_equal(kallsyms.text, 0xffffffff81000000);
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff81000001, &module), "startup");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff810001ff, &module), "read");
	assert_null(module);
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff81000200, &module), "");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff82000008, &module), "jiffies");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffffc0000020, &module), "ext4_read");
	assert_string_equal(module, "[ext4]");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffffc0400000, &module), "");
	assert_string_equal(kernel_name(&kallsyms, 0xffff888000000000, &module), "");
	assert_false(kallsyms.hidden);
	kallsyms_deinit(&kallsyms);
}

static void hidden_kernel_symbols_name_nothing(void **state)
{
	autofclose FILE *file = file_of("0000000000000000 T _text\n0000000000000000 T read\n");
	struct kallsyms kallsyms = {};
	const char *module;

	kallsyms_read(&kallsyms, file);
	assert_true(kallsyms.hidden);
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff81000000, &module), "");
	kallsyms_deinit(&kallsyms);
}

static void demangling(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4tillIlE4ringEi", "shop::till<long>::ring(int)" },
		{ "_ZN4till4shop4ring17h0123456789abcdefE", "till::shop::ring" },
		{ "_RNvNtCs1234_4till4shop4ring", "till::shop::ring" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "main.(*till).ring", "main.(*till).ring" },
		{ "_Znwm@plt", "operator new(unsigned long)@plt" },
		{ "_Znot", "_Znot" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *plain = demangle(cases[i][0]);

		assert_string_equal(plain, cases[i][1]);
	}
}

/* Each parameter is a pair of the one before, so the plain name would take terabytes. */
static void a_name_that_explodes_stays_mangled(void **state)
{
	char name[1024] = "_Z1f1pIiiE";

	for (int i = 0; i < 36; i++) {
		char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		sprintf(name + strlen(name), "S_IS%c_S%c_E", previous, previous);
	}

	autofree char *plain = demangle(name);

	assert_string_equal(plain, name);
}

static void build_ids(void **state)
{
	struct build_id brief = { "abcd" }, padded = { "abcd0000" }, other = { "abcd0001" },
			none = {};

	assert_true(build_id_equal(&brief, &padded));
	assert_false(build_id_equal(&brief, &other));
	assert_false(build_id_equal(&none, &none));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_match_a_scan),
		cmocka_unit_test(maps_lines),
		cmocka_unit_test(jit_maps_as_runtimes_write_them),
		cmocka_unit_test(overlapping_jit_entries_must_agree),
		cmocka_unit_test(jit_dumps_with_either_kind_of_line_address),
		cmocka_unit_test(kernel_symbols),
		cmocka_unit_test(hidden_kernel_symbols_name_nothing),
		cmocka_unit_test(demangling),
		cmocka_unit_test(a_name_that_explodes_stays_mangled),
		cmocka_unit_test(build_ids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
