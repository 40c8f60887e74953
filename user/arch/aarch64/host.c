/* What is needed to run on arm64, beyond reading its files. */
#include "arch/arch.h"

#ifdef __aarch64__
#include <fcntl.h>

#include "arch/aarch64.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

/* In the first entry of SMBIOS, which describes the firmware. */
#define SMBIOS_LENGTH 1
#define SMBIOS_FLAGS 0x13
#define SMBIOS_VIRTUAL 0x10

const struct arch *arch_host(void)
{
	return arch_from_name("aarch64");
}

/* No instruction tells, so this is what the firmware says. */
bool processor_is_virtual(void)
{
	autofree char *board = file_text("/sys/firmware/devicetree/base/compatible");
	autoclose int smbios = open("/sys/firmware/dmi/tables/DMI", O_RDONLY | O_CLOEXEC);
	uint8_t entry[SMBIOS_FLAGS + 1];

	if (board && starts_with(board, "linux,dummy-virt"))
		return true;
	return smbios >= 0 && read(smbios, entry, sizeof(entry)) == sizeof(entry) && !entry[0] &&
	       entry[SMBIOS_LENGTH] > SMBIOS_FLAGS && entry[SMBIOS_FLAGS] & SMBIOS_VIRTUAL;
}

uint64_t processor_signature_bits(void)
{
	register uint64_t link __asm__("x30") = KERNEL_BIT - 1;

	/* This is xpaclri, which does nothing on a processor without pointer authentication. */
	__asm__("hint 7" : "+r"(link));
	/* A signature in the kernel also takes the top byte. */
	return ~link & ~KERNEL_BIT;
}

uint32_t processor_line_size(void)
{
	uint64_t caches;

	__asm__("mrs %0, ctr_el0" : "=r"(caches));
	/* The smallest line and the unit of write-back, each as a power of two of 4-byte words. */
	return 4U << MAX(caches >> 16 & 15, caches >> 24 & 15);
}

bool processor_lacks_hitm(void)
{
	return false;
}

uint64_t processor_time_misses(unsigned int stores, bool same_line)
{
	(void)stores;
	(void)same_line;
	return 0;
}

uint32_t processor_time_cycle(void)
{
	return 0;
}

long trap_argument(const ucontext_t *context, int index)
{
	return context->uc_mcontext.regs[X0 + index];
}

void trap_return(ucontext_t *context, long result)
{
	context->uc_mcontext.regs[X0] = result;
}
#endif
