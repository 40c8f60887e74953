/* The kernel that the samples come from: this one, or that of a recording. */
#pragma once

#include "symbols/machine/image.h"
#include "symbols/machine/kallsyms.h"

struct kept_function {
	uint64_t start;
	uint8_t *bytes;
	size_t size;
};

struct kernel {
	const struct arch *arch;
	bool live;
	struct images *images;
	char *vmlinux_path; /* as the user gave it; or NULL */
	struct build_id build_id;
	bool recorded_here; /* on a host with our name and release */
	/* A recording gives the address of one symbol, which tells how far KASLR moved them all. */
	char *anchor;
	uint64_t anchor_address;

	/* Both are read at first use. Each slide is added to their addresses. */
	bool has_kallsyms, has_vmlinux;
	struct kallsyms kallsyms;
	uint64_t kallsyms_slide, kallsyms_time;
	bool kallsyms_missed; /* lacked an address, so a module may have been loaded since */
	bool modules_moved;   /* the list is from another boot */
	struct image *vmlinux;
	uint64_t vmlinux_slide;

	TABLE(struct kept_function) kept;
	size_t kept_bytes;
};

void kernel_init(struct kernel *kernel, bool live, const char *vmlinux, struct images *images);
void kernel_deinit(struct kernel *kernel);

/* Takes note of a recording's mapping of the kernel or a module. */
void kernel_mapped(struct kernel *kernel, const struct mapping *mapping);

/* Drops a list of symbols that may be out of date. */
void kernel_expire(struct kernel *kernel);

/* The checked vmlinux, or NULL. */
struct image *kernel_vmlinux(struct kernel *kernel);

/* Opens all that names the kernel's addresses, and says so if nothing does. */
void kernel_prepare(struct kernel *kernel);

/* Where its _text was; 0 if that is not known. */
uint64_t kernel_text_address(struct kernel *kernel);

/* The row of the kernel, or of the module that a recording has in `mapping`, which may be NULL. */
uint32_t kernel_dso(struct kernel *kernel, struct profile *profile, const struct mapping *mapping);

uint32_t kernel_dso_row(struct profile *profile, const char *module, struct build_id id);

/* "[ext4]", which the caller frees; NULL unless `mapping` is a module's. */
char *kernel_module_name(const struct mapping *mapping);

/* Whether it is the build that runs here. */
bool kernel_is_running(const struct kernel *kernel);

/* The symbol that kallsyms has at a run-time address, and its module or NULL. */
bool kernel_find_listed(struct kernel *kernel, uint64_t address, struct elf_symbol *symbol,
			const char **module);
