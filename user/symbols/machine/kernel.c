#include "symbols/machine/kernel.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"

#define RECORDED_KERNEL "[kernel.kallsyms]"
/* Reading the list takes a tenth of a second, so it is refreshed rarely. */
#define REFRESH_AFTER_MISS_NS (120 * NS_PER_S)
#define REFRESH_NS (900 * NS_PER_S)

static struct build_id running_build_id(void)
{
	autoclose int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	char notes[4096];
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));

	return build_id_in_notes(reader_of(notes, MAX(size, 0)));
}

void kernel_init(struct kernel *kernel, bool live, const char *vmlinux, struct images *images)
{
	*kernel = (struct kernel){ arch_host(), .live = live, .images = images };
	if (vmlinux)
		kernel->vmlinux_path = xstrdup(vmlinux);
	if (live)
		kernel->build_id = running_build_id();
	table_init(&kernel->kept.table, sizeof(struct kept_function), sizeof(uint64_t));
}

void kernel_deinit(struct kernel *kernel)
{
	table_for_each(id, &kernel->kept)
		free(kernel->kept.rows[id].bytes);
	table_deinit(&kernel->kept.table);
	kallsyms_deinit(&kernel->kallsyms);
	image_release(kernel->vmlinux);
	free(kernel->vmlinux_path);
	free(kernel->anchor);
}

static bool is_module(const struct mapping *mapping)
{
	return mapping && !starts_with(mapping->path, "[kernel") &&
	       (mapping->path[0] == '[' || strstr(mapping->path, ".ko"));
}

void kernel_mapped(struct kernel *kernel, const struct mapping *mapping)
{
	size_t length = strlen(RECORDED_KERNEL);

	if (kernel->live || !starts_with(mapping->path, RECORDED_KERNEL))
		return;
	if (mapping->build_id_size)
		kernel->build_id = build_id_from(mapping->build_id, mapping->build_id_size);
	if (!kernel->anchor) {
		kernel->anchor = xstrdup(mapping->path[length] ? mapping->path + length : "_text");
		kernel->anchor_address = mapping->offset;
	}
}

bool kernel_is_running(const struct kernel *kernel)
{
	if (kernel->live || !kernel->build_id.hex[0])
		return kernel->live || kernel->recorded_here;

	struct build_id running = running_build_id();

	return build_id_equal(&running, &kernel->build_id);
}

static void read_kallsyms(struct kernel *kernel, int fd)
{
	autofclose FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	kallsyms_deinit(&kernel->kallsyms);
	if (file)
		kallsyms_read(&kernel->kallsyms, file);
}

/* Places the list where the recorded kernel was, or drops it if that is not known. */
static void slide_kallsyms(struct kernel *kernel)
{
	uint64_t listed = 0;

	if (kernel->anchor && !strcmp(kernel->anchor, "_text"))
		listed = kernel->kallsyms.text;
	else if (kernel->anchor && !strcmp(kernel->anchor, "_stext"))
		listed = kernel->kallsyms.stext;
	kernel->kallsyms_slide = kernel->anchor_address - listed;
	kernel->modules_moved = kernel->kallsyms_slide;
	if (!listed || !is_kernel_address(kernel->arch, kernel->anchor_address))
		kernel->kallsyms.symbols.count = 0;
}

static const struct kallsyms *kallsyms_of(struct kernel *kernel)
{
	if (kernel->has_kallsyms)
		return &kernel->kallsyms;
	kernel->has_kallsyms = true;
	kernel->kallsyms_time = now_ns();
	if (kernel_is_running(kernel))
		read_kallsyms(kernel, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
	if (kernel->live)
		return &kernel->kallsyms;
	if (!kernel->kallsyms.symbols.count) {
		int cached = search_perf_cache(&kernel->build_id, "kallsyms");

		if (cached >= 0)
			read_kallsyms(kernel, cached);
	}
	slide_kallsyms(kernel);
	return &kernel->kallsyms;
}

void kernel_expire(struct kernel *kernel)
{
	uint64_t age = now_ns() - kernel->kallsyms_time;

	if (!kernel->live || age < (kernel->kallsyms_missed ? REFRESH_AFTER_MISS_NS : REFRESH_NS))
		return;
	kallsyms_deinit(&kernel->kallsyms);
	kernel->has_kallsyms = kernel->kallsyms_missed = false;
}

bool kernel_find_listed(struct kernel *kernel, uint64_t address, struct elf_symbol *symbol,
			const char **module)
{
	const struct kallsyms *kallsyms = kallsyms_of(kernel);

	if (!kallsyms_find(kallsyms, address - kernel->kallsyms_slide, symbol, module))
		return false;
	symbol->address += kernel->kallsyms_slide;
	return !*module || !kernel->modules_moved;
}

uint64_t kernel_text_address(struct kernel *kernel)
{
	if (kernel->live)
		return kallsyms_of(kernel)->text;
	return kernel->anchor && !strcmp(kernel->anchor, "_text") ? kernel->anchor_address : 0;
}

/* Why the file cannot name this kernel's addresses, or NULL if it can. */
static const char *place_vmlinux(struct kernel *kernel, struct binary *binary)
{
	if (!binary)
		return "it is not an ELF file. Give the uncompressed vmlinux, not a vmlinuz";
	if (kernel->build_id.hex[0] && !build_id_equal(&binary->build_id, &kernel->build_id))
		return "its build-id is not that of the sampled kernel";

	uint64_t ran_at = kernel->live ? kallsyms_of(kernel)->text : kernel->anchor_address;
	uint64_t linked_at = binary_symbol_address(binary, kernel->anchor ?: "_text");

	if (!linked_at)
		return "it has no symbols";
	if (!is_kernel_address(kernel->arch, ran_at))
		return "the address of the sampled kernel was hidden (see kernel.kptr_restrict) or not saved";
	kernel->vmlinux_slide = ran_at - linked_at;
	return NULL;
}

static int open_vmlinux(const struct kernel *kernel)
{
	if (kernel->vmlinux_path)
		return open_regular(AT_FDCWD, kernel->vmlinux_path);
	/* Its debug information is too large for a live run to open unasked. */
	if (kernel->live)
		return -1;
	return search_file(kernel->images->search, &(struct origin){},
			   &(struct file_proof){ .id = kernel->build_id }, WANT_EXECUTABLE);
}

struct image *kernel_vmlinux(struct kernel *kernel)
{
	if (kernel->has_vmlinux)
		return kernel->vmlinux;
	kernel->has_vmlinux = true;

	struct mapping named = { .path = kernel->vmlinux_path ?: "vmlinux" };
	struct image *image = image_get(kernel->images, &named, DSO_KERNEL);
	int fd = open_vmlinux(kernel);

	image_set_file(image, fd);

	const char *problem = fd < 0 ? strerror(-fd) : place_vmlinux(kernel, image_binary(image));

	if (problem && kernel->vmlinux_path)
		search_warn(kernel->images->search, "--vmlinux %s is not used: %s.", image->path,
			    problem);
	if (problem)
		image_release(take(image));
	else
		image->build_id = image->binary->build_id;
	return kernel->vmlinux = image;
}

void kernel_prepare(struct kernel *kernel)
{
	const struct kallsyms *kallsyms = kallsyms_of(kernel);
	const char *why = "the recording is from another kernel. Give its vmlinux with --vmlinux";

	if (kernel_vmlinux(kernel) || kallsyms->symbols.count)
		return;
	if (kallsyms->hidden)
		why = "/proc/kallsyms hides them. Run as root, with kernel.kptr_restrict at most 1";
	else if (kernel->live)
		why = "/proc/kallsyms cannot be read";
	else if (!is_kernel_address(kernel->arch, kernel->anchor_address))
		why = "the recording does not say where the kernel was. Record as root, with kernel.kptr_restrict at most 1";
	search_warn(kernel->images->search, "kernel addresses have no names: %s.", why);
}

/* "/lib/modules/6.1/nf-nat.ko.xz" is "[nf_nat]", as in the kernel's list. */
char *kernel_module_name(const struct mapping *mapping)
{
	if (!is_module(mapping))
		return NULL;

	const char *path = mapping->path;
	const char *base = basename(path);
	char *name =
		base[0] == '[' ? xstrdup(base) : xasprintf("[%.*s]", (int)strcspn(base, "."), base);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

uint32_t kernel_dso_row(struct profile *profile, const char *module, struct build_id id)
{
	string_id name = profile_string(profile, module ?: "[kernel]");

	return table_id(&profile->dsos, .name = name, .build_id = profile_string(profile, id.hex),
			.kind = DSO_KERNEL);
}

uint32_t kernel_dso(struct kernel *kernel, struct profile *profile, const struct mapping *mapping)
{
	autofree char *module = kernel_module_name(mapping);

	return kernel_dso_row(profile, module,
			      module ? build_id_from(mapping->build_id, mapping->build_id_size)
				     : kernel->build_id);
}
