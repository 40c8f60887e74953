/* A program as its DWARF describes it. */
#include <dwarf.h>
#include <gelf.h>
#include <string.h>

#include "arch/dataflow.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/outlined_atomics.h"
#include "symbols/types/dwarf_types.h"
#include "symbols/types/folding.h"
#include "symbols/types/go_types.h"

struct dwarf_program {
	struct program program; /* first, so that one pointer is both */
	struct dwarf_reader reader;
	struct binary *binary;
	bool kernel;
	TABLE(struct got_entry {
		uint64_t address; /* of an entry in the global offset table */
		const char *symbol;
	}) links;
	bool links_read;
	TABLE(struct known_root {
		const void *die;
		struct root root;
	}) roots;
	struct go_types go_types;
};

static struct dwarf_program *self_of(struct program *program)
{
	return (struct dwarf_program *)program;
}

static struct root read_root(struct dwarf_program *self, Dwarf_Die die)
{
	uint32_t id = table_find(&self->roots.table, &die.addr);

	if (id)
		return self->roots.rows[id].root;
	self->reader.language = die_language(&die);

	char *name = dwarf_index_name(self->reader.index, &die);
	struct root root = {
		.kind = ROOT_VARIABLE,
		.name = name ? type_pool_keep(&self->program.pool, name) : NULL,
		.type = name ? dwarf_type_of(&self->reader, &die) : NULL,
		.declared = dwarf_declaration(&self->reader, &die),
		.alignment = die_number(&die, DW_AT_alignment, 0),
	};

	table_id(&self->roots, .die = die.addr, .root = root);
	return root;
}

static bool find_variable(struct dwarf_program *self, uint64_t address, bool thread_local,
			  struct variable *variable)
{
	const struct indexed_variable *found =
		dwarf_index_variable(self->reader.index, address, thread_local);

	if (!found || found->piece_offset > MAX_TYPE_SIZE || found->piece_size > MAX_TYPE_SIZE)
		return false;
	variable->root = read_root(self, found->die);
	if (!variable->root.type)
		return false;
	variable->address = found->address - found->piece_offset;
	variable->start = found->address;
	variable->end = found->address +
			(found->piece_size ?: (uint64_t)type_complete(variable->root.type)->size);
	return address < variable->end;
}

static bool dwarf_variable(struct program *program, uint64_t address, struct variable *variable)
{
	return find_variable(self_of(program), address, false, variable);
}

static bool find_thread_block(Elf *elf, GElf_Phdr *block)
{
	for (int i = 0; i <= UINT16_MAX && gelf_getphdr(elf, i, block); i++)
		if (block->p_type == PT_TLS)
			return true;
	return false;
}

/* Only a main program's variables are at offsets that its code holds as constants. */
static bool dwarf_thread_variable(struct program *program, uint64_t offset,
				  struct variable *variable)
{
	struct dwarf_program *self = self_of(program);
	GElf_Phdr block;

	if (self->kernel)
		return find_variable(self, offset, false, variable);
	if (!program->arch->thread_pointer_offset ||
	    !find_thread_block(binary_elf(self->binary), &block))
		return false;

	uint64_t pointer = program->arch->thread_pointer_offset(block.p_memsz, block.p_align);

	if (!find_variable(self, pointer + offset, true, variable))
		return false;
	variable->address -= pointer;
	variable->start -= pointer;
	variable->end -= pointer;
	return true;
}

static bool dwarf_holds_cpu_base(struct program *program, uint64_t address, bool per_cpu)
{
	struct variable variable;

	return self_of(program)->kernel && dwarf_variable(program, address, &variable) &&
	       !strcmp(variable.root.name, per_cpu ? OWN_CPU_BASE : CPU_BASES);
}

static void read_relocations(struct dwarf_program *self, Elf *elf, Elf_Scn *section, size_t link)
{
	Elf_Data *relocations = elf_getdata(section, NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(elf, link), NULL);
	GElf_Rela relocation;
	GElf_Shdr names;
	GElf_Sym symbol;

	if (!gelf_getshdr(elf_getscn(elf, link), &names) || names.sh_type != SHT_DYNSYM)
		return;
	for (int i = 0; i < INT_MAX && gelf_getrela(relocations, i, &relocation); i++)
		if (GELF_R_TYPE(relocation.r_info) == self->program.arch->got_relocation &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			table_id(&self->links, .address = relocation.r_offset,
				 .symbol = elf_strptr(elf, names.sh_link, symbol.st_name));
}

static bool dwarf_linked_variable(struct program *program, uint64_t address,
				  struct variable *variable)
{
	struct dwarf_program *self = self_of(program);
	Elf *elf = binary_elf(self->binary);
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Dwarf_Die die;

	while (!self->links_read && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			read_relocations(self, elf, section, header.sh_link);
	self->links_read = true;

	const char *symbol = self->links.rows[table_find(&self->links.table, &address)].symbol;

	if (!symbol || !dwarf_index_export(self->reader.index, symbol, &die))
		return false;
	*variable = (struct variable){ .root = read_root(self, die) };
	return variable->root.type;
}

static bool find_function(struct dwarf_program *self, uint64_t start, Dwarf_Die *function)
{
	Dwarf_Die unit;

	if (!binary_unit(self->binary, start, &unit))
		return false;
	self->reader.language = die_language(&unit);
	return dwarf_index_function(self->reader.index, &unit, start, function) &&
	       !is_folded(self->binary, self->reader.index, start, self->reader.language);
}

static struct type *dwarf_dynamic_type(struct program *program, uint64_t address)
{
	struct dwarf_program *self = self_of(program);
	Dwarf_Die die;

	return go_types_find(&self->go_types, self->binary, address, &die)
		       ? dwarf_read_type(&self->reader, &die)
		       : NULL;
}

static bool dwarf_routine(struct program *program, uint64_t address, struct routine *routine)
{
	struct dwarf_program *self = self_of(program);
	Dwarf_Addr base, entry, entry_end;
	Dwarf_Die function;
	uint64_t end;

	if (!binary_function(self->binary, address, &routine->start, &end) ||
	    end - routine->start > MAX_FUNCTION_SIZE ||
	    !find_function(self, routine->start, &function))
		return false;
	routine->size = end - routine->start;
	routine->bytes = xcalloc(routine->size, 1);
	if (!binary_read(self->binary, routine->start, routine->bytes, routine->size))
		return false;
	inline_atomics(self->binary, routine->start, routine->bytes, routine->size);
	if (dwarf_ranges(&function, 0, &base, &entry, &entry_end) <= 0 || entry != routine->start)
		routine->dataflow_flags |= DATAFLOW_FRAGMENT;
	routine->has_interfaces = self->reader.language == LANGUAGE_GO;
	if (self->reader.language == LANGUAGE_GO)
		routine->dataflow_flags |= DATAFLOW_CALLER_SAVES;
	dwarf_read_locals(&self->reader, &function, routine);
	return true;
}

static struct type *dwarf_result(struct program *program, uint64_t address)
{
	struct dwarf_program *self = self_of(program);
	Dwarf_Die function;

	return find_function(self, address, &function) ? dwarf_type_of(&self->reader, &function)
						       : NULL;
}

static void dwarf_destroy(struct program *program)
{
	struct dwarf_program *self = self_of(program);

	table_deinit(&self->links.table);
	table_deinit(&self->roots.table);
	go_types_deinit(&self->go_types);
	dwarf_reader_deinit(&self->reader);
	type_pool_deinit(&program->pool);
	free(self);
}

struct program *dwarf_program_create(struct binary *binary, bool kernel)
{
	static const struct program_ops ops = {
		.variable = dwarf_variable,
		.thread_variable = dwarf_thread_variable,
		.holds_cpu_base = dwarf_holds_cpu_base,
		.linked_variable = dwarf_linked_variable,
		.dynamic_type = dwarf_dynamic_type,
		.routine = dwarf_routine,
		.result = dwarf_result,
		.destroy = dwarf_destroy,
	};

	if (!binary_dwarf(binary))
		return NULL;

	struct dwarf_program *self = xcalloc(1, sizeof(*self));

	*self = (struct dwarf_program){ .program = { .arch = binary_arch(binary), .ops = &ops },
					.binary = binary,
					.kernel = kernel };
	type_pool_init(&self->program.pool);
	dwarf_reader_init(&self->reader, binary, &self->program.pool);
	table_init(&self->links.table, sizeof(struct got_entry), sizeof(uint64_t));
	table_init(&self->roots.table, sizeof(struct known_root), sizeof(void *));
	return &self->program;
}
