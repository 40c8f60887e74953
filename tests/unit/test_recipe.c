/* From code bytes to recipes: which instruction is blamed, and at what address. */
#include "unit/unit.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/arms.h"
#include "arch/blame.h"
#include "arch/nearby.h"
#include "arch/x86_64/operations.h"
#include "base/alloc.h"

/* Assembles a function as data. The interrupt is at the label 9. */
#define ASSEMBLE(text)                                                            \
	({                                                                        \
		const uint8_t *start_, *ip_, *end_;                               \
		__asm__(".pushsection .rodata\n.intel_syntax noprefix\n7:\n" text \
			"\n8:\n.att_syntax\n.popsection\n"                        \
			"lea 7b(%%rip), %0; lea 9b(%%rip), %1; lea 8b(%%rip), %2" \
			: "=r"(start_), "=r"(ip_), "=r"(end_));                   \
		recipe_for(start_, ip_, end_);                                    \
	})

static uint64_t sampled_ip;
static bool lock_function;
static struct recipe fell_in; /* the last one's twin */

static bool read_own(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct code_bytes *code = context;

	if (address < code->start || address + size > code->start + code->size)
		return false;
	memcpy(bytes, code->bytes + (address - code->start), size);
	return true;
}

static void add_from_region(struct recipe *recipe, const struct code_bytes *code,
			    const struct boundaries *boundaries, uint64_t ip)
{
	struct region region;

	region_init(&region, code, boundaries, ip);
	recipe_tell_arms_apart(recipe, &region);
	recipe_add_nearby(recipe, &region);
	region_deinit(&region);
}

static struct recipe recipe_for(const uint8_t *start, const uint8_t *ip, const uint8_t *end)
{
	struct code_bytes code = { (uintptr_t)start, end - start, start, &arch_x86_64 };
	struct boundaries boundaries;
	struct recipe recipe;

	sampled_ip = (uintptr_t)ip;
	boundaries_init(&boundaries, &code, read_own, &code);
	recipe_build(&recipe, &code, &boundaries, sampled_ip, false);
	recipe_build(&fell_in, &code, &boundaries, sampled_ip, true);
	lock_function = may_be_lock_function(&boundaries);
	add_from_region(&recipe, &code, &boundaries, sampled_ip);
	boundaries_deinit(&boundaries);
	return recipe;
}

/* Runs the steps as BPF does. */
static uint64_t value_of(const struct recipe *recipe, int wanted, uint64_t *values)
{
	values[REGISTER_PC] = sampled_ip;
	for (int i = 0; i < recipe->step_count; i++) {
		uint64_t value = step_sum(&recipe->step[i], (const __u64 *)values);

		if (recipe->step[i].load)
			memmove(&value, (void *)value, recipe->step[i].size);
		values[FIRST_STEP_VALUE + i] = step_extend(&recipe->step[i], value);
	}
	return values[wanted];
}

static uint64_t address_of(const struct recipe *recipe, int access, uint64_t *values)
{
	assert_in_range(access + 1, 1, recipe->access_count);
	return value_of(recipe, recipe->access[access].address, values);
}

#define NEARBY(recipe, index, ...)                                  \
	(assert_in_range((index) + 1, 1, (recipe).nearby_count),    \
	 value_of(&(recipe), (recipe).nearby[index].access.address, \
		  (uint64_t[VALUE_COUNT]){ __VA_ARGS__ }))

#define ADDRESS(recipe, access, ...) \
	address_of(&(recipe), access, (uint64_t[VALUE_COUNT]){ __VA_ARGS__ })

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
		cmocka_unit_test(store_of_the_outer_loop_is_nearby),
		cmocka_unit_test(store_that_can_be_missed_is_not_nearby),
		cmocka_unit_test(nearby_address_must_follow_from_the_sample),
		cmocka_unit_test(call_keeps_only_saved_registers),
		cmocka_unit_test(stores_of_an_enclosing_loop_come_first),
		cmocka_unit_test(small_lost_index_gives_a_range),
		cmocka_unit_test(lock_function_names_its_caller),
		cmocka_unit_test(flags_that_stand_tell_the_arms_apart),
		cmocka_unit_test(comparison_is_made_again),
		cmocka_unit_test(arms_in_doubt_are_not_told_apart),
		cmocka_unit_test(comparisons_agree_with_the_cpu),
		cmocka_unit_test(jump_back_from_a_cold_part_is_seen),
		cmocka_unit_test(recipes_agree_with_the_cpu),
		cmocka_unit_test(majority_finds_the_previous_instruction),
		cmocka_unit_test(any_bytes_give_a_sound_recipe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
