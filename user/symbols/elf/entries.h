/*
 * Going through all the entries of a unit of DWARF. libdw decodes an entry's abbreviation at each
 * step, which makes it several times as slow. It still reads the attributes of those that matter.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/reader.h"
#include "base/vec.h"

/* What an entry itself has, apart from its origin or specification. */
enum entry_flag {
	ENTRY_IS_DECLARATION = 1 << 0,
	ENTRY_IS_ABSTRACT = 1 << 1, /* DW_AT_inline */
	ENTRY_HAS_CODE = 1 << 2,    /* an address, or ranges of them */
	ENTRY_HAS_LOCATION = 1 << 3,
	ENTRY_HAS_EXPRESSION = 1 << 4, /* that location is no list */
	ENTRY_HAS_CHILDREN = 1 << 5,
};

/* Whether entries of a kind are wanted. One that is not is passed over, with all that it holds. */
typedef bool entry_filter(int tag, unsigned int flags);

struct entry_scan {
	/* The entry at hand. The unit's children are at depth 0. */
	Dwarf_Die die;
	int tag, depth;
	unsigned int flags;

	entry_filter *wants;
	const uint8_t *header; /* of the unit */
	struct reader rest;
	int next_depth, deepest;
	uint8_t address_size, offset_size, reference_size;
	struct entry_shape *shapes; /* a cache, by abbreviation code */
	VEC(struct entry_step) steps;
};

/* Entries below the depth `deepest` are passed over too. */
void entry_scan_init(struct entry_scan *scan, const Dwarf_Die *unit, entry_filter *wants,
		     int deepest);
void entry_scan_deinit(struct entry_scan *scan);

/* Moves to the next entry, depth first. False at the end of the unit, or where it is damaged. */
bool entry_scan_next(struct entry_scan *scan);

/* Frees the pages of a unit, but for its start: libdw reads that of every unit. */
void release_unit_pages(const Dwarf_Die *unit);
