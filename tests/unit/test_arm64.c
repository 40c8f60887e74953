/* Recipes for the arm64 code of arm64_code.s. Registers go by their numbers. */
#include "unit/recipes.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "base/alloc.h"

enum {
	FRAME = 29,
	LINK,
	STACK
};

static struct code_bytes text;
static Elf_Data *symbols;
static const char *names;

/* By its name, or with NULL the function that holds the address. */
static GElf_Sym find_symbol(const char *name, uint64_t address)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		symbol.st_value += text.start;
		if (name ? !strcmp(names + symbol.st_name, name)
			 : address - symbol.st_value < symbol.st_size)
			return symbol;
	}
	fail_msg("no symbol for %s", name ?: "an address");
	return symbol;
}

static uint64_t label(const char *name)
{
	return find_symbol(name, 0).st_value;
}

static struct code_bytes code_from(uint64_t start, size_t size)
{
	return (struct code_bytes){ start, size, text.bytes + (start - text.start), text.arch };
}

static struct code_bytes scan(struct boundaries *boundaries, uint64_t address)
{
	GElf_Sym function = find_symbol(NULL, address);
	struct code_bytes code = code_from(function.st_value, function.st_size);

	boundaries_init(boundaries, &code, read_own, &text);
	return code;
}

/* For an interrupt that many instructions after the label. */
static struct recipe recipe_at(const char *name, int later)
{
	cleanup(boundaries_deinit) struct boundaries boundaries;
	struct code_bytes function = scan(&boundaries, label(name));
	struct recipe recipe;

	sampled_ip = label(name) + 4L * later;
	recipe_build(&recipe, &text, &boundaries, sampled_ip, false);
	recipe_build(&fell_in, &text, &boundaries, sampled_ip, true);
	add_from_region(&recipe, &function, &boundaries, sampled_ip);
	return recipe;
}

/* The index of the labelled instruction's access, which the recipe must have. */
static int access_of(const struct recipe *recipe, const char *name, int kind, int size)
{
	for (int i = 0; i < recipe->access_count; i++) {
		if (sampled_ip + recipe->access[i].ip != label(name))
			continue;
		assert_int_equal(recipe->access[i].kind, kind);
		assert_int_equal(recipe->access[i].size, size);
		return i;
	}
	fail_msg("%s is not blamed", name);
	return 0;
}

static struct footprint footprint_at(const char *name)
{
	struct code_bytes code = code_from(label(name), text.start + text.size - label(name));

	return instruction_footprint(&code);
}

static void an_access_is_blamed_from_either_side(void **state)
{
	for (int after = 0; after <= 1; after++) {
		struct recipe r = recipe_at("atomic", after);

		assert_int_equal(access_of(&r, "atomic", ACCESS_RMW, 8), 0);
		assert_int_equal(ADDRESS(r, 0, [1] = 0x5000), 0x5000);
		assert_int_equal(r.access[0].done, after);
		assert_int_equal(sampled_ip + r.blame, label("atomic"));

		r = recipe_at("pair", after);
		assert_int_equal(
			ADDRESS(r,
				access_of(&r, "pair", ACCESS_LOAD, 16), [0] = 0x5000 + 16 * after),
			0x5000);
		r = recipe_at("before", after);
		assert_int_equal(
			ADDRESS(r,
				access_of(&r, "before", ACCESS_STORE, 4), [1] = 0x5004 - 4 * after),
			0x5000);
		r = recipe_at("vectors", after);
		assert_int_equal(ADDRESS(r, access_of(&r, "vectors", ACCESS_STORE, 64),
					 [6] = 0x5000 + 64 * after),
				 0x5000);

		r = recipe_at("fence", after);
		assert_int_equal(ADDRESS(r, access_of(&r, "fenced", ACCESS_STORE, 8), [0] = 0x5000),
				 0x5000);
	}
}

static void a_narrow_index_is_extended(void **state)
{
	struct recipe r = recipe_at("narrow", 0);

	assert_int_equal(
		ADDRESS(r,
			access_of(&r, "narrow", ACCESS_LOAD, 8), [0] = 0x5000, [1] = 0x7fffffffe),
		0x4ff0);
}

static void a_lost_pointer_is_read_again_from_its_half_of_a_pair(void **state)
{
	uint64_t frame[4] = { 1, 2, 3, 0x5000 };
	struct recipe r = recipe_at("reloaded", 1);

	assert_int_equal(
		ADDRESS(r, access_of(&r, "reloaded", ACCESS_LOAD, 2), [STACK] = (uintptr_t)frame),
		0x5006);
}

static void an_exclusive_loop_is_one_update(void **state)
{
	for (int later = 0; later <= 4; later++) {
		struct recipe r = recipe_at("add_load", later);

		assert_int_equal(r.access_count, 1);
		assert_int_equal(r.nearby_count, 0);
		assert_int_equal(ADDRESS(r, access_of(&r, "add_load", ACCESS_RMW, 8), [0] = 0x5000),
				 0x5000);
	}
	for (int later = 0; later <= 3; later++) {
		struct recipe r = recipe_at("lock_load", later);

		assert_int_equal(r.access_count, 1);
		access_of(&r, "lock_load", ACCESS_RMW, 4);
	}

	struct recipe alone = recipe_at("wait_load", 1);

	access_of(&alone, "wait_load", ACCESS_LOAD, 4);
	assert_true(footprint_at("lock_load").may_lock && footprint_at("swap").may_lock);
	assert_false(footprint_at("add_load").may_lock || footprint_at("atomic").may_lock);
}

static void a_branch_on_a_register_is_tested_again(void **state)
{
	struct recipe r = recipe_at("joined", 0);
	const struct recipe_comparison *test = &r.comparison;
	enum {
		ZERO = 4
	};

	assert_int_equal(r.access_count, 0);
	assert_int_equal(fell_in.access_count, 1);
	assert_true(test->left.base == 3 && test->left.size == 4 && !test->subtracts);
	assert_true(test->right.base == REGISTER_NONE && test->right.displacement == 4);
	assert_true(r.fell_in_if & 1 && !(r.fell_in_if >> ZERO & 1));
}

static void an_outlined_atomic_is_its_callers(void **state)
{
	for (int later = 0; later < 9; later++) {
		struct recipe r = recipe_at("swap", later);

		assert_true(r.access_count == 1 && r.access[0].outlined && !r.nearby_count);
		assert_true(r.access[0].kind == ACCESS_RMW && r.access[0].size == 4);
		assert_int_equal(ADDRESS(r, 0, [2] = 0x5000), 0x5000);
	}

	/* The flag may share a line with anything, and reading it is the routine's own doing. */
	struct recipe r = recipe_at("flag", 1);

	assert_false(r.access[access_of(&r, "flag", ACCESS_LOAD, 1)].outlined);
	assert_int_equal(ADDRESS(r, 0), (sampled_ip & ~0xfffULL) + 4096 + 8);
	assert_false(recipe_at("follows_outlined", 0).access[0].outlined);

	cleanup(boundaries_deinit) struct boundaries caller;

	scan(&caller, label("calls_outlined"));
	assert_true(may_be_lock_function(&caller));
	assert_int_equal((uint32_t)caller.saved, 3U << FRAME | 3U << 19);
}

static void callers_are_in_the_link_register_or_the_frame(void **state)
{
	uint64_t frame[2] = { 0, 0x7000 };
	struct unwind_rule leaf = { .kind = UNWIND_STACK };
	struct unwind_rule saved = { .kind = UNWIND_STACK, .offset = 32, .return_slot = -3 };
	struct recipe recipes[] = { recipe_at("atomic", 0), recipe_at("atomic", 0),
				    recipe_at("swap", 0) };
	const int holders[] = { LINK, STACK, FRAME };

	for (int i = 0; i < 3; i++) {
		uint64_t values[VALUE_COUNT] = {};

		values[holders[i]] = i ? (uintptr_t)frame : 0x7000;
		recipe_add_caller(&recipes[i], text.arch, i == 1 ? &saved : &leaf);
		assert_int_equal(value_of(&recipes[i], recipes[i].caller, values), 0x7000);
	}
}

static void a_write_through_a_copy_of_the_pointer_is_seen(void **state)
{
	assert_int_equal(footprint_at("reads_then_locks").then_writes, 0xfULL << (32 - 12));
}

static void a_jump_table_ends_at_its_range_check(void **state)
{
	cleanup(boundaries_deinit) struct boundaries boundaries;

	scan(&boundaries, label("switches"));
	assert_true(boundaries_at(&boundaries, label("first")) & MARK_OPEN);
	assert_true(boundaries_at(&boundaries, label("second")) & MARK_OPEN);
	assert_int_equal(boundaries_at(&boundaries, label("unlisted")), MARK_START);
}

static void an_unknown_instruction_may_change_anything(void **state)
{
	struct instruction decoded;
	struct disassembly shown;

	assert_true(instruction_decode(&decoded, &text, label("unknown")));
	assert_true(decoded.writes == UINT32_MAX && decoded.writes_flags);
	assert_false(instruction_decode(&decoded, &text, label("unknown") + 2));
	disassemble(&shown, &text, label("unknown"));
	assert_string_equal(shown.text, ".inst  0x02000000");
	disassemble(&shown, &text, label("unknown") + 4);
	assert_string_equal(shown.text, "str    x0, [x1]");
	disassemble(&shown, &text, label("atomic"));
	assert_string_equal(shown.text, "ldaddal x0, x0, [x1]");
}

static Elf *open_code(const char *program)
{
	autofree char *path = xasprintf("%s.o", program);
	GElf_Shdr header;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ, NULL);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = elf_getdata(section, NULL);

		gelf_getshdr(section, &header);
		if (header.sh_flags & SHF_EXECINSTR)
			text = (struct code_bytes){ 0x10000, data->d_size, data->d_buf,
						    arch_from_elf(EM_AARCH64) };
		if (header.sh_type == SHT_SYMTAB) {
			symbols = data;
			names = elf_strptr(elf, header.sh_link, 0);
		}
	}
	return elf;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_access_is_blamed_from_either_side),
		cmocka_unit_test(a_narrow_index_is_extended),
		cmocka_unit_test(a_lost_pointer_is_read_again_from_its_half_of_a_pair),
		cmocka_unit_test(an_exclusive_loop_is_one_update),
		cmocka_unit_test(a_branch_on_a_register_is_tested_again),
		cmocka_unit_test(an_outlined_atomic_is_its_callers),
		cmocka_unit_test(callers_are_in_the_link_register_or_the_frame),
		cmocka_unit_test(a_write_through_a_copy_of_the_pointer_is_seen),
		cmocka_unit_test(a_jump_table_ends_at_its_range_check),
		cmocka_unit_test(an_unknown_instruction_may_change_anything),
	};
	Elf *elf = open_code(argv[0]);
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	elf_end(elf);
	return failed;
}
