#pragma once

#include "symbols/elf/symtab.h"

/* Adds "name@plt" for each stub through which the file calls another. No table lists them. */
void symtab_add_stubs(struct symtab *symtab, Elf *elf);
