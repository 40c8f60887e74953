/* From code bytes to recipes: which instruction is blamed, and at what address. */
#include "unit/recipes.h"

#include <elf.h>
#include <string.h>

static void previous_instruction_is_blamed(void **state)
{
	struct recipe r = ASSEMBLE("lock add dword ptr [rdi+rsi*4+8], 1; 9: mov rax, [rbx]; ret");

	assert_int_equal(ADDRESS(r, 0, [RDI] = 0x1000, [RSI] = 3), 0x1014);
	assert_int_equal(r.access[0].size, 4);
	assert_int_equal(r.access[0].kind, ACCESS_RMW);
	assert_int_equal(r.access[0].ip, -6);
	assert_int_equal(r.blame, -6);
}

static void vector_store_is_a_store(void **state)
{
	struct recipe r = ASSEMBLE("vmovdqu [rdi], ymm0; 9: ret");

	assert_int_equal(r.access[0].kind, ACCESS_STORE);
	assert_int_equal(r.access[0].size, 32);
}

static void hints_touch_nothing(void **state)
{
	struct recipe r =
		ASSEMBLE("prefetchw [rdi]; lea rax, [rdi]; nop dword ptr [rax]; 9: inc rax");

	assert_int_equal(r.access_count, 0);
	assert_int_equal(r.fate, FATE_NO_ACCESS);
}

static void jump_target_has_no_previous(void **state)
{
	struct recipe direct = ASSEMBLE("mov [rdi], rax; 9: inc rax; .fill 300, 1, 0x90; jnz 9b");
	struct recipe by_table = ASSEMBLE("lea rdx, [rip+1f]; movsxd rax, dword ptr [rdx+rsi*4];"
					  "add rax, rdx; jmp rax; mov [rdi], rax; 9: inc rax; ret;"
					  "1: .long 9b-1b");
	struct recipe after_call = ASSEMBLE("call [rdi]; 9: inc rax");

	assert_int_equal(direct.access_count + by_table.access_count + after_call.access_count, 0);
	assert_int_equal(direct.blame | by_table.blame | after_call.blame, 0);
}

static void flags_rule_out_the_jump(void **state)
{
	struct recipe r = ASSEMBLE("test esi, esi; jle 9f; inc esi; mov [rdi], rax; 9: inc rax");

	assert_int_equal(r.access_count, 0);
	assert_int_equal(ADDRESS(fell_in, 0, [RDI] = 0x1000), 0x1000);
	assert_true(has_fallen_in(&(struct miss){ .flags = flag_state(0x202) }, &r));
	assert_true(has_fallen_in(&(struct miss){ .flags = flag_state(0xa83) }, &r));
	assert_false(has_fallen_in(&(struct miss){ .flags = flag_state(0x246) }, &r));
	assert_false(has_fallen_in(&(struct miss){ .flags = flag_state(0x282) }, &r));
	r = ASSEMBLE("nop; 1: jmp 9f; mov [rdi], rax; 9: dec ecx; jnz 1b");
	assert_int_equal(r.access_count | r.fell_in_if, 0);
}

static void entering_a_loop_hides_nothing(void **state)
{
	struct recipe r =
		ASSEMBLE("jmp 9f; 1: lock inc qword ptr [rdi]; 9: cmp byte ptr [rsi], 0; je 1b");

	assert_int_equal(ADDRESS(r, 0, [RDI] = 0x1000, [RSI] = 0x2000), 0x1000);
}

static void load_and_store_make_one_update(void **state)
{
	struct recipe plain = ASSEMBLE("mov rax, [rdi]; 9: inc rax; mov [rdi], rax");
	struct recipe moved = ASSEMBLE("mov rax, [rdi]; 9: add rdi, 8; mov [rdi], rax");
	struct recipe unoptimized =
		ASSEMBLE("mov rax, [rbp-8]; mov rax, [rax+16]; 9: lea rdx, [rax+1];"
			 "mov rax, [rbp-8]; mov [rax+16], rdx");
	uint64_t slot = 0x5000;

	assert_int_equal(plain.access[0].kind, ACCESS_RMW);
	assert_int_equal(moved.access[0].kind, ACCESS_LOAD);
	assert_int_equal(unoptimized.access[0].kind, ACCESS_RMW);
	assert_int_equal(ADDRESS(unoptimized, 0, [RBP] = (uintptr_t)&slot + 8), 0x5010);
}

static void unrecoverable_address_is_never_guessed(void **state)
{
	struct recipe chase = ASSEMBLE("1: mov rax, [rax]; 9: test rax, rax; jnz 1b");
	struct recipe gather = ASSEMBLE("vpgatherdd ymm0, [rdi+ymm1*4], ymm2; 9: nop");
	struct recipe overwritten =
		ASSEMBLE("mov rax, [rbp-8]; mov [rbp-8], rdx; mov rax, [rax]; 9: nop");

	assert_int_equal(chase.fate, FATE_ADDRESS_LOST);
	assert_int_equal(gather.fate, FATE_ADDRESS_LOST);
	assert_int_equal(overwritten.fate, FATE_ADDRESS_LOST);
}

static void relative_and_thread_addresses(void **state)
{
	struct recipe r = ASSEMBLE("lea rax, [rip+9f+64]; mov rax, [rax]; 9: nop");

	assert_int_equal(ADDRESS(r, 0, 0), sampled_ip + 64);
	r = ASSEMBLE("mov fs:[-16], rax; 9: nop");
	assert_int_equal(ADDRESS(r, 0, [REGISTER_THREAD] = 0x7000), 0x6ff0);
}

static void string_instructions(void **state)
{
	struct recipe during = ASSEMBLE("mov rcx, [rbx]; 9: rep movsq");
	struct recipe after = ASSEMBLE("rep stosd; 9: nop");

	assert_int_equal(ADDRESS(during, 0, [RDI] = 0x1000, [RSI] = 0x2000), 0x1000);
	assert_int_equal(ADDRESS(during, 1, [RDI] = 0x1000, [RSI] = 0x2000), 0x2000);
	assert_int_equal(during.access[0].kind, ACCESS_STORE);
	assert_int_equal(ADDRESS(after, 0, [RDI] = 0x1000), 0xffc);
}

static void repeated_store_is_found_where_it_ended(void **state)
{
	struct recipe copied = ASSEMBLE("mov rdx, rdi; rep stosb; 9: nop");
	struct recipe cleared = ASSEMBLE("mov rdi, rdx; rep stosb; xor edi, edi; 9: nop");

	assert_int_equal(ADDRESS(copied, 0, [RDI] = 0x2000, [RDX] = 0x1000), 0x1fff);
	assert_int_equal(cleared.fate, FATE_ADDRESS_LOST);
}

static void lost_register_is_solved_from_others(void **state)
{
	struct recipe r = ASSEMBLE("lea rdx, [rax+rsi*8+4]; mov rax, [rax]; 9: nop");
	struct recipe narrow = ASSEMBLE("lea edx, [rax+4]; mov rax, [rax]; 9: nop");

	assert_int_equal(ADDRESS(r, 0, [RDX] = 0x1014, [RSI] = 2), 0x1000);
	assert_int_equal(narrow.fate, FATE_ADDRESS_LOST);
}

static void unknown_architecture_has_no_decoder(void **state)
{
	const struct arch *unknown = arch_from_name("s390x");
	struct code_bytes code = { 0x1000, 1, (const uint8_t *)"\x90", unknown };
	struct instruction instruction;

	assert_ptr_equal(arch_from_elf(EM_S390), unknown);
	assert_false(instruction_decode(&instruction, &code, code.start));
	code.arch = arch_from_name("x86_64");
	assert_true(instruction_decode(&instruction, &code, code.start));
	assert_ptr_equal(arch_from_elf(EM_X86_64), code.arch);
	assert_ptr_equal(arch_from_name(""), code.arch);
}

static void store_before_an_atomic_is_credited(void **state)
{
	struct recipe r = ASSEMBLE("mov [rsi], rax; add rsi, 8; lock inc qword ptr [rdi]; 9: ret");

	assert_int_equal(ADDRESS(r, 0, [RDI] = 0x1000, [RSI] = 0x2008), 0x1000);
	assert_int_equal(ADDRESS(r, 1, [RDI] = 0x1000, [RSI] = 0x2008), 0x2000);
	assert_int_equal(r.access[1].ip, -11);
}

static void store_after_private_data_is_credited(void **state)
{
	struct recipe local = ASSEMBLE("mov rax, [rsp + 8]; 9: mov [rdi], rax; ret");
	struct recipe shared = ASSEMBLE("mov rax, [rsi]; 9: mov [rdi], rax; ret");
	struct recipe load = ASSEMBLE("mov rax, [rsp + 8]; 9: mov rdx, [rdi]; ret");

	assert_int_equal(local.access_count, 2);
	assert_int_equal(ADDRESS(local, 1, [RDI] = 0x1000), 0x1000);
	assert_int_equal(local.access[1].ip, 0);
	assert_int_equal(shared.access_count, 1);
	assert_int_equal(load.access_count, 1);
}

static void footprint_sees_the_write_that_follows(void **state)
{
	/* mov eax, [rdi+16]; test eax, eax; jnz +0; lock cmpxchg [rdi], edx; ret */
	const uint8_t bytes[] = "\x8b\x47\x10\x85\xc0\x75\x00\xf0\x0f\xb1\x17\xc3";
	struct code_bytes code = { 0, sizeof(bytes) - 1, bytes, &arch_x86_64 };
	struct footprint footprint = instruction_footprint(&code);

	assert_int_equal(footprint.access_size, 4);
	assert_int_equal(footprint.then_writes, 0xfULL << 16);
}

#define FOOTPRINT(bytes)                                                  \
	instruction_footprint(&(struct code_bytes){ 0, sizeof(bytes) - 1, \
						    (const uint8_t *)(bytes), &arch_x86_64 })

static void footprint_tells_locks_from_arithmetic(void **state)
{
	assert_true(FOOTPRINT("\x87\x07").may_lock);		 /* xchg [rdi], eax */
	assert_true(FOOTPRINT("\xf0\x0f\xb1\x17").may_lock);	 /* lock cmpxchg [rdi], edx */
	assert_true(FOOTPRINT("\xf0\x0f\xba\x2f\x00").may_lock); /* lock bts [rdi], 0 */
	assert_false(FOOTPRINT("\x0f\xba\x2f\x00").may_lock);	 /* bts [rdi], 0 */
	assert_false(FOOTPRINT("\xf0\x0f\xc1\x07").may_lock);	 /* lock xadd [rdi], eax */
	assert_false(FOOTPRINT("\x87\xd1").may_lock);		 /* xchg ecx, edx */
	assert_true(FOOTPRINT("\x87\xd1").decoded);
	assert_false(FOOTPRINT("\xf0").decoded);
}

static void only_a_cached_access_is_done(void **state)
{
	assert_true(ASSEMBLE("mov [rdi], rax; 9: ret").access[0].done);
	assert_true(ASSEMBLE("stosq; 9: ret").access[0].done);
	assert_false(ASSEMBLE("nop; 9: mov [rdi], rax").access[0].done);
	assert_false(ASSEMBLE("movnti [rdi], rax; 9: ret").access[0].done);
	assert_false(ASSEMBLE("vmovntdq [rdi], ymm0; 9: ret").access[0].done);
	assert_int_equal(ASSEMBLE("clflush [rdi]; clwb [rdi]; 9: ret").access_count, 0);
}

static struct recipe recipe_at(uint64_t ip, const char *bytes)
{
	struct code_bytes code = { ip, strlen(bytes), (const uint8_t *)bytes, &arch_x86_64 };
	struct boundaries boundaries;
	struct recipe recipe;

	boundaries_init(&boundaries, &code, read_own, &code);
	recipe_build(&recipe, &code, &boundaries, ip, false);
	boundaries_deinit(&boundaries);
	return recipe;
}

static void repeat_covers_its_line_only_in_the_kernel(void **state)
{
	const uint64_t kernel = 0xffffffff81000000;
	struct recipe r = recipe_at(kernel, "\xf3\xa4\xc3"); /* rep movsb; ret */

	assert_true(r.access[0].whole_line && r.access[1].whole_line);
	assert_int_equal(r.access[1].size, LINE_SIZE);
	assert_false(recipe_at(kernel, "\xa4\xc3").access[0].whole_line);
	assert_false(ASSEMBLE("nop; 9: rep movsb").access[0].whole_line);
}

static void small_lost_index_gives_a_range(void **state)
{
	struct recipe r = ASSEMBLE("and edx, 7; movsx rdx, byte ptr [rdi+rdx]; 9: nop");
	struct recipe scaled = ASSEMBLE("and eax, 6; cdqe; mov eax, [rdi+rax*4+8]; 9: nop");
	struct recipe unoptimized = ASSEMBLE(
		"and ecx, 7; mov rdx, [rbp-8]; add rcx, rdx; movzx ecx, byte ptr [rcx]; 9: nop");
	struct recipe exact = ASSEMBLE("and edx, 7; movsx rax, byte ptr [rdi+rdx]; 9: nop");

	assert_int_equal(ADDRESS(r, 0, [RDI] = 0x1000, [RDX] = 99), 0x1000);
	assert_true(r.access[0].range && r.access[0].size == 8);
	assert_int_equal(ADDRESS(scaled, 0, [RDI] = 0x1000), 0x1008);
	assert_int_equal(scaled.access[0].size, 28);
	assert_int_equal(ADDRESS(unoptimized, 0, [RDX] = 0x1000), 0x1000);
	assert_true(!exact.access[0].range && exact.access[0].size == 1);
	assert_int_equal(ASSEMBLE("and edx, 15; mov rdx, [rdi+rdx*8]; 9: nop").access_count, 0);
	assert_int_equal(ASSEMBLE("and edx, -8; mov dl, [rdi+rdx]; 9: nop").access_count, 0);
	assert_int_equal(ASSEMBLE("and edx, 7; sub rdi, rdx; mov edx, 0; mov rdi, [rdi]; 9: nop")
				 .access_count,
			 0);
	assert_int_equal(
		ASSEMBLE("and edx, 1; mov rdx, [rdi+rdx*8]; mov rdx, [rdx]; 9: nop").access_count,
		0);
}

static void lock_function_names_its_caller(void **state)
{
	uint64_t stack[] = { 1, 2, 0x4321 };
	struct recipe r = ASSEMBLE("lock cmpxchg [rdi], edx; 9: ret"), chained = r;

	assert_true(lock_function);
	recipe_add_caller(&r, &arch_x86_64,
			  &(struct unwind_rule){ .kind = UNWIND_STACK, .offset = 24 });
	assert_int_equal(
		value_of(&r, r.caller, (uint64_t[VALUE_COUNT]){ [RSP] = (uintptr_t)stack }),
		0x4321);
	recipe_add_caller(&chained, &arch_x86_64,
			  &(struct unwind_rule){ .kind = UNWIND_CHAIN, .offset = 8 });
	assert_int_equal(chained.caller, 0);
	ASSEMBLE("mov [rdi], edx; 9: ret");
	assert_false(lock_function);
	ASSEMBLE("lock cmpxchg [rdi], edx; 9: .fill 4000, 1, 0x90");
	assert_false(lock_function);
}

static void jump_back_from_a_cold_part_is_seen(void **state)
{
	/* js cold; mov [rdi], rax; back: ret; cold: call rax; jz +1; ret; jmp back */
	const uint8_t bytes[] = "\x78\x04\x48\x89\x07\xc3\xff\xd0\x74\x01\xc3\xeb\xf8";
	struct code_bytes file = { 0x1000, sizeof(bytes) - 1, bytes, &arch_x86_64 }, hot = file;
	struct boundaries boundaries;
	struct recipe recipe;

	hot.size = 6;
	boundaries_init(&boundaries, &hot, read_own, &file);
	recipe_build(&recipe, &hot, &boundaries, 0x1005, false);
	boundaries_deinit(&boundaries);
	assert_int_equal(recipe.access_count | recipe.fell_in_if, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(previous_instruction_is_blamed),
		cmocka_unit_test(vector_store_is_a_store),
		cmocka_unit_test(hints_touch_nothing),
		cmocka_unit_test(jump_target_has_no_previous),
		cmocka_unit_test(flags_rule_out_the_jump),
		cmocka_unit_test(entering_a_loop_hides_nothing),
		cmocka_unit_test(load_and_store_make_one_update),
		cmocka_unit_test(unrecoverable_address_is_never_guessed),
		cmocka_unit_test(relative_and_thread_addresses),
		cmocka_unit_test(string_instructions),
		cmocka_unit_test(repeated_store_is_found_where_it_ended),
		cmocka_unit_test(lost_register_is_solved_from_others),
		cmocka_unit_test(unknown_architecture_has_no_decoder),
		cmocka_unit_test(store_before_an_atomic_is_credited),
		cmocka_unit_test(store_after_private_data_is_credited),
		cmocka_unit_test(footprint_sees_the_write_that_follows),
		cmocka_unit_test(footprint_tells_locks_from_arithmetic),
		cmocka_unit_test(only_a_cached_access_is_done),
		cmocka_unit_test(repeat_covers_its_line_only_in_the_kernel),
		cmocka_unit_test(small_lost_index_gives_a_range),
		cmocka_unit_test(lock_function_names_its_caller),
		cmocka_unit_test(jump_back_from_a_cold_part_is_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
