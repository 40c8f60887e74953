/* What a machine says about its kernel. */
#include <sys/utsname.h>

#include "symbols/machine/machine_private.h"

#define MAX_KEPT_BYTES (2 << 20)

void machine_set_arch(struct machine *machine, const struct arch *arch)
{
	machine->kernel.arch = arch;
}

void machine_recorded_on(struct machine *machine, const char *host, const char *release)
{
	struct utsname here;

	machine->kernel.recorded_here = host && release && !uname(&here) &&
					!strcmp(host, here.nodename) &&
					!strcmp(release, here.release);
}

bool machine_runs_this_kernel(struct machine *machine)
{
	return kernel_is_running(&machine->kernel);
}

uint32_t machine_live_kernel_code(struct machine *machine, struct profile *profile, uint64_t ip,
				  const char *module)
{
	struct kernel *kernel = &machine->kernel;
	struct elf_symbol symbol;
	const char *listed;

	if (kernel->has_kallsyms && !kernel_find_listed(kernel, ip, &symbol, &listed))
		kernel->kallsyms_missed = true;

	uint32_t dso =
		kernel_dso_row(profile, module, module ? (struct build_id){} : kernel->build_id);

	return table_id(&profile->codes, .offset = ip, .dso = dso, .kernel = true, .ip = ip);
}

/* Without KASLR the kernel stays put from boot to boot, but its modules need not. */
static bool was_in_module(struct machine *machine, uint64_t address, const char *module)
{
	const struct mapping *mapping = machine_find(machine, KERNEL_PID, UINT64_MAX, address);
	autofree char *recorded = kernel_module_name(mapping);

	return recorded && !strcmp(recorded, module);
}

bool machine_kernel_symbol(struct machine *machine, uint64_t address, struct elf_symbol *symbol)
{
	struct kernel *kernel = &machine->kernel;
	struct binary *vmlinux = kernel_vmlinux(kernel) ? image_binary(kernel->vmlinux) : NULL;
	const char *module;

	if (vmlinux && binary_symbol(vmlinux, address - kernel->vmlinux_slide, symbol)) {
		symbol->address += kernel->vmlinux_slide;
		return true;
	}
	return kernel_find_listed(kernel, address, symbol, &module) &&
	       (!module || kernel->live || was_in_module(machine, address, module));
}

void machine_keep_kernel_code(struct machine *machine, uint64_t start, const void *bytes,
			      size_t size)
{
	struct kernel *kernel = &machine->kernel;

	if (!size || size > MAX_KEPT_BYTES - kernel->kept_bytes ||
	    table_find(&kernel->kept.table, &start))
		return;
	kernel->kept_bytes += size;
	table_id(&kernel->kept, start, memcpy(xcalloc(size, 1), bytes, size), size);
}

const uint8_t *machine_kernel_code(struct machine *machine, uint64_t ip, uint64_t *start,
				   size_t *size)
{
	struct kernel *kernel = &machine->kernel;
	struct elf_symbol symbol;
	const char *module;

	if (!kernel->kept.count || !kernel_find_listed(kernel, ip, &symbol, &module))
		return NULL;
	*start = symbol.address;

	const struct kept_function *kept =
		&kernel->kept.rows[table_find(&kernel->kept.table, start)];

	*size = kept->size;
	return ip - *start < kept->size ? kept->bytes : NULL;
}
