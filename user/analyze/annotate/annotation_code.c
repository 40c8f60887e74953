/* Finding the bytes of a sampled function, or saying why they cannot be had. */
#include <string.h>

#include "analyze/annotate/annotation_private.h"
#include "arch/instruction.h"
#include "symbols/elf/binary.h"
#include "symbols/machine/machine.h"

/* The largest functions in real programs, which are generated, have a few hundred KiB. */
#define MAX_FUNCTION_MIB 2

static enum obstacle refuse(char **why, enum obstacle obstacle, char *text)
{
	*why = text;
	return obstacle;
}

static char *describe_missing_file(const struct profile *profile, const struct dso *dso)
{
	const char *path = profile_text(profile, dso->path ?: dso->name);
	const char *id = profile_text(profile, dso->build_id);
	autofree char *build = *id ? xasprintf("the build with build-id %s", id)
				   : xstrdup("the file that was sampled");

	return xasprintf("%s %s %s. Put a copy of that at this path under a folder, and give the "
			 "folder with --symfs; or record again",
			 path,
			 access(path, R_OK) ? "cannot be read, and no other file here is"
					    : "does not match the recording: it is not",
			 build);
}

static enum obstacle refuse_without_file(const struct profile *profile, const struct dso *dso,
					 char **why)
{
	if (!dso->name)
		return refuse(why, OBSTACLE_NO_CODE, xstrdup("no mapping is known at its address"));
	if (dso->kind == DSO_JIT)
		return refuse(why, OBSTACLE_NO_CODE,
			      xstrdup("it was generated at run time, and no file holds it"));
	if (dso->kind == DSO_KERNEL)
		return refuse(why, OBSTACLE_NO_CODE,
			      xstrdup("it is kernel code, which needs the matching --vmlinux FILE; "
				      "-u leaves the kernel out"));
	return refuse(why, dso->kind == DSO_FILE ? OBSTACLE_FILE : OBSTACLE_NO_CODE,
		      describe_missing_file(profile, dso));
}

/* The running kernel's own bytes, which it may have patched since it was linked. */
static const uint8_t *kept_code(const struct annotation_index *index, uint32_t function,
				size_t *size)
{
	const struct sampled_function *row = &index->functions.rows[function];
	const uint8_t *bytes = NULL;
	uint64_t start;

	if (index->profile->codes.rows[row->code].kernel)
		bytes = machine_kernel_code(index->machine, row->start, &start, size);
	return bytes && start == row->start ? bytes : NULL;
}

enum obstacle annotation_obstacle(const struct annotation_index *index, uint32_t function,
				  char **why)
{
	const struct profile *profile = index->profile;
	const struct sampled_function *row = &index->functions.rows[function];
	size_t size;

	if (!profile_arch(profile)->decode)
		return refuse(why, OBSTACLE_NO_CODE,
			      xasprintf("it was recorded on %s, and only %s can be decoded",
					profile_text(profile, profile->info.architecture),
					known_arch_names));
	if (!index->machine)
		return refuse(why, OBSTACLE_NO_CODE, xstrdup("its file is not at hand"));
	if (kept_code(index, function, &size))
		return OBSTACLE_NONE;

	const struct binary *binary = machine_binary_of(index->machine, profile, row->dso);

	if (!binary)
		return refuse_without_file(profile, &profile->dsos.rows[row->dso], why);
	if (!binary_arch(binary)->decode)
		return refuse(why, OBSTACLE_NO_CODE,
			      xasprintf("its file is not %s, and no other code can be decoded; "
					"`bpfc2c profile` shows its source lines",
					known_arch_names));
	if (!row->start || !profile->codes.rows[row->code].address)
		return refuse(why, OBSTACLE_NO_CODE,
			      xstrdup("neither a symbol nor an unwind entry says where it starts; "
				      "install the file's debug information"));
	return OBSTACLE_NONE;
}

/* The bytes from the start up to and including the first of the last sampled instruction. */
static uint64_t sampled_size(const struct annotation *annotation)
{
	const struct annotation_index *index = annotation->index;
	uint64_t start = index->functions.rows[annotation->function].start, size = 0;

	table_for_each(id, &index->profile->codes)
		if (index->function_of[id] == annotation->function)
			size = MAX(size, index->profile->codes.rows[id].offset - start + 1);
	return size;
}

static uint64_t declared_size(struct binary *binary, uint64_t address)
{
	struct elf_symbol symbol;
	uint64_t start, end;

	if (binary_symbol(binary, address, &symbol) && symbol.address == address && symbol.size)
		return symbol.size;
	return binary_function(binary, address, &start, &end) ? end - address : 0;
}

static enum obstacle read_from_file(struct annotation *annotation, struct binary *binary,
				    char **why)
{
	uint64_t least = sampled_size(annotation),
		 size = declared_size(binary, annotation->address);

	if (MAX(least, size) > MAX_FUNCTION_MIB << 20)
		return refuse(why, OBSTACLE_NO_CODE,
			      xasprintf("it has more than %d MiB of code; `bpfc2c profile` shows "
					"its source lines",
					MAX_FUNCTION_MIB));
	if (size < least)
		size = least + MAX_INSTRUCTION_SIZE - 1;
	annotation->bytes = xcalloc(size + 1, 1);
	/* A label, which has no size, may be the last thing in its segment. */
	for (int tries = MAX_INSTRUCTION_SIZE; tries && size >= least && size; tries--, size--) {
		annotation->size = size;
		if (binary_read(binary, annotation->address, annotation->bytes, size))
			return OBSTACLE_NONE;
	}
	return refuse(why, OBSTACLE_FILE,
		      xstrdup("its file has no code there: it is cut short, or holds only debug "
			      "information. Give the whole file with --symfs"));
}

enum obstacle annotation_read_code(struct annotation *annotation, struct binary **binary,
				   char **why)
{
	const struct annotation_index *index = annotation->index;
	enum obstacle obstacle = annotation_obstacle(index, annotation->function, why);

	if (obstacle)
		return obstacle;

	const uint8_t *kept = kept_code(index, annotation->function, &annotation->size);

	*binary = machine_binary_of(index->machine, index->profile,
				    index->functions.rows[annotation->function].dso);
	if (!kept)
		return read_from_file(annotation, *binary, why);
	annotation->bytes = memcpy(xcalloc(annotation->size + 1, 1), kept, annotation->size);
	return OBSTACLE_NONE;
}
