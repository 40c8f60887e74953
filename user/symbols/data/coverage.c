#include "symbols/data/coverage.h"

#include <dwarf.h>

#include "symbols/elf/binary_private.h"
#include "symbols/types/dwarf_index.h"

#define MAX_NESTING 32
/* For one dso. A unit that has types shows one among its first entries. */
#define MAX_ENTRIES 200000

/* A file may have DWARF for its lines alone, or only for a library that was linked into it. */
static bool has_typed_entry(Dwarf_Die *parent, int depth, int *entries)
{
	die_for_each_child(die, parent) {
		int tag = dwarf_tag(&die);

		if (++*entries > MAX_ENTRIES)
			return false;
		if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ||
		     tag == DW_TAG_member) &&
		    dwarf_hasattr_integrate(&die, DW_AT_type))
			return true;
		if (depth < MAX_NESTING && has_typed_entry(&die, depth + 1, entries))
			return true;
	}
	return false;
}

struct unit_search {
	bool needed, found;
	Dwarf_CU *last;
	int entries;
};

/* Assembly has no types to lack. */
static bool code_has_types(struct binary *binary, const struct code *code,
			   struct unit_search *search)
{
	Dwarf_Die unit;

	return binary && binary_unit(binary, code->address, &unit) &&
	       take_or(search->last, unit.cu) != unit.cu &&
	       (dwarf_srclang(&unit) == DW_LANG_Mips_Assembler ||
		has_typed_entry(&unit, 0, &search->entries));
}

/* Without the code, or with a piece of the DWARF missing, other files may still give more. */
static enum dso_types types_of(const struct binary *binary, bool found)
{
	return found && binary && binary->has_code && !binary->debug_files.incomplete
		       ? TYPES_PRESENT
		       : TYPES_ABSENT;
}

void note_type_coverage(struct machine *machine, struct profile *profile)
{
	autofree struct unit_search *searches = xcalloc(profile->dsos.count + 1, sizeof(*searches));

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		searches[profile->codes.rows[access->code].dso].needed = true;
		searches[profile->lines.rows[access->line].dso].needed = true;
		searches[profile->lines.rows[access->line].dso].found |=
			profile->fields.rows[access->field].type != 0;
	}
	table_for_each(id, &profile->codes) {
		const struct code *code = &profile->codes.rows[id];
		struct unit_search *search = &searches[code->dso];

		if (search->needed && !search->found)
			search->found = code_has_types(
				machine_binary_of(machine, profile, code->dso), code, search);
	}
	table_for_each(id, &profile->dsos)
		if (searches[id].needed)
			profile->dsos.rows[id].types = types_of(
				machine_binary_of(machine, profile, id), searches[id].found);
}
