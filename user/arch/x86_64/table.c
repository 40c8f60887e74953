#include "arch/x86_64/operations.h"

#include <elf.h>
#include <sys/param.h>

/* The block ends where the thread pointer points. */
static uint64_t thread_pointer_offset(uint64_t block_size, uint64_t block_alignment)
{
	return roundup(block_size, MAX(block_alignment, 1));
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.line_size = LINE_SIZE,
	.red_zone = RED_ZONE,
	.kernel_bit = KERNEL_BIT,
	.has_costs = true,
	.register_count = R15 + 1,
	.stack_register = RSP,
	.frame_register = RBP,
	.result_register = RAX,
	.argument_registers = (const uint8_t[]){ RDI, RSI, RDX, RCX, R8, R9, REGISTER_NONE },
	.call_pushes = WORD_SIZE,
	.call_reach = 7,
	.got_relocation = R_X86_64_GLOB_DAT,
	.stub_size = PLT_STUB_SIZE,
	.perf_registers = { .ip = 8, .sp = 7, .fp = 6 },
	.decode = x86_64_decode,
	.format = x86_64_format,
	.unwind_rule = x86_64_unwind_rule,
	.thread_pointer_offset = thread_pointer_offset,
};
