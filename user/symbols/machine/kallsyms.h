/* The kernel's list of its symbols, in 16 bytes each and their names. */
#pragma once

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

struct kallsym {
	uint64_t address;
	uint32_t name; /* an offset in `names`; 0 for a mark that only ends the symbol before it */
	uint16_t module; /* counted from 1; 0 for the kernel itself */
	uint16_t rank;	 /* among names for one address, the lowest is kept */
};

/* All zeros is empty. */
struct kallsyms {
	VEC(struct kallsym) symbols;
	VEC(char) names;
	VEC(uint32_t) modules;
	uint64_t text, stext; /* the addresses of _text and _stext */
	bool hidden;	      /* there were symbols, but every address was 0 */
};

void kallsyms_read(struct kallsyms *kallsyms, FILE *file);
void kallsyms_deinit(struct kallsyms *kallsyms);

/* A symbol reaches up to the next. `*module` is "[ext4]", or NULL. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct elf_symbol *symbol,
		   const char **module);
