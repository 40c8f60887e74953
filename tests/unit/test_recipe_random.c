/* Properties of recipes, on random code and random bytes. */
#include "unit/recipes.h"

#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"

#define PUT(at, ...) \
	((at) = mempcpy(at, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ })))

static uint8_t random_register(uint64_t *seed)
{
	/* rax, rcx, rdx, rsi and rdi, as instructions number them. */
	return (uint8_t[]){ 0, 1, 2, 6, 7 }[random_below(seed, 5)];
}

static uint8_t *random_arithmetic(uint8_t *at, uint64_t *seed)
{
	uint8_t to = random_register(seed), from = random_register(seed), byte = random_next(seed);
	uint8_t rex = random_below(seed, 4) ? 0x48 : 0x40, both = 0xc0 | to << 3 | from;

	switch (random_below(seed, 10)) {
	case 0: /* mov */
		return PUT(at, rex, 0x8b, both);
	case 1: /* add */
		return PUT(at, rex, 0x03, both);
	case 2: /* sub */
		return PUT(at, rex, 0x2b, both);
	case 3: /* add a constant */
		return PUT(at, rex, 0x83, 0xc0 | to, byte);
	case 4: /* shl */
		return PUT(at, rex, 0xc1, 0xe0 | to, byte % 8);
	case 5: /* imul by a constant */
		return PUT(at, rex, 0x6b, both, byte);
	case 6: /* movsxd */
		return PUT(at, 0x48, 0x63, both);
	case 7: /* lea */
		return PUT(at, rex, 0x8d, 0x44 | to << 3,
			   (byte & 0xc0) | from << 3 | random_register(seed), byte);
	case 8: /* load from a stack slot */
		return PUT(at, rex, 0x8b, 0x45 | to << 3, -8 * (1 + byte % 4));
	default: /* xor, which cannot be traced */
		return PUT(at, rex, 0x33, both);
	}
}

struct run {
	uint64_t slots[4];
	uint64_t values[VALUE_COUNT];
	uint64_t address;
};

/* Runs code on the CPU, with rbp just above the slots. It leaves the true address in r8. */
static void execute(const uint8_t *code, struct run *run)
{
	register uint64_t address __asm__("r8");
	uint64_t *v = run->values;

	v[RBP] = (uintptr_t)v;
	__asm__ volatile("sub $128, %%rsp; push %%rbp; mov %[frame], %%rbp; call *%[code];"
			 "pop %%rbp; add $128, %%rsp"
			 : "+a"(v[RAX]), "+c"(v[RCX]), "+d"(v[RDX]), "+S"(v[RSI]), "+D"(v[RDI]),
			   "=&r"(address)
			 : [frame] "b"(v), [code] "r"(code)
			 : "memory", "cc");
	run->address = address;
}

static void recipes_agree_with_the_cpu(void **state)
{
	uint8_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int traced = 0;

	for (uint64_t round = 0, seed = 5; round < 20000; round++) {
		uint8_t code[128], *at = code;
		struct run run = {};

		for (uint64_t i = random_below(&seed, 8); i; i--)
			at = random_arithmetic(at, &seed);

		uint8_t to = random_register(&seed), byte = random_next(&seed);
		uint8_t operand =
			(byte & 0xc0) | random_register(&seed) << 3 | random_register(&seed);
		uint8_t *real = mempcpy(page, code, at - code);
		uint8_t *after = PUT(at, 0x48, 0x8b, 0x44 | to << 3, operand, byte);

		/* The CPU only takes the load's address, and leaves junk in its destination. */
		PUT(real, 0x4c, 0x8d, 0x44, operand, byte, 0xb8 | to, 1, 2, 3, 4);
		for (uint64_t i = random_below(&seed, 3); i; i--)
			at = random_arithmetic(at, &seed);
		real = mempcpy(real, after, at - after);
		*real = *at = 0xc3;
		for (int i = 0; i <= RDI; i++)
			run.slots[i % 4] = ~(run.values[i] = random_next(&seed));
		execute(page, &run);

		struct recipe recipe = recipe_for(code, at, at + 1);

		if (!recipe.access_count || at + recipe.access[0].ip != after - 5)
			continue;
		assert_int_equal(address_of(&recipe, 0, run.values), run.address);
		traced += recipe.step_count > 1;
	}
	assert_in_range(traced, 1000, 20000);
	munmap(page, 4096);
}

static void majority_finds_the_previous_instruction(void **state)
{
	for (uint64_t round = 0, seed = 9; round < 500; round++) {
		uint8_t code[160], *at = code, *previous = code;
		struct boundaries boundaries;

		while (at < code + 110)
			at = random_arithmetic(previous = at, &seed);
		*at = 0xc3;

		struct code_bytes window = { 0x1000, WINDOW_BEFORE + 1, at - WINDOW_BEFORE,
					     &arch_x86_64 };
		uint64_t ip = 0x1000 + WINDOW_BEFORE;

		boundaries_guess(&boundaries, &window, ip);
		for (int back = 1; back <= at - previous; back++)
			assert_int_equal(boundaries_at(&boundaries, ip - back) & MARK_START,
					 back == at - previous);
		boundaries_deinit(&boundaries);
	}
}

static void any_bytes_give_a_sound_recipe(void **state)
{
	for (uint64_t round = 0, seed = 3; round < 3000; round++) {
		size_t size = 1 + random_below(&seed, WINDOW_SIZE);
		autofree uint8_t *bytes = xcalloc(size, 1);
		struct code_bytes window = { 0x1000, size, bytes, &arch_x86_64 };
		uint64_t ip = 0x1000 + random_below(&seed, MIN(size, WINDOW_BEFORE));
		struct boundaries boundaries;
		struct recipe recipe;

		for (size_t i = 0; i < size; i++)
			bytes[i] = random_next(&seed);
		boundaries_guess(&boundaries, &window, ip);
		recipe_build(&recipe, &window, &boundaries, ip, round % 2);
		boundaries_deinit(&boundaries);
		boundaries_init(&boundaries, &window, NULL, NULL);
		add_from_region(&recipe, &window, &boundaries, ip);
		boundaries_deinit(&boundaries);
		for (int i = 0; i < recipe.nearby_count; i++)
			assert_in_range(ip + recipe.nearby[i].access.ip, window.start,
					window.start + size - recipe.nearby[i].code_size);
		for (int i = 0; i < recipe.access_count; i++) {
			assert_in_range(recipe.access[i].address, 0,
					REGISTER_NONE + recipe.step_count);
			assert_in_range(recipe.access[i].size, 1, LINE_SIZE);
			assert_in_range(recipe.access[i].kind, ACCESS_LOAD, ACCESS_RMW);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recipes_agree_with_the_cpu),
		cmocka_unit_test(majority_finds_the_previous_instruction),
		cmocka_unit_test(any_bytes_give_a_sound_recipe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
