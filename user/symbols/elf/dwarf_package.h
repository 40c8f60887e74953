/*
 * A .dwp file, which holds a program's .dwo files in one. libdw cannot read it before version
 * 0.191, so each unit is made into a .dwo file again.
 */
#pragma once

#include "symbols/elf/elf_file.h"

/*
 * The bytes of the .dwo file of the unit with this id, which the caller frees. NULL if the package
 * lacks it, or is damaged. Its sections must have been decompressed.
 */
void *dwarf_package_extract(Elf *package, uint64_t id, size_t *size);
