#pragma once

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

typedef VEC(struct elf_symbol) stub_list;

/* "name@plt" for each stub through which the file calls another. The caller frees the names. */
stub_list find_stubs(Elf *elf);
