/* A struct's members as source code, spelled from its DWARF. */
#pragma once

#include "symbols/types/dwarf_index.h"
#include "symbols/types/type.h"

/*
 * Fills in a zeroed record for `type`, which is complete and which `die` defines. False if it has
 * a form that cannot be declared again. Either way the caller frees `record->members`.
 */
bool dwarf_spell_record(struct dwarf_index *index, struct type_pool *pool, const struct type *type,
			Dwarf_Die *die, struct spelled_record *record);
