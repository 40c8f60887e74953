/*
 * Works around a race in QEMU 7.2. The kernel patches its running code by way of a breakpoint. If
 * one CPU translates that breakpoint while another replaces it, QEMU keeps the stale translation,
 * and traps on a breakpoint that is not in memory. Linux 6.12 then panics, and 6.1 tries again for
 * ever. Any write to the byte makes QEMU translate it anew.
 */
#include <linux/module.h>
#include <linux/objtool.h>

#include <asm/desc.h>
#include <asm/trapnr.h>

static unsigned long repairs __used;
module_param(repairs, ulong, 0444);

static unsigned long kernel_handler __used;

/*
 * Runs ahead of the kernel's handler, and passes on all traps of user code and of real breakpoints.
 * Its write is atomic and changes nothing, since another CPU may be patching the byte again.
 */
void on_breakpoint(void);
asm(".pushsection .text; .type on_breakpoint, @function; on_breakpoint:" ASM_ENDBR
    "	testb $3, 8(%rsp); jnz 2f;"
    "	push %rax; mov 8(%rsp), %rax; dec %rax;"
    "	cmpb $0xcc, (%rax); je 1f;"
    "	mov %rax, 8(%rsp);"
    "	push %rdx; mov %cr0, %rdx;"
    "	btr $16, %rdx; mov %rdx, %cr0;" /* write protection */
    "	lock orb $0, (%rax);"
    "	bts $16, %rdx; mov %rdx, %cr0;"
    "	lock incq repairs(%rip);"
    "	pop %rdx; pop %rax; iretq;"
    "1:	pop %rax;"
    "2:" ANNOTATE_RETPOLINE_SAFE "jmp *kernel_handler(%rip); int3;"
    ".size on_breakpoint, . - on_breakpoint; .popsection");
STACK_FRAME_NON_STANDARD(on_breakpoint);

/* write_cr0() refuses to lift the write protection. */
static void set_cr0(unsigned long value)
{
	asm volatile("mov %0, %%cr0" : : "r"(value) : "memory");
}

/* All CPUs share the table of handlers, and only one may be online while it changes. */
static int __init load(void)
{
	unsigned long handler = (unsigned long)on_breakpoint, cr0 = read_cr0();
	struct desc_ptr table;
	gate_desc *gate;

	if (num_online_cpus() > 1)
		return -EBUSY;
	store_idt(&table);
	gate = (gate_desc *)table.address + X86_TRAP_BP;
	kernel_handler = gate_offset(gate);

	local_irq_disable();
	set_cr0(cr0 & ~X86_CR0_WP);
	gate->offset_low = handler;
	gate->offset_middle = handler >> 16;
	gate->offset_high = handler >> 32;
	set_cr0(cr0);
	local_irq_enable();
	return 0;
}

module_init(load);
MODULE_DESCRIPTION("Makes QEMU drop stale translations of breakpoints");
MODULE_LICENSE("Dual BSD/GPL");
