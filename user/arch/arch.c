#include "arch/arch.h"

#include <string.h>

extern const struct arch arch_x86_64, arch_aarch64;

/* Its code cannot be read, but its samples can still be counted, on the usual values. */
static const struct arch unknown = { .line_size = 64, .kernel_bit = 1ULL << 63, .call_reach = 7 };

static const struct arch *const known[] = { &arch_x86_64, &arch_aarch64, NULL };
const char known_arch_names[] = "x86-64 or arm64";

const struct arch *arch_from_name(const char *name)
{
	for (const struct arch *const *arch = known; *arch; arch++)
		if (!strcmp((*arch)->name, name))
			return *arch;
	return *name ? &unknown : &arch_x86_64;
}

const struct arch *arch_from_elf(unsigned int machine)
{
	for (const struct arch *const *arch = known; *arch; arch++)
		if ((*arch)->elf_machine == machine)
			return *arch;
	return &unknown;
}
