/* What is needed to run on x86-64, beyond reading its files. */
#include "arch/x86_64/operations.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <emmintrin.h>

#include "base/alloc.h"
#include "base/clock.h"

#define HYPERVISOR_BIT (1U << 31)
#define ZEN3_FAMILY 0x19

const struct arch *arch_host(void)
{
	return &arch_x86_64;
}

bool processor_is_virtual(void)
{
	unsigned int features, unused;

	return __get_cpuid(1, &unused, &unused, &features, &unused) && features & HYPERVISOR_BIT;
}

uint64_t processor_signature_bits(void)
{
	return 0;
}

uint32_t processor_line_size(void)
{
	return LINE_SIZE;
}

bool processor_lacks_hitm(void)
{
	unsigned int signature = 0, unused;

	__get_cpuid(1, &signature, &unused, &unused, &unused);

	unsigned int family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
	unsigned int model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);

	/* The family's other models are Zen 4. */
	return __builtin_cpu_is("amd") && family == ZEN3_FAMILY &&
	       (model < 0x10 || (model >= 0x20 && model < 0x60));
}

uint64_t processor_time_misses(unsigned int stores, bool same_line)
{
	/* Far enough apart that no prefetch brings one with another. */
	static _Alignas(64) char lines[3][81 * 64];
	volatile char *first = lines[0], *second = lines[1], *stored = lines[same_line ? 0 : 2];

	*first = *second = *stored = 1;
	_mm_clflush(lines[0]);
	_mm_clflush(lines[1]);
	_mm_mfence();

	uint64_t start = now_ns();

	_mm_lfence();
	if (!same_line)
		(void)*first;
	/* Not a loop, whose mispredicted end would let the next load run early. Each is 2 bytes. */
	__asm__ volatile("lea 1f(%%rip), %%rax; sub %1, %%rax; notrack jmp *%%rax\n"
			 ".rept %c2; movb %%al, (%0); .endr; 1:"
			 :
			 : "D"(stored), "r"(2UL * (stores % (MOST_TIMED_STORES + 1))),
			   "i"(MOST_TIMED_STORES)
			 : "rax", "memory");
	(void)*second;
	_mm_lfence();
	return now_ns() - start;
}

uint32_t processor_time_cycle(void)
{
	uint64_t start = now_ns(), chain = start;

	/* Each waits for the one before it. They are 4,000, so a nanosecond is 0.25 ps for each. */
	for (int i = 0; i < 250; i++)
		__asm__ volatile(".rept 16; xor %1, %0; .endr" : "+r"(chain) : "r"(&start));
	return MIN((now_ns() - start) / 4, UINT32_MAX);
}

long trap_argument(const ucontext_t *context, int index)
{
	return context->uc_mcontext.gregs[(int[]){ REG_RDI, REG_RSI, REG_RDX }[index]];
}

void trap_return(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}
#endif
