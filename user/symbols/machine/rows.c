/* From an address in a process to a row of the profile, and from a dso's row back to its file. */
#include <sys/mman.h>

#include "base/text.h"
#include "symbols/machine/machine_private.h"

/* A file's mappings: headers, code, constants, relocated constants, data, and gaps between. */
#define MAX_REGIONS_OF_FILE 12

uint64_t dso_key(const struct profile *profile, uint32_t dso)
{
	const struct dso *row = &profile->dsos.rows[dso];
	const char *name = profile_text(profile, row->name),
		   *id = profile_text(profile, row->build_id);

	return stable_hash(stable_hash(row->identity, name, strlen(name) + 1), id, strlen(id));
}

/* Holds the image for as long as a profile may need it. Of two copies, one that opens is kept. */
static void hold_for_row(struct machine *machine, struct image *image, uint64_t key)
{
	struct dso_image *entry = table_get(&machine->dso_images, .key = key);

	if (entry->image != image &&
	    (!entry->image || !entry->image->captured || entry->image->replaced)) {
		image_release(entry->image);
		entry->image = image_hold(image);
	}
	entry->image->named_in = image->named_in = machine->period;
}

void machine_next_period(struct machine *machine)
{
	typeof(machine->dso_images) old = machine->dso_images;

	table_init(&machine->dso_images.table, old.table.row_size, old.table.key_size);
	table_for_each(id, &old) {
		struct image *image = old.rows[id].image;

		if (image->named_in == machine->period) {
			table_intern(&machine->dso_images.table, &old.rows[id]);
		} else {
			image_rest(image);
			image_release(image);
		}
	}
	table_deinit(&old.table);
	machine->period++;
}

static bool is_row_of(const struct profile *profile, const struct image *image)
{
	if (!image->dso || image->dso > profile->dsos.count)
		return false;

	const struct dso *row = &profile->dsos.rows[image->dso];

	return row->identity == image->identity &&
	       !strcmp(profile_text(profile, row->build_id), image->build_id.hex) &&
	       !strcmp(profile_text(profile, row->name), image->name);
}

static uint32_t dso_of(struct machine *machine, struct profile *profile, struct image *image)
{
	if (image->named_in == machine->period && is_row_of(profile, image))
		return image->dso;
	image_identify(image);

	struct dso row = { .name = profile_string(profile, image->name),
			   .identity = image->identity,
			   .kind = image->kind };

	row.build_id = profile_string(profile, image->build_id.hex);
	row.path = profile_string(profile, image->path);
	image->dso = table_intern(&profile->dsos.table, &row);
	hold_for_row(machine, image, dso_key(profile, image->dso));
	return image->dso;
}

static uint32_t jit_dso(struct machine *machine, struct profile *profile, struct process *process,
			uint64_t time)
{
	struct mapping code = { .minor = process->pid,
				.inode = process_version(process, time)->address_space,
				.path = "[jit]" };
	struct image *image = image_get(&machine->images, &code, DSO_JIT);

	if (!image->identified) {
		if (!process->origin.inner_pid)
			close_indirect(&(int){ process_visit(machine, process) });
		origin_copy(&image->origin, &process->origin);
		image->origin.inner_pid = image->origin.inner_pid ?: (pid_t)process->pid;
		image->mapped_here = machine->live;
	}
	if (!image->dump.path && process->dump_address_space == code.inode)
		image->dump =
			(struct jit_dump_file){ xstrdup(process->dump.path), process->dump.inode };

	uint32_t dso = dso_of(machine, profile, image);

	image_release(image);
	return dso;
}

/* Some runtimes write their code into a memfd, to map it once writable and once executable. */
static bool is_jit(const struct region *region)
{
	/* Plain anonymous memory counts whatever its rights, which patching may change. */
	if (!region->image && region->path[0] == '[')
		return region->mapping.prot & PROT_EXEC && region->path[1] != 'v';
	if (!region->image)
		return true;
	return starts_with(region->path, "/memfd:") && !image_binary(region->image);
}

uint32_t machine_code(struct machine *machine, struct profile *profile, uint32_t pid, uint64_t time,
		      uint64_t ip)
{
	struct code code = { .offset = ip,
			     .ip = ip,
			     .kernel = is_kernel_address(machine->kernel.arch, ip) };

	if (code.kernel) {
		code.dso = kernel_dso(&machine->kernel, profile,
				      machine_find(machine, KERNEL_PID, time, ip));
		return table_intern(&profile->codes.table, &code);
	}

	struct process *process = machine_process(machine, pid);
	const struct space *space;
	const struct region *region = process_region(process, time, ip, &space);

	if (region && is_jit(region)) {
		code.dso = jit_dso(machine, profile, process, time);
	} else if (region && region->image) {
		/* Old kernels recorded the vDSO's address as its offset. */
		code.offset = ip - region->mapping.start +
			      (region->image->kind == DSO_VDSO ? 0 : region->mapping.offset);
		code.dso = dso_of(machine, profile, region->image);
	}
	return table_intern(&profile->codes.table, &code);
}

bool machine_is_jit(struct machine *machine, uint32_t pid, uint64_t time, uint64_t ip)
{
	const struct space *space;
	const struct region *region =
		process_region(machine_process(machine, pid), time, ip, &space);

	return region && is_jit(region);
}

uint32_t machine_jit_dso(struct machine *machine, struct profile *profile, uint32_t pid,
			 uint64_t time)
{
	return jit_dso(machine, profile, machine_process(machine, pid), time);
}

static bool is_of_file(const struct region *region, const struct image *image)
{
	return region->image && !strcmp(region->image->path, image->path);
}

/* Fills in the line if it lies in the file whose code is `text`, or in its .bss. */
static bool place_in_file(struct machine *machine, struct profile *profile,
			  const struct space *space, const struct region *text, struct line *line)
{
	const struct mapping *code = &text->mapping;
	struct binary *binary =
		text->image && code->prot & PROT_EXEC ? image_binary(text->image) : NULL;
	uint64_t bias;

	if (!binary ||
	    !binary_bias(binary, code->start, code->end - code->start, code->offset, &bias))
		return false;

	uint64_t address = line->address - bias, size = machine->kernel.arch->line_size;
	const GElf_Phdr *segment = binary_segment(binary, address, size);

	if (!segment)
		return false;

	/* The code may be an unloaded library's, with other memory in its place. */
	uint64_t stored_end = segment->p_vaddr + segment->p_filesz;
	const struct region *stored = space_find(space, bias + MIN(address, stored_end - 1));

	if (segment->p_filesz && stored && !is_of_file(stored, text->image))
		return false;
	line->dso = dso_of(machine, profile, text->image);
	line->dso_address = address;
	if (segment->p_memsz > segment->p_filesz && address + size > stored_end &&
	    (address >= stored_end || stored_end - address <= size / 2))
		line->mapping = profile_string(profile, "[bss]");
	else
		line->mapping = profile_string(profile, text->image->path);
	return true;
}

/* Only the mapping of the code is sure to be known, and to tell where the file was loaded. */
static void place_in_image(struct machine *machine, struct profile *profile,
			   const struct space *space, struct line *line)
{
	const struct region *region = space_below(space, line->address);

	for (int i = 0; region && i < MAX_REGIONS_OF_FILE; i++) {
		if (place_in_file(machine, profile, space, region, line))
			return;
		if (region->image && region->mapping.prot & PROT_EXEC)
			break;
		region = region->mapping.start ? space_below(space, region->mapping.start - 1)
					       : NULL;
	}
	/* Constants may come before the code. */
	region = space_find(space, line->address);
	if (region && region->image && (region = space_above(space, region->mapping.end)))
		place_in_file(machine, profile, space, region, line);
}

static uint32_t kernel_line(struct machine *machine, struct profile *profile, uint64_t address)
{
	struct line line = { .position = address, .space = SPACE_KERNEL, .address = address };
	uint32_t id = table_find(&profile->lines.table, &line);

	if (id)
		return id;

	line.mapping = profile_string(profile, "[kernel]");
	line.dso = kernel_dso(&machine->kernel, profile, NULL);
	line.dso_address = machine_linked_kernel_line(machine, address);
	return table_intern(&profile->lines.table, &line);
}

uint32_t machine_known_line(struct machine *machine, struct profile *profile, uint32_t pid,
			    uint64_t time, struct line line)
{
	uint32_t id = table_find(&profile->lines.table, &line);

	if (id)
		return id;
	if (line.space == SPACE_KERNEL)
		return kernel_line(machine, profile, line.address);

	const struct space *space;
	const struct region *region =
		process_region(machine_process(machine, pid), time, line.address, &space);

	if (line.space == SPACE_PRIVATE)
		place_in_image(machine, profile, space, &line);
	/* A mapping of the other kind is one that has since been replaced. */
	if (region && !line.mapping && region->mapping.shared == (line.space == SPACE_SHARED))
		line.mapping = profile_string(profile,
					      region->path[0] && strcmp(region->path, "//anon") != 0
						      ? region->path
						      : "[anon]");
	return table_intern(&profile->lines.table, &line);
}

uint32_t machine_line(struct machine *machine, struct profile *profile, uint32_t pid, uint64_t time,
		      uint64_t address, uint64_t address_space)
{
	address -= address % machine->kernel.arch->line_size;
	if (is_kernel_address(machine->kernel.arch, address))
		return kernel_line(machine, profile, address);

	struct process *process = machine_process(machine, pid);
	const struct space *space;
	const struct region *region = process_region(process, time, address, &space);
	struct line line = { .object =
				     address_space ?: process_version(process, time)->address_space,
			     .position = address,
			     .space = SPACE_PRIVATE,
			     .address = address };

	if (region && region->mapping.shared) {
		line.object = mapping_object(&region->mapping);
		line.position = address - region->mapping.start + region->mapping.offset;
		line.space = SPACE_SHARED;
	}
	return machine_known_line(machine, profile, pid, time, line);
}

struct binary *machine_binary_at(struct machine *machine, uint32_t pid, uint64_t time, uint64_t ip,
				 uint64_t *offset)
{
	const struct space *space;
	const struct region *region =
		process_region(machine_process(machine, pid), time, ip, &space);

	if (!region || !region->image)
		return NULL;
	*offset = ip - region->mapping.start + region->mapping.offset;
	return image_binary(region->image);
}

/* The image of a saved profile's dso. Only its build-id, identity or fingerprint can prove a file.
 */
static struct image *image_from_row(struct machine *machine, const struct profile *profile,
				    uint32_t dso, uint64_t key)
{
	const struct dso *row = &profile->dsos.rows[dso];
	struct mapping named = { .inode = key, .path = profile_text(profile, row->path) };
	struct image *image = image_get(&machine->images, &named, row->kind);

	image->build_id = build_id_from_text(profile_text(profile, row->build_id));
	image->identity = row->identity;
	image->provenance.fingerprint = row->fingerprint;
	image->identified = true;
	hold_for_row(machine, image, key);
	image_release(image);
	return image;
}

static struct image *vmlinux_for(struct kernel *kernel, const struct profile *profile,
				 const struct dso *row)
{
	if (strcmp(profile_text(profile, row->name), "[kernel]") != 0)
		return NULL;
	return kernel_vmlinux(kernel);
}

struct image *machine_image_of(struct machine *machine, const struct profile *profile, uint32_t dso)
{
	const struct dso *row = &profile->dsos.rows[dso];

	if (!dso)
		return NULL;
	if (row->kind == DSO_KERNEL)
		return vmlinux_for(&machine->kernel, profile, row);

	uint64_t key = dso_key(profile, dso);
	struct image *image =
		machine->dso_images.rows[table_find(&machine->dso_images.table, &key)].image;

	if (image)
		image->named_in = machine->period;
	else if (row->kind != DSO_JIT)
		image = image_from_row(machine, profile, dso, key);
	return image;
}

void machine_keep_files(struct machine *machine, const struct profile *profile)
{
	table_for_each(dso, &profile->dsos)
		machine_image_of(machine, profile, dso);
}

struct binary *machine_binary_of(struct machine *machine, const struct profile *profile,
				 uint32_t dso)
{
	struct image *image = machine_image_of(machine, profile, dso);

	return image ? image_binary(image) : NULL;
}
