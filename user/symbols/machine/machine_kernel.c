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

/* NULL unless a vmlinux was given, and the profile has samples of the kernel. */
static const struct dso *saved_kernel(const struct machine *machine, const struct profile *profile)
{
	for (uint32_t id = 1; machine->kernel.vmlinux_path && id <= profile->dsos.count; id++)
		if (profile->dsos.rows[id].kind == DSO_KERNEL &&
		    !strcmp(profile_text(profile, profile->dsos.rows[id].name), "[kernel]"))
			return &profile->dsos.rows[id];
	return NULL;
}

static uint64_t text_of(const struct dso *dso)
{
	return dso->kernel_text == UINT64_MAX ? 0 : dso->kernel_text;
}

bool machine_has_kernel_of(struct machine *machine, const struct profile *profile)
{
	const struct dso *dso = saved_kernel(machine, profile);
	const struct kernel *kernel = &machine->kernel;

	return !dso || (kernel->anchor && kernel->anchor_address == text_of(dso) &&
			!strcmp(kernel->build_id.hex, profile_text(profile, dso->build_id)));
}

void machine_use_kernel_of(struct machine *machine, const struct profile *profile)
{
	if (machine_has_kernel_of(machine, profile))
		return;

	const struct dso *dso = saved_kernel(machine, profile);
	struct kernel *kernel = &machine->kernel;
	autofree char *vmlinux = take(kernel->vmlinux_path);

	kernel_deinit(kernel);
	kernel_init(kernel, false, vmlinux, &machine->images);
	kernel->arch = profile_arch(profile);
	kernel->build_id = build_id_from_text(profile_text(profile, dso->build_id));
	kernel->anchor = xstrdup("_text");
	kernel->anchor_address = text_of(dso);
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

uint64_t machine_linked_kernel_line(struct machine *machine, uint64_t address)
{
	struct kernel *kernel = &machine->kernel;
	struct binary *vmlinux = kernel_vmlinux(kernel) ? image_binary(kernel->vmlinux) : NULL;
	uint64_t linked = address - kernel->vmlinux_slide;

	return vmlinux && binary_segment(vmlinux, linked, kernel->arch->line_size) ? linked : 0;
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
