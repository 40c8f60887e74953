#include "symbols/types/dwarf_index.h"

#include <dwarf.h>
#include <string.h>

#include "base/sort.h"
#include "symbols/elf/binary.h"

#define MAX_NESTING 64

bool die_reference(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

uint64_t die_number(Dwarf_Die *die, unsigned int name, uint64_t absent)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? absent
										    : value;
}

/* Go writes DWARF 4's expressions in DWARF 3's form, which libdw refuses. Short ones read alike. */
Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned int name, Dwarf_Attribute *location)
{
	Dwarf_Block block;

	if (!dwarf_attr(die, name, location))
		return NULL;
	if (location->form == DW_FORM_block1 && !dwarf_formblock(location, &block) &&
	    block.length <= INT8_MAX)
		location->form = DW_FORM_exprloc;
	return location;
}

enum language die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case 0x2a: /* C++17 and C++20, which libdw 0.188 has no names for */
	case 0x2b:
		return LANGUAGE_CXX;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case 0x2c: /* C17 */
		return LANGUAGE_C;
	default:
		return LANGUAGE_UNKNOWN;
	}
}

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strlen(name));
}

static const char *symbol_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(die);
}

/* The address that one operation pushes; libdw leaves those of DWARF 5 as indexes. */
static bool pushed_address(Dwarf_Attribute *location, Dwarf_Op *op, uint64_t *address)
{
	Dwarf_Attribute indexed;

	switch (op->atom) {
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return !dwarf_getlocation_attr(location, op, &indexed) &&
		       !dwarf_formaddr(&indexed, address);
	case DW_OP_addr:
	case DW_OP_const4u:
	case DW_OP_const8u:
		*address = op->number;
		return true;
	default:
		return false;
	}
}

static void add_piece(struct dwarf_index *index, Dwarf_Attribute *location, Dwarf_Op *ops,
		      size_t count, struct indexed_variable piece)
{
	if (!count || count > 2 || !pushed_address(location, ops, &piece.address))
		return;
	if (count == 2 &&
	    (ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address)) {
		vec_push(&index->thread_variables, piece);
		return;
	}
	/* The linker leaves 0 for a variable that it dropped. */
	if (!piece.address || (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return;
	piece.address += count == 2 ? ops[1].number : 0;
	vec_push(&index->variables, piece);
}

/* LLVM splits a struct whose address is never taken into a variable for each member. */
static void add_variable(struct dwarf_index *index, Dwarf_Die *die)
{
	struct indexed_variable piece = { .die = *die };
	size_t known = index->variables.count, count, first = 0;
	Dwarf_Attribute location;
	Dwarf_Block block;
	Dwarf_Op *ops;

	/* Most are locals: spare libdw from parsing, and keeping, their locations. */
	if (dwarf_formblock(die_location(die, DW_AT_location, &location), &block) ||
	    !block.length || block.data[0] == DW_OP_fbreg ||
	    dwarf_getlocation(&location, &ops, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		if (ops[i].atom != DW_OP_piece)
			continue;
		piece.piece_size = ops[i].number;
		add_piece(index, &location, ops + first, i - first, piece);
		piece.piece_offset += piece.piece_size;
		first = i + 1;
	}
	if (!first)
		add_piece(index, &location, ops, count, piece);

	const char *name = symbol_name(die);

	if (name && known < index->variables.count && dwarf_hasattr_integrate(die, DW_AT_external))
		table_id(&index->exports, .key = hash_name(name), .die = *die);
}

static void add_function(struct dwarf_index *index, Dwarf_Die *die)
{
	bool defines = !dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_inline);
	const char *name = defines ? symbol_name(die) : NULL;
	Dwarf_Addr base, start, end;

	if (name)
		table_intern(&index->definitions.table, &(uint64_t){ hash_name(name) });
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct keyed_die *row = table_get(&index->functions, .key = start, .die = *die);

		/* Functions with equal code were folded, and may have had any types. */
		if (row->die.addr != die->addr &&
		    strcmp(dwarf_diename(&row->die) ?: "", dwarf_diename(die) ?: "") != 0)
			row->ambiguous = true;
	}
}

static void add_record(struct dwarf_index *index, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	if (!name || dwarf_hasattr(die, DW_AT_declaration))
		return;

	struct keyed_die *row = table_get(&index->records, .key = hash_name(name), .die = *die);

	if (dwarf_bytesize(&row->die) != dwarf_bytesize(die) ||
	    die_number(&row->die, DW_AT_decl_line, 0) != die_number(die, DW_AT_decl_line, 0))
		row->ambiguous = true;
}

/* `scope` is the nearest named DIE around `parent`'s children, or NULL. */
static void walk(struct dwarf_index *index, Dwarf_Die *parent, Dwarf_Die *scope, int depth)
{
	if (depth > MAX_NESTING)
		return;
	die_for_each_child(die, parent) {
		bool named = true;

		switch (dwarf_tag(&die)) {
		case DW_TAG_variable:
			add_variable(index, &die);
			named = dwarf_tag(parent) != DW_TAG_lexical_block ||
				dwarf_hasattr(&die, DW_AT_location);
			break;
		case DW_TAG_subprogram:
			add_function(index, &die);
			walk(index, &die, &die, depth + 1);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			add_record(index, &die);
			walk(index, &die, &die, depth + 1);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
			walk(index, &die, &die, depth + 1);
			break;
		case DW_TAG_lexical_block:
			walk(index, &die, scope, depth + 1);
			continue;
		case DW_TAG_member:
			named = dwarf_hasattr(&die, DW_AT_declaration);
			break;
		case DW_TAG_typedef:
			break;
		default:
			continue;
		}
		if (named && scope)
			table_id(&index->scopes, .child = die.addr, .parent = *scope);
	}
}

static void read_unit(struct dwarf_index *index, Dwarf_Die *die)
{
	uint32_t known = index->units.count;
	Dwarf_Die unit;

	if (table_intern(&index->units.table, &die->cu) > known &&
	    dwarf_diecu(die, &unit, NULL, NULL))
		walk(index, &unit, NULL, 0);
}

static int compare_variables(const void *left, const void *right)
{
	const struct indexed_variable *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(b->die.addr, a->die.addr);
}

static void read_all_units(struct dwarf_index *index)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;

	if (index->complete)
		return;
	index->complete = true;
	while (!dwarf_get_units(binary_dwarf(index->binary), cu, &cu, NULL, NULL, NULL, NULL))
		if (binary_full_unit(index->binary, cu, &unit))
			read_unit(index, &unit);
	vec_sort(&index->variables, compare_variables);
	vec_sort(&index->thread_variables, compare_variables);
}

void dwarf_index_init(struct dwarf_index *index, struct binary *binary)
{
	*index = (struct dwarf_index){ .binary = binary };
	table_init(&index->units.table, sizeof(Dwarf_CU *), sizeof(Dwarf_CU *));
	table_init(&index->scopes.table, sizeof(struct scope_row), sizeof(void *));
	table_init(&index->functions.table, sizeof(struct keyed_die), sizeof(uint64_t));
	table_init(&index->records.table, sizeof(struct keyed_die), sizeof(uint64_t));
	table_init(&index->definitions.table, sizeof(uint64_t), sizeof(uint64_t));
	table_init(&index->exports.table, sizeof(struct keyed_die), sizeof(uint64_t));
}

void dwarf_index_deinit(struct dwarf_index *index)
{
	table_deinit(&index->units.table);
	table_deinit(&index->scopes.table);
	table_deinit(&index->functions.table);
	table_deinit(&index->records.table);
	table_deinit(&index->definitions.table);
	table_deinit(&index->exports.table);
	vec_free(&index->variables);
	vec_free(&index->thread_variables);
}

const struct indexed_variable *dwarf_index_variable(struct dwarf_index *index, uint64_t address,
						    bool thread_local)
{
	read_all_units(index);

	const variable_list *list = thread_local ? &index->thread_variables : &index->variables;
	size_t low = partition_point(i, list->count, list->items[i].address <= address);

	return low ? &list->items[low - 1] : NULL;
}

static bool find_die(const struct table *table, uint64_t key, Dwarf_Die *die)
{
	const struct keyed_die *row = table_row(table, table_find(table, &key));

	*die = row->die;
	return row->die.addr && !row->ambiguous;
}

bool dwarf_index_export(struct dwarf_index *index, const char *name, Dwarf_Die *variable)
{
	read_all_units(index);
	return find_die(&index->exports.table, hash_name(name), variable);
}

bool dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, uint64_t start,
			  Dwarf_Die *function)
{
	read_unit(index, unit);
	return find_die(&index->functions.table, start, function);
}

bool dwarf_index_defines(struct dwarf_index *index, const char *name)
{
	read_all_units(index);
	return table_find(&index->definitions.table, &(uint64_t){ hash_name(name) });
}

bool dwarf_index_definition(struct dwarf_index *index, Dwarf_Die *declaration,
			    Dwarf_Die *definition)
{
	autofree char *wanted = dwarf_index_name(index, declaration);

	if (!wanted || !dwarf_diename(declaration))
		return false;
	read_all_units(index);
	if (!find_die(&index->records.table, hash_name(dwarf_diename(declaration)), definition))
		return false;

	autofree char *found = dwarf_index_name(index, definition);

	return found && !strcmp(found, wanted);
}

/* A definition lies outside its namespace or class, and points to a declaration inside. */
static bool find_scope(struct dwarf_index *index, Dwarf_Die *die)
{
	Dwarf_Attribute link;

	for (int i = 0; i < MAX_NESTING; i++)
		if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &link)
					       ?: dwarf_attr(die, DW_AT_specification, &link),
				       die))
			break;
	read_unit(index, die);

	uint32_t id = table_find(&index->scopes.table, &die->addr);

	*die = index->scopes.rows[id].parent;
	return id;
}

char *dwarf_index_name(struct dwarf_index *index, Dwarf_Die *die)
{
	bool is_variable = dwarf_tag(die) == DW_TAG_variable;
	Dwarf_Die scope = *die;

	if (!dwarf_diename(die))
		return NULL;

	char *name = xstrdup(dwarf_diename(die));

	if (!is_variable && die_language(die) == LANGUAGE_C)
		return name;
	for (int depth = 0; depth < MAX_NESTING && find_scope(index, &scope); depth++) {
		if (!is_variable && dwarf_tag(&scope) == DW_TAG_subprogram)
			break;
		if (dwarf_diename(&scope)) {
			autofree char *inner = name;

			name = xasprintf("%s::%s", dwarf_diename(&scope), inner);
		}
	}
	return name;
}
