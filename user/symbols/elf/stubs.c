/* A stub jumps through a slot of the GOT, and the relocation of that slot names the function. */
#include "symbols/elf/stubs.h"

#include "arch/instruction.h"
#include "base/table.h"

#define MAX_SECTION_BYTES (16 << 20)
#define STUB_SIZE 16

struct got_slot {
	uint64_t address;
	const char *name;
};

static void read_slots(struct table *slots, Elf *elf, const char *name)
{
	GElf_Shdr header, symbols_header;
	Elf_Scn *section = elf_section(elf, name, &header);
	Elf_Scn *symbols = section ? elf_getscn(elf, header.sh_link) : NULL;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++)
		if (GELF_R_SYM(relocation.r_info) &&
		    gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation.r_info), &symbol))
			table_intern(slots,
				     &(struct got_slot){ relocation.r_offset,
							 elf_strptr(elf, symbols_header.sh_link,
								    symbol.st_name) });
}

/* The slot that the first jump goes through, or 0. */
static uint64_t slot_of_stub(const struct code_bytes *stub)
{
	struct instruction next;

	for (uint64_t at = stub->start; instruction_decode(&next, stub, at); at += next.length)
		if (next.flow != FLOW_NEXT)
			return next.memory_count && next.memory[0].base == REGISTER_PC
				       ? next.memory[0].displacement
				       : 0;
	return 0;
}

static void add_section(stub_list *stubs, const struct table *slots, Elf *elf, const char *name)
{
	struct reader code = elf_section_bytes(elf, name, MAX_SECTION_BYTES);
	GElf_Shdr header;

	if (!elf_section(elf, name, &header))
		return;

	uint64_t size = header.sh_entsize ?: STUB_SIZE;

	for (uint64_t address = header.sh_addr; code.left >= size; address += size) {
		uint64_t through = slot_of_stub(&(struct code_bytes){
			address, size, read_bytes(&code, size), arch_from_elf(elf_machine(elf)) });
		const struct got_slot *slot = table_row(slots, table_find(slots, &through));

		if (through && slot->name)
			vec_push(stubs, (struct elf_symbol){ xasprintf("%s@plt", slot->name),
							     address, size });
	}
}

stub_list find_stubs(Elf *elf)
{
	stub_list stubs = {};
	cleanup(table_deinit) struct table slots;

	table_init(&slots, sizeof(struct got_slot), sizeof(uint64_t));
	read_slots(&slots, elf, ".rela.plt");
	add_section(&stubs, &slots, elf, ".plt");
	add_section(&stubs, &slots, elf, ".plt.sec");
	return stubs;
}
