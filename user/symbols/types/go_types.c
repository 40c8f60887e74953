#include "symbols/types/go_types.h"

#include "symbols/elf/symtab.h"
#include "symbols/types/dwarf_index.h"

#define DW_AT_GO_RUNTIME_TYPE 0x2904

void go_types_deinit(struct go_types *index)
{
	if (index->types.rows)
		table_deinit(&index->types.table);
}

static void read_types(struct go_types *index, struct binary *binary)
{
	Dwarf *dwarf = binary_dwarf(binary);
	uint64_t base = elf_symbol_address(dwarf_getelf(dwarf), "runtime.types");
	Dwarf_Attribute attribute;
	Dwarf_Addr at;
	Dwarf_Die unit;

	table_init(&index->types.table, sizeof(struct go_type), sizeof(uint64_t));
	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);)
		die_for_each_child(die, &unit)
			/* Some versions give the address, and others its distance from the first.
			 */
			if (!dwarf_formaddr(dwarf_attr(&die, DW_AT_GO_RUNTIME_TYPE, &attribute),
					    &at) &&
			    at)
				table_id(&index->types, at < base ? base + at : at, die);
}

bool go_types_find(struct go_types *index, struct binary *binary, uint64_t address, Dwarf_Die *die)
{
	if (!index->types.rows)
		read_types(index, binary);

	uint32_t id = table_find(&index->types.table, &address);
	uint64_t head[2]; /* of a table of methods: the interface's descriptor, and the value's */

	if (!id && binary_read(binary, address, head, sizeof(head)) &&
	    table_find(&index->types.table, &head[0]))
		id = table_find(&index->types.table, &head[1]);
	*die = index->types.rows[id].die;
	return id;
}
