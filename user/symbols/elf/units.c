#include "symbols/elf/units.h"

#include <gelf.h>

#include "symbols/elf/entries.h"

static uint64_t first_code_address(Elf *elf)
{
	uint64_t first = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			first = MIN(first, header.sh_addr);
	return first;
}

void units_init(struct units *units, Dwarf *dwarf)
{
	*units = (struct units){ dwarf, .first_code = first_code_address(dwarf_getelf(dwarf)) };
}

/* libdw is about to read the header of every unit, which would leave all their pages in memory. */
static void visit_headers(Dwarf *dwarf)
{
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		release_unit_pages(&die);
}

static void index_listed(struct units *units)
{
	Dwarf_Aranges *ranges;
	size_t count;

	units->has_listed = true;
	visit_headers(units->dwarf);
	if (dwarf_getaranges(units->dwarf, &ranges, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word length;
		Dwarf_Off unit;

		if (!dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &length, &unit) &&
		    start >= units->first_code)
			intervals_add(&units->listed, start, start + length, ~unit);
	}
	intervals_seal(&units->listed);
}

void units_deinit(struct units *units)
{
	intervals_deinit(&units->listed);
	intervals_deinit(&units->all);
}

bool units_add_ranges(const struct units *units, Dwarf_Die *die, struct intervals *index,
		      uint64_t value)
{
	size_t before = index->list.count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= units->first_code)
			intervals_add(index, start, end, value);
	return index->list.count > before;
}

static void index_all(struct units *units)
{
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(units->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		if (die.addr)
			units_add_ranges(units, &die, &units->all, ~dwarf_dieoffset(&die));
	intervals_seal(&units->all);
	units->has_all = true;
}

/*
 * Offsets are stored inverted so that the first unit wins: when several claim one template
 * instance, the linker kept the code of the first.
 */
bool units_find(struct units *units, uint64_t address, Dwarf_Die *unit)
{
	uint64_t inverted;

	if (!units->has_listed)
		index_listed(units);
	if (!intervals_find(&units->listed, address, &inverted)) {
		if (!units->has_all)
			index_all(units);
		if (!intervals_find(&units->all, address, &inverted))
			return false;
	}
	return dwarf_offdie(units->dwarf, ~inverted, unit);
}
