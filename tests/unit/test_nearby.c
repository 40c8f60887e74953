/* Which stores the sampled code is certain to run, and at what address. */
#include "unit/recipes.h"

#define NEARBY(recipe, index, ...)                                  \
	(assert_in_range((index) + 1, 1, (recipe).nearby_count),    \
	 value_of(&(recipe), (recipe).nearby[index].access.address, \
		  (uint64_t[VALUE_COUNT]){ __VA_ARGS__ }))

/* The interrupt is in an inner loop, of an outer one that goes back to the label 1. */
#define INNER "mov ecx, 80; 2: imul rax, rax; 9: dec ecx; jnz 2b;"
#define NESTED(before, after) ASSEMBLE("nop; 1:" before ";" INNER after "; dec edx; jnz 1b; ret")

static void store_of_the_outer_loop_is_nearby(void **state)
{
	struct recipe after = NESTED("", "mov [rdi+8], eax");
	struct recipe before = NESTED("lock inc qword ptr [rdi+rsi*8]", "");
	struct recipe rotated =
		ASSEMBLE("jmp 3f; 1: mov [rdi], rax; dec edx; jz 4f; 3:" INNER "jmp 1b; 4: ret");
	struct recipe endless = ASSEMBLE("1:" INNER "mov [rdi], rax; jmp 1b");
	struct recipe update = NESTED("", "mov r8, [rdi]; inc r8; mov [rdi], r8");

	assert_int_equal(NEARBY(after, 0, [RDI] = 0x1000), 0x1008);
	assert_int_equal(after.nearby[0].access.ip, 4);
	assert_int_equal(after.nearby[0].access.size, 4);
	assert_int_equal(after.nearby[0].access.kind, ACCESS_STORE);
	assert_int_equal(after.nearby[0].code, 0x084789);
	assert_int_equal(after.fate, FATE_NO_ACCESS);
	assert_int_equal(NEARBY(before, 0, [RDI] = 0x1000, [RSI] = 2), 0x1010);
	assert_int_equal(NEARBY(rotated, 0, [RDI] = 0x1000), 0x1000);
	assert_int_equal(NEARBY(endless, 0, [RDI] = 0x1000), 0x1000);
	assert_int_equal(update.nearby[0].access.kind, ACCESS_RMW);
}

static void stores_are_spaced_along_the_loop(void **state)
{
	assert_int_equal(ASSEMBLE("1: mov [rdi], rax; 9: dec ecx; jnz 1b; ret").store_spacing, 3);
	assert_in_range(
		ASSEMBLE("1: mov [rdi], rax; 9: .fill 18, 1, 0x90; jnz 1b; ret").store_spacing, 18,
		22);
	assert_int_equal(ASSEMBLE("1: mov [rdi], rax; mfence; 9: jnz 1b; ret").store_spacing, 0);
}

static void store_that_can_be_missed_is_not_nearby(void **state)
{
	assert_int_equal(NESTED("", "jc 3f; mov [rdi], rax; 3:").nearby_count, 0);
	assert_int_equal(NESTED("jc 3f; mov [rdi], rax; 3:", "").nearby_count, 0);
	assert_int_equal(NESTED("", "jmp 3f; mov [rdi], rax; 3:").nearby_count, 0);
	assert_int_equal(NESTED("", "jc 8f; mov [rdi], rax").nearby_count, 0);
	assert_int_equal(NESTED("", "jmp rax; mov [rdi], rax").nearby_count, 0);
	assert_int_equal(
		NESTED("", "jc 3f; mov [rdi], rax; jmp 4f; 3: mov [rsi], rax; 4:").nearby_count, 0);
	assert_int_equal(ASSEMBLE("1: nop; 9: jc 1b; mov [rdi], rax; jmp 1b").nearby_count, 0);
	assert_int_equal(ASSEMBLE("mov [rdi], rax;" INNER "ret").nearby_count, 0);
	/* The sample's loop never ends, or only to start another that may not. */
	assert_int_equal(ASSEMBLE("mov [rdi], rax; 1: nop; 9: jmp 1b").nearby_count, 0);
	assert_int_equal(ASSEMBLE(INNER "1: mov [rdi], rax; jmp 1b").nearby_count, 0);
	/* The jump comes from further off than is decoded. */
	assert_int_equal(
		ASSEMBLE("1: mov [rdi], rax; 3:" INNER "jc 1b; .fill 2000, 1, 0x90; jmp 3b")
			.nearby_count,
		0);
}

static void nearby_address_must_follow_from_the_sample(void **state)
{
	struct recipe slot = NESTED("", "mov rsi, [rbp-8]; mov [rsi+8], rax");
	struct recipe past = NESTED("mov rsi, [rbp-8]; mov [rsi+8], rax; xor esi, esi", "");
	struct recipe stepped = NESTED("", "add rdi, 8; mov [rdi], rax");
	uint64_t pointer = 0x5000;

	assert_int_equal(NEARBY(slot, 0, [RBP] = (uintptr_t)&pointer + 8), 0x5008);
	assert_int_equal(NEARBY(past, 0, [RBP] = (uintptr_t)&pointer + 8), 0x5008);
	assert_int_equal(NEARBY(stepped, 0, [RDI] = 0x1000), 0x1008);
	assert_int_equal(NESTED("", "mov [rdi+rax], rax").nearby_count, 0);
	assert_int_equal(NESTED("mov [rdi], rax; add rdi, rax", "").nearby_count, 0);
	assert_int_equal(
		NESTED("", "mov [rbp-8], rax; mov rsi, [rbp-8]; mov [rsi], rax").nearby_count, 0);
	assert_int_equal(
		ASSEMBLE("1: mov [rbp-8], rax; 9: jc 1b; mov rsi, [rbp-8]; mov [rsi], rax; ret")
			.nearby_count,
		0);
	assert_int_equal(ASSEMBLE("1: nop; 9: nop; mov [rdi], rax; add rdi, 8; jc 1b").nearby_count,
			 0);
	assert_int_equal(NESTED("", "mov [rsp+8], rax; mov fs:[-8], rax").nearby_count, 0);
	assert_int_equal(NESTED("", "lea rsi, [rsp+8]; mov [rsi], rax").nearby_count, 0);
}

static void call_keeps_only_saved_registers(void **state)
{
	struct recipe r = ASSEMBLE("push rbx;" INNER
				   "call r8; mov [rdi], rax; mov [r12], rax; mov [rbx], rax; ret");

	assert_int_equal(r.nearby_count, 1);
	assert_int_equal(NEARBY(r, 0, [RBX] = 0x1000), 0x1000);
}

static void stores_of_an_enclosing_loop_come_first(void **state)
{
	struct recipe r = ASSEMBLE(
		"1: mov [r8], rax; .fill 50, 1, 0x90; mov [r9], rax; .fill 50, 1, 0x90;" INNER
		"dec edx; jnz 1b; mov [rdi], rax; ret");

	assert_int_equal(NEARBY(r, 0, [R8] = 0x1000, [R9] = 0x2000), 0x2000);
	assert_int_equal(NEARBY(r, 1, [R8] = 0x1000, [R9] = 0x2000), 0x1000);
	assert_int_equal(ASSEMBLE("1: mov [rdi], rax; 9: jmp 1b").nearby_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(store_of_the_outer_loop_is_nearby),
		cmocka_unit_test(stores_are_spaced_along_the_loop),
		cmocka_unit_test(store_that_can_be_missed_is_not_nearby),
		cmocka_unit_test(nearby_address_must_follow_from_the_sample),
		cmocka_unit_test(call_keeps_only_saved_registers),
		cmocka_unit_test(stores_of_an_enclosing_loop_come_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
