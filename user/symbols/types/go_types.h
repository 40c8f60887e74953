/* From the descriptors by which Go's run time knows its types, to their entries in the DWARF. */
#pragma once

#include "base/table.h"
#include "symbols/elf/binary.h"

/* All zeros is an index that has yet to be read. */
struct go_types {
	TABLE(struct go_type {
		uint64_t descriptor;
		Dwarf_Die die;
	}) types;
};

void go_types_deinit(struct go_types *index);

/* `address` is what the first word of an interface holds: a descriptor, or a table of methods. */
bool go_types_find(struct go_types *index, struct binary *binary, uint64_t address, Dwarf_Die *die);
