/* Which compilation unit holds an address. libdw can tell only where .debug_aranges says so. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/intervals.h"

struct units {
	Dwarf *dwarf;
	/* A linker moves the ranges of the code that it discards to near 0, below this. */
	uint64_t first_code;
	struct intervals listed; /* from .debug_aranges, which is cheap but may leave units out */
	struct intervals all;	 /* from the units themselves, read at the first miss */
	bool has_listed, has_all;
};

void units_init(struct units *units, Dwarf *dwarf);
void units_deinit(struct units *units);

/* Gives the skeleton, if the unit is split. */
bool units_find(struct units *units, uint64_t address, Dwarf_Die *unit);

/* Adds the code ranges of any DIE to an index. False if it has none. */
bool units_add_ranges(const struct units *units, Dwarf_Die *die, struct intervals *index,
		      uint64_t value);
