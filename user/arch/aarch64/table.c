#include "arch/aarch64/operations.h"

#include <elf.h>
#include <sys/param.h>

#include "arch/unwind.h"

static bool unwind_rule(Dwarf_CFI *tables, uint64_t address, struct unwind_rule *rule,
			uint64_t *end)
{
	return read_unwind_rule(&arch_aarch64, NULL, tables, address, rule, end);
}

/* The block starts after two words that the thread pointer points to. */
static uint64_t thread_pointer_offset(uint64_t block_size, uint64_t block_alignment)
{
	(void)block_size;
	return -roundup(2 * WORD_SIZE, MAX(block_alignment, 1));
}

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.line_size = LINE_SIZE,
	.red_zone = RED_ZONE,
	.kernel_bit = KERNEL_BIT,
	.tag_bits = 0xffULL << 56,
	.signature_bits = 0xffffULL << 48, /* with the usual 48 bits of address */
	.register_count = SP + 1,
	.stack_register = SP,
	.frame_register = X29,
	.link_register = X30,
	.result_register = X0,
	.argument_registers = (const uint8_t[]){ 0, 1, 2, 3, 4, 5, 6, 7, REGISTER_NONE },
	.call_reach = INSTRUCTION_SIZE - 1,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.stub_size = PLT_STUB_SIZE,
	.perf_registers = { .ip = 32, .sp = SP, .fp = X29, .link = X30 },
	.may_interrupt_stall = true,
	.traces_memory = true,
	.decode = aarch64_decode,
	.format = aarch64_format,
	.outlined_atomic = aarch64_outlined_atomic,
	.unwind_rule = unwind_rule,
	.thread_pointer_offset = thread_pointer_offset,
};
