/* The symbols and the debug information of a file, wherever they are kept. */
#include <dwarf.h>
#include <errno.h>
#include <malloc.h>
#include <zstd.h>

#include "base/sort.h"
#include "symbols/elf/binary_private.h"
#include "symbols/elf/dwarf_package.h"
#include "symbols/sandbox/sandbox.h"

/* libdw's own mark for "looked for, and missing". Without it, any file of that name opens. */
#define NO_SHARED_DWARF ((Dwarf *)-1)

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */

void binary_find_debug_files(struct binary *binary)
{
	if (!binary->has_debug_files && !sandbox_inside())
		binary->debug_files = search_debug_files(binary->search, binary->origin,
							 binary->path, binary->fd);
	binary->has_debug_files = true;
}

Elf *binary_open_names(struct binary *binary)
{
	struct binary_names *names = &binary->names;

	if (binary->depth == READ_HEADERS)
		return NULL;
	sandbox_note_parsing(binary->original ?: binary);
	if (!names->own) {
		names->own = elf_open(binary->fd, ELF_C_READ_MMAP);
		names->separate =
			names->separate ?: elf_open(binary->debug_files.separate, ELF_C_READ_MMAP);
	}
	return names->own;
}

void binary_drop_names(struct binary *binary)
{
	struct binary_names *names = &binary->names;

	derived_drop(&names->code_index);
	derived_drop(&names->data_index);
	symtab_deinit(&names->symbols);
	units_deinit(&names->units);
	dwarf_end(names->dwarf);
	dwarf_end(names->shared_dwarf);
	elf_end(names->own);
	elf_end(names->separate);
	elf_end(names->shared);
	elf_end(names->package);
	table_deinit(&names->unpacked.table);
	vec_for_each(section, &names->decompressed)
		free(*section);
	vec_free(&names->decompressed);
	vec_for_each(section, &names->paged)
		paged_section_destroy(*section);
	vec_free(&names->paged);
	*names = (struct binary_names){};
}

void binary_release_files(struct binary *binary)
{
	release_file_pages(binary->names.own);
	release_file_pages(binary->names.separate);
	release_file_pages(binary->names.shared);
	release_file_pages(binary->names.package);
}

size_t binary_names_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd + paged_bytes();
}

struct symbol_answer {
	struct bounds bounds;
	char name[QUERY_BYTES - sizeof(struct bounds)];
};

static size_t answer_symbol(const struct query *query, void *answer)
{
	struct symbol_answer *found = answer;
	struct elf_symbol symbol;

	if (!binary_symbol(query->file.binary, query->address, &symbol))
		return 0;
	found->bounds = (struct bounds){ symbol.address, symbol.address + symbol.size };
	snprintf(found->name, sizeof(found->name), "%s", symbol.name);
	return sizeof(found->bounds) + strlen(found->name);
}

static bool ask_for_symbol(struct binary *binary, uint64_t address, struct elf_symbol *symbol)
{
	static struct symbol_answer found;
	const struct bounds *bounds = &found.bounds;

	binary_find_debug_files(binary);
	query_run(&(struct query){ answer_symbol, binary_for_query(binary), .address = address },
		  &found, sizeof(found));
	found.name[sizeof(found.name) - 1] = '\0';
	if (!bounds_hold(bounds, address))
		return false;
	*symbol = (struct elf_symbol){ found.name, bounds->start, bounds->end - bounds->start };
	return true;
}

static size_t answer_symbol_address(const struct query *query, void *answer)
{
	cleanup(elf_end_indirect) Elf *elf = elf_open(query->file.binary->fd, ELF_C_READ_MMAP);

	*(uint64_t *)answer = elf_symbol_address(elf, query->text);
	return sizeof(uint64_t);
}

uint64_t binary_symbol_address(struct binary *binary, const char *name)
{
	uint64_t address;

	query_run(&(struct query){ answer_symbol_address, binary_for_query(binary), .text = name },
		  &address, sizeof(address));
	return address;
}

bool binary_symbol(struct binary *binary, uint64_t address, struct elf_symbol *symbol)
{
	struct binary_names *names = &binary->names;
	const struct symtab_entry *entry;
	uint64_t start, end;

	if (!sandbox_inside() && binary->depth != READ_HEADERS)
		return ask_for_symbol(binary, address, symbol);
	if (!binary_open_names(binary))
		return false;
	if (!names->has_symbols) {
		names->has_symbols = true;
		symtab_add(&names->symbols, names->own);
		symtab_add_plain(&names->symbols, names->separate);
		symtab_seal(&names->symbols);
	}
	entry = symtab_find(&names->symbols, address);
	/* A label does not reach into a later function that has lost its own symbol. */
	if (!entry || (entry->label && binary_unwind_entry(binary, address, &start, &end) &&
		       start > entry->symbol.address))
		return false;
	*symbol = entry->symbol;
	return true;
}

size_t binary_names_at(struct binary *binary, uint64_t address, const char **names, size_t most)
{
	const typeof(binary->names.symbols.aliases) *aliases = &binary->names.symbols.aliases;
	struct elf_symbol symbol;
	size_t count = 0;

	if (!binary_symbol(binary, address, &symbol) || symbol.address != address)
		return 0;
	names[count++] = symbol.name;
	for (size_t at = partition_point(i, aliases->count, aliases->items[i].address < address);
	     at < aliases->count && aliases->items[at].address == address && count < most; at++)
		names[count++] = aliases->items[at].name;
	return count;
}

/* libelf knows zstd only from 0.189. Before that, the section's data is replaced under it. */
static bool decompress_zstd(struct binary_names *names, Elf_Scn *section, GElf_Shdr *header,
			    size_t skipped, size_t size)
{
	Elf_Data *data = elf_getdata(section, NULL);
	autofree void *plain = data ? malloc(size) : NULL;

	if (!plain || ZSTD_decompress(plain, size, (char *)data->d_buf + skipped,
				      data->d_size - skipped) != size)
		return false;
	data->d_buf = *vec_push(&names->decompressed, take(plain));
	data->d_size = size;
	data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~SHF_COMPRESSED;
	return gelf_update_shdr(section, header);
}

/* libdw would do this itself, but would silently skip a section that it had no room for. */
static bool decompress(struct binary_names *names, Elf *elf, Elf_Scn *section)
{
	GElf_Chdr compression;
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
	    !(header.sh_flags & SHF_COMPRESSED))
		return true;
	if (!gelf_getchdr(section, &compression) || compression.ch_size > MAX_UNPACKED_BYTES)
		return false;
	return elf_compress(section, 0, 0) >= 0 ||
	       (compression.ch_type == COMPRESSED_WITH_ZSTD &&
		decompress_zstd(names, section, &header, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT),
				compression.ch_size));
}

/* Every section that libdw sees has to be decompressed, used or not. */
static void hide_unless_for_code(Elf *elf)
{
	static const char *const names[] = {
		".debug_loc",	  ".debug_loclists", ".debug_macro",
		".debug_macinfo", ".debug_frame",    ".debug_pubnames"
	};
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		Elf_Scn *section = elf_section(elf, names[i], &header);

		header.sh_type = SHT_NOBITS;
		if (section)
			gelf_update_shdr(section, &header);
	}
}

static bool decompress_all(struct binary_names *names, Elf *elf)
{
	bool whole = true;

	errno = 0;
	for (Elf_Scn *section = NULL; whole && (section = elf_nextscn(elf, section));)
		whole = decompress(names, elf, section);
	/* The parent reports it, and does not try this file again. */
	if (!whole && errno == ENOMEM)
		_exit(EXIT_FAILURE);
	/* The compressed bytes would stay resident. */
	release_file_pages(elf);
	return whole;
}

static void page_large_sections(struct binary_names *names, Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		struct paged_section *paged = paged_section_create(elf, section);

		if (paged)
			vec_push(&names->paged, paged);
	}
}

static Dwarf *begin_dwarf(struct binary *binary, Elf *elf)
{
	if (binary->names.code_only)
		hide_unless_for_code(elf);
	page_large_sections(&binary->names, elf);

	bool whole = decompress_all(&binary->names, elf);
	Dwarf *dwarf = whole ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (!dwarf)
		search_warn(binary->search,
			    "the debug information of %s is not used: %s. Plain symbols are shown.",
			    binary->path,
			    whole ? dwarf_errmsg(-1)
				  : "a section is damaged, or too large to decompress");
	return dwarf;
}

static void open_dwarf(struct binary *binary)
{
	struct binary_names *names = &binary->names;
	Elf *elf = names->separate ?: names->own;

	names->dwarf = elf_has_dwarf(elf) ? begin_dwarf(binary, elf) : NULL;
	if (!names->dwarf)
		return;
	names->shared = elf_open(binary->debug_files.shared, ELF_C_READ_MMAP);
	if (names->shared)
		names->shared_dwarf = begin_dwarf(binary, names->shared);
	dwarf_setalt(names->dwarf, names->shared_dwarf ?: NO_SHARED_DWARF);
	units_init(&names->units, names->dwarf);
}

Dwarf *binary_dwarf(struct binary *binary)
{
	if (binary->depth != READ_EVERYTHING || !binary_open_names(binary))
		return NULL;
	if (!binary->names.has_dwarf)
		open_dwarf(binary);
	binary->names.has_dwarf = true;
	return binary->names.dwarf;
}

void binary_release_strings(struct binary *binary)
{
	Elf *elf = dwarf_getelf(binary_dwarf(binary));
	Elf_Data *strings = elf_getdata(elf_section(elf, ".debug_str", &(GElf_Shdr){}), NULL);

	if (strings)
		release_pages(elf, strings->d_buf, strings->d_size);
}

static Elf *package_of(struct binary *binary)
{
	struct binary_names *names = &binary->names;

	if (take_or(names->has_package, true))
		return names->package;

	autofree char *path = xasprintf("%s.dwp", binary->path);
	autoclose int fd = sandbox_open(path);
	cleanup(elf_end_indirect) Elf *elf = elf_open(fd, ELF_C_READ_MMAP);

	table_init(&names->unpacked.table, sizeof(Dwarf_CU *), sizeof(Dwarf_CU *));
	if (elf && !elf_cntl(elf, ELF_C_FDREAD) && decompress_all(names, elf))
		names->package = take(elf);
	return names->package;
}

/* libdw looks for a unit's .dwo file only once. If the package has the unit, it finds that. */
static void offer_from_package(struct binary *binary, Dwarf_CU *skeleton, uint64_t id)
{
	Elf *package = package_of(binary);
	uint32_t known = binary->names.unpacked.count;
	size_t size;

	if (!package || table_intern(&binary->names.unpacked.table, &skeleton) <= known)
		return;

	autofree void *dwo = dwarf_package_extract(package, id, &size);

	if (dwo)
		sandbox_offer_file(dwo, size);
}

bool binary_full_unit(struct binary *binary, Dwarf_CU *cu, Dwarf_Die *unit)
{
	uint8_t type;
	uint64_t id;

	if (!binary_open_names(binary) ||
	    dwarf_cu_info(cu, NULL, &type, unit, NULL, &id, NULL, NULL))
		return false;
	if (type == DW_UT_skeleton) {
		offer_from_package(binary, cu, id);
		dwarf_cu_info(cu, NULL, NULL, NULL, unit, NULL, NULL, NULL);
		sandbox_offer_file(NULL, 0);
	}
	return unit->addr;
}

static void report_missing_split(struct binary *binary, Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
					 ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));

	binary->debug_files.incomplete = true;
	search_warn(
		binary->search,
		"%s lacks inlined functions and data names: %s is missing or from another build. Put it back where it was built, or put %s.dwp beside the program.",
		binary->path, name ?: "a .dwo file", basename(binary->path));
}

bool binary_unit_and_skeleton(struct binary *binary, uint64_t address, Dwarf_Die *unit,
			      Dwarf_Die *skeleton)
{
	if (!binary_dwarf(binary) || !units_find(&binary->names.units, address, skeleton))
		return false;
	if (!binary_full_unit(binary, skeleton->cu, unit)) {
		report_missing_split(binary, skeleton);
		*unit = *skeleton;
	}
	return true;
}

bool binary_unit(struct binary *binary, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_Die skeleton;

	return binary_unit_and_skeleton(binary, address, unit, &skeleton);
}
