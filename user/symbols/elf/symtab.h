/* The functions and variables of one file, gathered from all of its symbol tables. */
#pragma once

#include <gelf.h>

#include "symbols/elf/elf_file.h"
#include "symbols/elf/intervals.h"

struct symtab_entry {
	struct elf_symbol symbol;
	uint32_t rank; /* among names for one address, the lowest is shown */
	bool label;    /* it had no size, so it is taken to reach the next symbol */
};

/* All zeros is empty. Add every table, seal, then look up. */
struct symtab {
	VEC(struct symtab_entry) entries;
	VEC(struct elf_symbol) aliases; /* other names for the entries, by address */
	struct intervals index;
	Elf *embedded; /* from .gnu_debugdata */
	void *embedded_bytes;
	VEC(char *) made_names;
};

/* Adds every kind of table that `elf`, which may be NULL, has. It must outlive the symtab. */
void symtab_add(struct symtab *symtab, Elf *elf);

/* Likewise, but only its .symtab and .dynsym, and Go's table: nothing is decompressed. */
void symtab_add_plain(struct symtab *symtab, Elf *elf);

void symtab_seal(struct symtab *symtab);
const struct symtab_entry *symtab_find(const struct symtab *symtab, uint64_t address);
void symtab_deinit(struct symtab *symtab);

/* The address of the symbol of this name, by a scan of the file; 0 if there is none. */
uint64_t elf_symbol_address(Elf *elf, const char *name);
