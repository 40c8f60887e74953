#include "arch/processor.h"

#include <cpuid.h>

#define HYPERVISOR_BIT (1U << 31)
#define ZEN3_FAMILY 0x19

struct identity {
	unsigned int signature, features;
};

static struct identity identify(void)
{
	struct identity identity = {};
	unsigned int unused;

	__get_cpuid(1, &identity.signature, &unused, &identity.features, &unused);
	return identity;
}

bool processor_is_virtual(void)
{
	return identify().features & HYPERVISOR_BIT;
}

bool processor_lacks_hitm(void)
{
	unsigned int signature = identify().signature;
	unsigned int family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
	unsigned int model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);

	/* The family's other models are Zen 4. */
	return __builtin_cpu_is("amd") && family == ZEN3_FAMILY &&
	       (model < 0x10 || (model >= 0x20 && model < 0x60));
}
