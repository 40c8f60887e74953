#include "symbols/elf/symtab.h"

#include <lzma.h>

#include "symbols/elf/elf_file.h"
#include "symbols/elf/gotable.h"
#include "symbols/elf/stubs.h"

#define MAX_EMBEDDED_BYTES (256 << 20)

struct symbol_walk {
	Elf *elf;
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;
	int index;
};

static bool next_table(struct symbol_walk *walk)
{
	while (walk->elf && (walk->section = elf_nextscn(walk->elf, walk->section))) {
		if (gelf_getshdr(walk->section, &walk->header) &&
		    (walk->header.sh_type == SHT_SYMTAB || walk->header.sh_type == SHT_DYNSYM)) {
			walk->data = elf_getdata(walk->section, NULL);
			walk->index = 0;
			return true;
		}
	}
	return false;
}

/* The name of the next symbol of any table, or NULL at the end. */
static const char *next_symbol(struct symbol_walk *walk, GElf_Sym *symbol)
{
	while (!walk->data || !gelf_getsym(walk->data, walk->index++, symbol))
		if (!next_table(walk))
			return NULL;
	return elf_strptr(walk->elf, walk->header.sh_link, symbol->st_name) ?: "";
}

/* Prefers the name that a programmer would call: `free` to `__libc_free` and `cfree`. */
static uint32_t rank_of(const char *name, const GElf_Sym *symbol)
{
	uint32_t local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	uint32_t underscores = MIN(strspn(name, "_"), 7);

	return local << 20 | underscores << 16 | strnlen(name, UINT8_MAX);
}

static void add_symbol(struct symtab *symtab, const struct symbol_walk *walk, const char *name,
		       const GElf_Sym *symbol)
{
	struct symtab_entry entry = { { name, symbol->st_value, symbol->st_size },
				      rank_of(name, symbol),
				      !symbol->st_size };
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (!name[0] || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT &&
	     type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(walk->elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return;
	if (entry.label) {
		/* In a stripped file the next symbol may be many functions away. */
		if (walk->header.sh_type == SHT_DYNSYM || !(section.sh_flags & SHF_EXECINSTR) ||
		    symbol->st_value - section.sh_addr >= section.sh_size)
			return;
		entry.symbol.size = section.sh_addr + section.sh_size - symbol->st_value;
	}
	vec_push(&symtab->entries, entry);
}

static void add_go_functions(struct symtab *symtab, Elf *elf)
{
	struct go_table table;
	struct elf_symbol function;

	if (!go_table_of_elf(&table, elf))
		return;
	for (uint32_t i = 0; i < table.function_count; i++)
		if (go_table_function(&table, i, &function))
			vec_push(&symtab->entries, (struct symtab_entry){ .symbol = function });
}

void symtab_add_plain(struct symtab *symtab, Elf *elf)
{
	struct symbol_walk walk = { .elf = elf };
	GElf_Shdr header;
	GElf_Sym symbol;

	for (const char *name; (name = next_symbol(&walk, &symbol));)
		add_symbol(symtab, &walk, name, &symbol);
	if (!elf_section(elf, ".symtab", &header))
		add_go_functions(symtab, elf);
}

/* Stripped files may keep their local functions in a small, xz-compressed ELF file. */
static void add_embedded(struct symtab *symtab, Elf *elf)
{
	struct reader packed = elf_section_bytes(elf, ".gnu_debugdata", MAX_EMBEDDED_BYTES);
	lzma_ret status = packed.left && !symtab->embedded_bytes ? LZMA_BUF_ERROR : LZMA_DATA_ERROR;
	size_t size = 0;

	for (size_t room = 1 << 20; status == LZMA_BUF_ERROR && room <= MAX_EMBEDDED_BYTES;
	     room *= 4) {
		uint64_t memory = MAX_EMBEDDED_BYTES;
		size_t used = 0;

		symtab->embedded_bytes = xreallocarray(symtab->embedded_bytes, room, 1);
		status = lzma_stream_buffer_decode(&memory, 0, NULL, packed.at, &used, packed.left,
						   symtab->embedded_bytes, &size, room);
	}
	if (status != LZMA_OK)
		return;
	symtab->embedded = elf_memory(symtab->embedded_bytes, size);
	symtab_add_plain(symtab, symtab->embedded);
}

void symtab_add(struct symtab *symtab, Elf *elf)
{
	symtab_add_plain(symtab, elf);
	add_embedded(symtab, elf);

	autofree stub_list stubs = find_stubs(elf);

	vec_for_each(stub, &stubs) {
		vec_push(&symtab->made_names, (char *)stub->name);
		vec_push(&symtab->entries, (struct symtab_entry){ .symbol = *stub });
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct symtab_entry *a = left, *b = right;

	return COMPARE(a->symbol.address, b->symbol.address) ?: COMPARE(a->label, b->label) ?:
	       COMPARE(a->rank, b->rank) ?: strcmp(a->symbol.name, b->symbol.name);
}

void symtab_seal(struct symtab *symtab)
{
	struct symtab_entry *entries = symtab->entries.items;
	uint64_t sized_end = 0;
	size_t kept = 0;

	vec_sort(&symtab->entries, compare_entries);
	vec_for_each(entry, &symtab->entries) {
		struct symtab_entry *last = kept ? &entries[kept - 1] : NULL;
		uint64_t address = entry->symbol.address;

		if (entry->label && address < sized_end)
			continue;
		if (last && last->symbol.address == address &&
		    (last->label || last->symbol.size == entry->symbol.size)) {
			if (!entry->label && strcmp(entry->symbol.name, last->symbol.name) != 0)
				vec_push(&symtab->aliases, entry->symbol);
			continue;
		}
		if (last && last->label)
			last->symbol.size = MIN(last->symbol.size, address - last->symbol.address);
		if (!entry->label)
			sized_end = MAX(sized_end, address + entry->symbol.size);
		entries[kept++] = *entry;
	}
	symtab->entries.count = kept;
	for (size_t i = 0; i < kept; i++)
		intervals_add(&symtab->index, entries[i].symbol.address,
			      entries[i].symbol.address + entries[i].symbol.size, i);
	intervals_seal(&symtab->index);
}

const struct symtab_entry *symtab_find(const struct symtab *symtab, uint64_t address)
{
	uint64_t index;

	return intervals_find(&symtab->index, address, &index) ? &symtab->entries.items[index]
							       : NULL;
}

void symtab_deinit(struct symtab *symtab)
{
	vec_for_each(name, &symtab->made_names)
		free(*name);
	vec_free(&symtab->made_names);
	vec_free(&symtab->entries);
	vec_free(&symtab->aliases);
	intervals_deinit(&symtab->index);
	elf_end(take(symtab->embedded));
	free(take(symtab->embedded_bytes));
}

uint64_t elf_symbol_address(Elf *elf, const char *name)
{
	struct symbol_walk walk = { .elf = elf };
	GElf_Sym symbol;

	for (const char *found; (found = next_symbol(&walk, &symbol));)
		if (!strcmp(found, name))
			return symbol.st_value;
	return 0;
}
