#include "symbols/code/codes.h"

#include "symbols/code/demangle.h"
#include "symbols/code/inlines.h"
#include "symbols/code/jit_files.h"
#include "symbols/elf/outlined_atomics.h"
#include "symbols/sandbox/sandbox.h"

/* Unnamed codes of one dso, by offset. */
struct batch {
	struct machine *machine;
	struct profile *profile;
	uint32_t dso;
	struct image *image;
	struct code **codes;
	size_t count;
};

static int compare_codes(const void *left, const void *right)
{
	const struct code *a = *(struct code *const *)left, *b = *(struct code *const *)right;

	return COMPARE(a->dso, b->dso) ?: COMPARE(a->offset, b->offset);
}

static void set_symbol(struct profile *profile, struct code *code, const char *name,
		       uint64_t offset)
{
	autofree char *plain = is_mangled(name) ? demangle(name) : xstrdup(name);

	code->symbol = profile_string(profile, plain);
	code->symbol_offset = offset;
	code->frame = table_id(&profile->frames, .function = code->symbol);
}

static void name_jit_code(const struct batch *batch)
{
	autofree struct jit_symbol *symbols = xcalloc(batch->count, sizeof(*symbols));
	struct profile *profile = batch->profile;

	for (size_t i = 0; i < batch->count; i++)
		symbols[i].address = batch->codes[i]->offset;
	jit_files_resolve(batch->image, symbols, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		autofree char *name = symbols[i].name, *file = symbols[i].file;
		struct code *code = batch->codes[i];

		if (name)
			set_symbol(profile, code, name, symbols[i].address - symbols[i].start);
		if (file)
			code->frame = table_id(&profile->frames, .function = code->symbol,
					       .file = profile_string(profile, file),
					       .line = symbols[i].line);
	}
}

static bool find_address(const struct batch *batch, struct binary *binary, struct code *code)
{
	uint64_t linked = code->offset - batch->machine->kernel.vmlinux_slide;

	/* A saved address holds for a debug file too, which has no offsets of its own. */
	if (code->address)
		return true;
	if (batch->image->kind != DSO_KERNEL)
		return binary_address(binary, code->offset, &code->address);
	if (binary_segment(binary, linked, 1))
		code->address = linked;
	return code->address;
}

static void name_from_file(const struct batch *batch, struct binary *binary)
{
	struct inlines *inlines = inlines_create(binary, batch->profile);

	for (size_t i = 0; i < batch->count; i++) {
		struct code *code = batch->codes[i];
		struct elf_symbol symbol = {};

		if (!find_address(batch, binary, code))
			continue;
		if (binary_symbol(binary, code->address, &symbol)) {
			code->symbol = inlines_name(inlines, symbol.name);
			code->symbol_offset = code->address - symbol.address;
		}
		code->frame = inlines_frame(inlines, code->address, symbol.name);
	}
	inlines_destroy(inlines);
}

static void name_from_kallsyms(const struct batch *batch)
{
	struct elf_symbol symbol;

	for (size_t i = 0; i < batch->count; i++) {
		struct code *code = batch->codes[i];

		if (!code->frame && machine_kernel_symbol(batch->machine, code->offset, &symbol))
			set_symbol(batch->profile, code, symbol.name,
				   code->offset - symbol.address);
	}
}

static void name_batch(const struct batch *batch)
{
	struct binary *binary = batch->image ? image_binary(batch->image) : NULL;
	uint64_t room = batch->machine->names_room;

	if (binary) {
		binary->names.code_only = !batch->image->names_data && !room;
		name_from_file(batch, binary);
	} else if (batch->image && batch->image->kind == DSO_JIT &&
		   batch->image->depth == READ_EVERYTHING) {
		name_jit_code(batch);
	}
	if (batch->profile->dsos.rows[batch->dso].kind == DSO_KERNEL)
		name_from_kallsyms(batch);
	/* One file's debug information at a time, unless the data or a later job needs it too. */
	if (binary && !batch->image->names_data && (!room || binary_names_bytes() > room))
		binary_drop_names(binary);
	/* What goes wrong from here on is not this file's fault. */
	sandbox_note_parsing(NULL);
}

void name_codes(struct machine *machine, struct profile *profile)
{
	autofree VEC(struct code *) codes = {};

	table_for_each(id, &profile->codes) {
		struct code *code = &profile->codes.rows[id];

		if (code->dso && !code_is_named(code))
			vec_push(&codes, code);
	}
	vec_sort(&codes, compare_codes);
	for (size_t first = 0, end = 0; first < codes.count; first = end) {
		uint32_t dso = codes.items[first]->dso;

		while (end < codes.count && codes.items[end]->dso == dso)
			end++;
		name_batch(&(struct batch){ machine, profile, dso,
					    machine_image_of(machine, profile, dso),
					    codes.items + first, end - first });
	}
}

/* As many of the bytes as there are before the end of the code. */
static struct code_bytes read_code(struct machine *machine, const struct profile *profile,
				   const struct code *code, uint8_t bytes[FOOTPRINT_BYTES])
{
	struct binary *binary =
		code->address ? machine_binary_of(machine, profile, code->dso) : NULL;
	const GElf_Phdr *segment = binary ? binary_segment(binary, code->address, 1) : NULL;
	const uint8_t *function;
	uint64_t start;
	size_t size;

	if (segment) {
		size = MIN(FOOTPRINT_BYTES, segment->p_vaddr + segment->p_filesz - code->address);
		size = binary_read(binary, code->address, bytes, size) ? size : 0;
		inline_atomics(binary, code->address, bytes, size);
		return (struct code_bytes){ code->address, size, bytes, binary->arch };
	}
	function = code->kernel ? machine_kernel_code(machine, code->offset, &start, &size) : NULL;
	if (!function)
		return (struct code_bytes){};
	size = MIN(FOOTPRINT_BYTES, start + size - code->offset);
	return (struct code_bytes){ code->offset, size, function + (code->offset - start),
				    arch_host() };
}

void measure_access(struct code *code, const struct code_bytes *bytes)
{
	struct footprint footprint = instruction_footprint(bytes);

	code->access_size = footprint.access_size;
	code->write_kind = footprint.write_kind;
	code->then_writes = footprint.then_writes;
	if (footprint.decoded)
		code->synchronization =
			footprint.may_lock ? SYNCHRONIZATION_LOCK : SYNCHRONIZATION_NONE;
}

void measure_accesses(struct machine *machine, struct profile *profile)
{
	autofree bool *done = xcalloc(profile->codes.count + 1, sizeof(*done));

	table_for_each(id, &profile->accesses) {
		uint32_t code_id = profile->accesses.rows[id].code;
		struct code *code = &profile->codes.rows[code_id];
		uint8_t bytes[FOOTPRINT_BYTES];

		if (done[code_id] || code->access_size || code->synchronization ||
		    !profile_arch(profile)->decode)
			continue;
		done[code_id] = true;

		struct code_bytes found = read_code(machine, profile, code, bytes);

		measure_access(code, &found);
	}
}
