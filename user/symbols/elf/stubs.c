/* A stub jumps through a slot of the GOT, and the relocation of that slot names the function. */
#include "symbols/elf/stubs.h"

#include "arch/instruction.h"
#include "base/table.h"

#define MAX_SECTION_BYTES (16 << 20)
#define MAX_STUB_BYTES 64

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

/* The slot that the stub's first jump goes through, or 0. Gives the end of that jump's padding. */
static uint64_t slot_of_stub(const struct code_bytes *code, uint64_t start, uint64_t *end)
{
	uint64_t page = 0, slot = 0;
	struct instruction next = {};

	for (*end = start; next.flow == FLOW_NEXT; *end += next.length) {
		const struct memory_operand *memory = next.memory;

		if (*end - start >= MAX_STUB_BYTES || !instruction_decode(&next, code, *end))
			return 0;
		if (next.operation == OPERATION_ADDRESS && memory->base == REGISTER_PC)
			page = memory->displacement;
		else if (next.memory_count)
			slot = (memory->base == REGISTER_PC ? 0 : page) + memory->displacement;
	}
	while (*end - start < MAX_STUB_BYTES && instruction_decode(&next, code, *end) &&
	       next.operation == OPERATION_PADDING)
		*end += next.length;
	return slot;
}

static void add_section(stub_list *stubs, const struct table *slots, Elf *elf, const char *name)
{
	const struct arch *arch = arch_from_elf(elf_machine(elf));
	struct reader bytes = elf_section_bytes(elf, name, MAX_SECTION_BYTES);
	GElf_Shdr header;

	if (!elf_section(elf, name, &header) || !arch->decode)
		return;

	struct code_bytes code = { header.sh_addr, bytes.left, bytes.at, arch };

	for (uint64_t into = 0, size; into < code.size; into += size) {
		uint64_t address = code.start + into, end,
			 through = slot_of_stub(&code, address, &end);
		const struct got_slot *slot = table_row(slots, table_find(slots, &through));

		/* Stubs that push have more after their jump. Others grow with a linker's options.
		 */
		size = arch->call_pushes ? header.sh_entsize ?: arch->stub_size
					 : end - address ?: arch->stub_size;
		if (size > code.size - into)
			return;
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
