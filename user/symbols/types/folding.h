#pragma once

#include "symbols/elf/binary.h"
#include "symbols/types/dwarf_index.h"

/*
 * Whether the code at `start` is that of several functions, which were merged because their bytes
 * were the same. DWARF may describe only one of them there, and the others had other types.
 */
bool is_folded(struct binary *binary, struct dwarf_index *index, uint64_t start,
	       enum language language);
