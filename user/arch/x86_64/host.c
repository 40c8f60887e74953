/* What is needed to run on x86-64, beyond reading its files. */
#include "arch/x86_64/operations.h"

#ifdef __x86_64__
#include <cpuid.h>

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

long trap_argument(const ucontext_t *context, int index)
{
	return context->uc_mcontext.gregs[(int[]){ REG_RDI, REG_RSI, REG_RDX }[index]];
}

void trap_return(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}
#endif
