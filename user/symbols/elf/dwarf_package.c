#include "symbols/elf/dwarf_package.h"

#include <stdio.h>

#include "base/alloc.h"

#define COLUMN_KINDS 9
#define STRING_OFFSETS 6
#define OFFSETS_HEADER_SIZE 8
#define STRINGS ".debug_str.dwo"
#define SECTION_NAMES ".shstrtab"
/* Those of the columns, less the unused first; the null section; the strings; the names. */
#define MAX_SECTIONS (COLUMN_KINDS + 2)

/* The sections that the index's columns stand for: in GNU's version 2, and in DWARF 5. */
static const char *const column_names[COLUMN_KINDS][2] = {
	[1] = { ".debug_info.dwo", ".debug_info.dwo" },
	[3] = { ".debug_abbrev.dwo", ".debug_abbrev.dwo" },
	[4] = { ".debug_line.dwo", ".debug_line.dwo" },
	[5] = { ".debug_loc.dwo", ".debug_loclists.dwo" },
	[STRING_OFFSETS] = { ".debug_str_offsets.dwo", ".debug_str_offsets.dwo" },
	[8] = { NULL, ".debug_rnglists.dwo" },
};

/* One unit's part of each section. */
struct packaged_unit {
	bool is_dwarf_5;
	struct reader parts[COLUMN_KINDS];
};

/* It is mapped, or was decompressed, so this copies nothing. */
static struct reader section_of(Elf *package, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section(package, name, &header), NULL);

	return data && data->d_buf ? reader_of(data->d_buf, data->d_size) : reader_of(NULL, 0);
}

static uint64_t item_at(struct reader items, uint64_t index, size_t size)
{
	read_array(&items, index, size);
	return read_unsigned(&items, size);
}

/* The unit's row, counted from 1; or 0. The ids are a hash table with double hashing. */
static uint32_t find_row(struct reader ids, struct reader rows, uint32_t slots, uint64_t id)
{
	uint32_t mask = slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;

	for (uint32_t tries = 0; tries < slots; tries++, slot = (slot + step) & mask) {
		uint32_t row = item_at(rows, slot, sizeof(uint32_t));

		if (!row || item_at(ids, slot, sizeof(uint64_t)) == id)
			return row;
	}
	return 0;
}

static bool find_unit(Elf *package, uint64_t id, struct packaged_unit *unit)
{
	struct reader index = section_of(package, ".debug_cu_index");
	uint32_t version = read_u32(&index);
	uint64_t columns = read_u32(&index);
	uint64_t units = read_u32(&index);
	uint64_t slots = read_u32(&index);

	if ((version != 2 && version != 5) || columns > COLUMN_KINDS)
		return false;

	struct reader ids = read_part(&index, slots * sizeof(uint64_t));
	struct reader rows = read_part(&index, slots * sizeof(uint32_t));
	struct reader kinds = read_part(&index, columns * sizeof(uint32_t));
	struct reader offsets = read_part(&index, units * columns * sizeof(uint32_t));
	struct reader sizes = read_part(&index, units * columns * sizeof(uint32_t));
	uint64_t row = index.overrun ? 0 : find_row(ids, rows, slots, id);

	if (!row || row > units)
		return false;
	unit->is_dwarf_5 = version == 5;
	for (uint64_t cell = (row - 1) * columns; kinds.left; cell++) {
		uint32_t kind = read_u32(&kinds);
		const char *name =
			kind < COLUMN_KINDS ? column_names[kind][unit->is_dwarf_5] : NULL;

		if (!name)
			continue;

		struct reader section = section_of(package, name);

		read_bytes(&section, item_at(offsets, cell, sizeof(uint32_t)));
		unit->parts[kind] = read_part(&section, item_at(sizes, cell, sizeof(uint32_t)));
		if (section.overrun)
			return false;
	}
	return true;
}

/* An ELF file that is written front to back, one section at a time. */
struct dwo_writer {
	FILE *out;
	size_t count;
	const char *names[MAX_SECTIONS];
	Elf64_Shdr headers[MAX_SECTIONS];
};

static void begin_section(struct dwo_writer *dwo, const char *name)
{
	dwo->names[dwo->count] = name;
	dwo->headers[dwo->count] =
		(Elf64_Shdr){ .sh_type = SHT_PROGBITS, .sh_offset = ftell(dwo->out) };
}

static void end_section(struct dwo_writer *dwo)
{
	Elf64_Shdr *header = &dwo->headers[dwo->count++];

	header->sh_size = ftell(dwo->out) - header->sh_offset;
}

static void write_string(FILE *out, const char *text)
{
	fwrite(text, 1, strlen(text) + 1, out);
}

/* All units share the package's strings, which may be many. A unit takes only those it lists. */
static bool write_strings(struct dwo_writer *dwo, Elf *package, const struct packaged_unit *unit)
{
	struct reader all = section_of(package, STRINGS), listed = unit->parts[STRING_OFFSETS];
	struct reader header = read_part(&listed, unit->is_dwarf_5 ? OFFSETS_HEADER_SIZE : 0);
	size_t count = listed.left / sizeof(uint32_t);
	autofree uint32_t *moved = xcalloc(count + 1, sizeof(*moved));
	long start = ftell(dwo->out);

	/* In the 64-bit format, the offsets are wider. */
	if (listed.overrun || item_at(header, 0, sizeof(uint32_t)) == UINT32_MAX)
		return false;
	begin_section(dwo, STRINGS);
	for (size_t i = 0; i < count; i++) {
		struct reader string = all;

		read_bytes(&string, read_u32(&listed));
		moved[i] = ftell(dwo->out) - start;
		write_string(dwo->out, read_string(&string));
		if (string.overrun || ferror(dwo->out) || ftell(dwo->out) - start > INT32_MAX)
			return false;
	}
	end_section(dwo);
	begin_section(dwo, column_names[STRING_OFFSETS][0]);
	if (header.left)
		fwrite(header.at, 1, header.left, dwo->out);
	fwrite(moved, sizeof(*moved), count, dwo->out);
	end_section(dwo);
	return true;
}

/* Gives the offset of the sections' headers. */
static uint64_t write_section_table(struct dwo_writer *dwo)
{
	Elf64_Shdr *table = &dwo->headers[dwo->count];

	begin_section(dwo, SECTION_NAMES);
	table->sh_type = SHT_STRTAB;
	for (size_t i = 0; i <= dwo->count; i++) {
		dwo->headers[i].sh_name = ftell(dwo->out) - table->sh_offset;
		write_string(dwo->out, dwo->names[i] ?: "");
	}
	end_section(dwo);
	while (ftell(dwo->out) % sizeof(uint64_t) && !ferror(dwo->out))
		fputc(0, dwo->out);

	uint64_t offset = ftell(dwo->out);

	fwrite(dwo->headers, sizeof(*dwo->headers), dwo->count, dwo->out);
	return offset;
}

void *dwarf_package_extract(Elf *package, uint64_t id, size_t *size)
{
	const Elf64_Ehdr *original = elf64_getehdr(package);
	struct packaged_unit unit = {};
	autofree char *bytes = NULL;

	if (!original || !find_unit(package, id, &unit))
		return NULL;

	struct dwo_writer dwo = { open_memstream(&bytes, size), .count = 1 };
	Elf64_Ehdr header = *original;

	if (!dwo.out)
		return NULL;
	fwrite(&header, sizeof(header), 1, dwo.out);
	for (int kind = 0; kind < COLUMN_KINDS; kind++) {
		if (!unit.parts[kind].left || kind == STRING_OFFSETS)
			continue;
		begin_section(&dwo, column_names[kind][unit.is_dwarf_5]);
		fwrite(unit.parts[kind].at, 1, unit.parts[kind].left, dwo.out);
		end_section(&dwo);
	}

	bool whole = write_strings(&dwo, package, &unit);

	header.e_shoff = write_section_table(&dwo);
	header.e_shnum = dwo.count;
	header.e_shstrndx = dwo.count - 1;
	header.e_phnum = 0;
	whole &= !ferror(dwo.out);
	if (fclose(dwo.out) || !whole)
		return NULL;
	return memcpy(take(bytes), &header, sizeof(header));
}
