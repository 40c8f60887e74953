/* Which arm of an `if` led to the sampled instruction. */
#include "unit/recipes.h"

static bool fell_in_with(const struct recipe *recipe, uint64_t *values)
{
	const struct recipe_comparison *comparison = &recipe->comparison;
	struct recipe steps = { .step_count = 2, .step = { comparison->left, comparison->right } };
	uint64_t left = value_of(&steps, FIRST_STEP_VALUE, values);
	uint32_t flags = comparison_flag_state(left, values[FIRST_STEP_VALUE + 1],
					       comparison->left.size, comparison->subtracts);

	assert_int_not_equal(comparison->left.size, 0);
	assert_false(has_fallen_in(&(struct miss){ .flags = flags }, recipe));
	return has_fallen_in(&(struct miss){ .flags = FLAGS_COMPARED | flags }, recipe);
}

#define FELL_IN(recipe, ...) fell_in_with(&(recipe), (uint64_t[VALUE_COUNT]){ __VA_ARGS__ })
#define ARMS(test, jumping, falling) ASSEMBLE(test " 1f;" jumping "; jmp 9f; 1:" falling "; 9: ret")

static void flags_that_stand_tell_the_arms_apart(void **state)
{
	struct recipe r = ARMS("dec ecx; jz", "mov rax, [rsi]", "mov [rdi], rax");

	assert_true(has_fallen_in(&(struct miss){ .flags = FLAG_ZERO }, &r));
	assert_false(has_fallen_in(&(struct miss){ .flags = 0 }, &r));
	assert_int_equal(ADDRESS(fell_in, 0, [RDI] = 0x1000), 0x1000);
}

static void comparison_is_made_again(void **state)
{
	struct recipe skipped = ASSEMBLE("test al, 15; jz 9f; lock inc qword ptr [rdi]; 9: ret");
	struct recipe masked = ARMS("and ecx, 3; jz", "inc rax", "add [rdi], rax");
	struct recipe less = ARMS("cmp ecx, edx; mov rax, rsi; jl", "inc rax", "add [rdi], rax");
	struct recipe slot = ARMS("cmp dword ptr [rbp-4], -2; jne", "call rax", "add [rdi], rax");
	int local = -2;

	assert_true(FELL_IN(skipped, [RAX] = 0x11));
	assert_false(FELL_IN(skipped, [RAX] = 0x110));
	assert_true(FELL_IN(masked, [RCX] = 0));
	assert_false(FELL_IN(masked, [RCX] = 2));
	assert_true(FELL_IN(less, [RCX] = 0xffffffff, [RDX] = 1));
	assert_false(FELL_IN(less, [RCX] = 1, [RDX] = 1));
	assert_int_equal(slot.fell_in_if, 0);
	slot = ARMS("push rbp; cmp dword ptr [rbp-4], -2; jne", "call rax", "add [rdi], rax");
	assert_false(FELL_IN(slot, [RBP] = (uintptr_t)&local + 4));
	local = 2;
	assert_true(FELL_IN(slot, [RBP] = (uintptr_t)&local + 4));
}

static void arms_in_doubt_are_not_told_apart(void **state)
{
	assert_int_equal(ARMS("test ecx, ecx; jz", "dec ecx", "mov [rdi], rax").fell_in_if, 0);
	assert_int_equal(ARMS("cmp ecx, edx; mov edx, 1; jz", "", "inc dword ptr [rdi]").fell_in_if,
			 0);
	assert_int_equal(ARMS("cmp dword ptr [rsi], 0; jz", "", "inc dword ptr [rdi]").fell_in_if,
			 0);
	assert_int_equal(ARMS("cmp dword ptr [rsp], 0; jz", "inc dword ptr [rsp]", "mov [rdi], rax")
				 .fell_in_if,
			 0);
	assert_int_equal(
		ARMS("test ecx, ecx; jz", "test edx, edx; jz 1f", "mov [rdi], rax").fell_in_if, 0);
}

#define CPU_FLAGS(instruction, a, b)                             \
	({                                                       \
		uint64_t flags_;                                 \
		__asm__("lea -128(%%rsp), %%rsp;" instruction    \
			"; pushf; pop %0; lea 128(%%rsp), %%rsp" \
			: "=r"(flags_)                           \
			: "q"(a), "q"(b)                         \
			: "cc");                                 \
		flag_state(flags_);                              \
	})

static void comparisons_agree_with_the_cpu(void **state)
{
	for (uint64_t round = 0, seed = 7; round < 20000; round++) {
		uint64_t a = random_next(&seed), b = round % 8 ? random_next(&seed) : a;

		assert_int_equal(comparison_flag_state(a, b, 1, true),
				 CPU_FLAGS("cmp %b2, %b1", a, b));
		assert_int_equal(comparison_flag_state(a, b, 4, true),
				 CPU_FLAGS("cmp %k2, %k1", a, b));
		assert_int_equal(comparison_flag_state(a, b, 8, true),
				 CPU_FLAGS("cmp %2, %1", a, b));
		assert_int_equal(comparison_flag_state(a, b, 1, false),
				 CPU_FLAGS("test %b2, %b1", a, b));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flags_that_stand_tell_the_arms_apart),
		cmocka_unit_test(comparison_is_made_again),
		cmocka_unit_test(arms_in_doubt_are_not_told_apart),
		cmocka_unit_test(comparisons_agree_with_the_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
