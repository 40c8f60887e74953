#include "symbols/types/dwarf_index.h"

#include <dwarf.h>
#include <string.h>

#include "base/sort.h"
#include "symbols/elf/binary_private.h"
#include "symbols/elf/entries.h"

#define MAX_NESTING 64
#define SIGHTINGS 65521 /* a prime */
#define NO_RECORD INT_MIN

typedef VEC(struct indexed_variable) variable_list;

struct function_row {
	Dwarf_CU *unit;
	uint64_t start;
	/* End of key. */
	Dwarf_Die die;
	bool ambiguous;
};

struct named_row {
	uint64_t hash; /* of the name */
	/* End of key. */
	Dwarf_Die die;
	uint32_t line;
	int size;
	bool ambiguous;
};

/* Most units repeat what their headers define, and a name that was just seen need not be read. */
struct sighting {
	const char *name;
	uint32_t line;
	int size; /* of a record; for a function, NO_RECORD */
};

struct dwarf_index {
	struct binary *binary;

	/* From the units that have been read. */
	TABLE(Dwarf_CU *) units;
	TABLE(struct scope_row {
		const void *child;
		Dwarf_Die parent;
	}) scopes;
	TABLE(struct function_row) functions;

	/* From those that have been skimmed. */
	bool complete;
	TABLE(Dwarf_CU *) skimmed;
	struct sighting sightings[SIGHTINGS];
	uint32_t read_and_skimmed; /* all of `units` up to this id */
	TABLE(struct named_row) records, exports;
	TABLE(uint64_t) definitions; /* hashes of the names of functions */
	variable_list variables, thread_variables;
};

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

/* Most variables are locals: this spares libdw from parsing, and keeping, their locations. */
static bool may_push_address(const Dwarf_Block *expression)
{
	static const uint8_t pushes[] = { DW_OP_addr, DW_OP_addrx, DW_OP_GNU_addr_index,
					  DW_OP_const4u, DW_OP_const8u };

	if (!expression->length || expression->data[0] == DW_OP_fbreg)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(pushes); i++)
		if (memchr(expression->data, pushes[i], expression->length))
			return true;
	return false;
}

/* LLVM splits a struct whose address is never taken into a variable for each member. */
static void add_variable(struct dwarf_index *index, Dwarf_Die *die)
{
	struct indexed_variable piece = { .die = *die };
	size_t known = index->variables.count, count, first = 0;
	Dwarf_Attribute location;
	Dwarf_Block block;
	Dwarf_Op *ops;

	if (dwarf_formblock(die_location(die, DW_AT_location, &location), &block) ||
	    !may_push_address(&block) || dwarf_getlocation(&location, &ops, &count))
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

	bool exported =
		known < index->variables.count && dwarf_hasattr_integrate(die, DW_AT_external);
	const char *name = exported ? symbol_name(die) : NULL;

	if (name)
		table_id(&index->exports, .hash = hash_name(name), .die = *die);
}

static bool is_news(struct dwarf_index *index, struct sighting sighting)
{
	struct sighting *place = &index->sightings[(uintptr_t)sighting.name % SIGHTINGS];
	struct sighting last = take_or(*place, sighting);

	return sighting.name && memcmp(&last, &sighting, sizeof(last)) != 0;
}

static void add_definition(struct dwarf_index *index, Dwarf_Die *function)
{
	const char *name = symbol_name(function);

	if (is_news(index, (struct sighting){ name, 0, NO_RECORD }))
		table_intern(&index->definitions.table, &(uint64_t){ hash_name(name) });
}

static void add_function(struct dwarf_index *index, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct function_row *row =
			table_get(&index->functions, die->cu, start, .die = *die);

		/* Functions with equal code were folded, and may have had any types. */
		if (row->die.addr != die->addr &&
		    strcmp(dwarf_diename(&row->die) ?: "", dwarf_diename(die) ?: "") != 0)
			row->ambiguous = true;
	}
}

static void add_record(struct dwarf_index *index, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	if (!name)
		return;

	uint32_t line = die_number(die, DW_AT_decl_line, 0);
	int size = dwarf_bytesize(die);

	if (!is_news(index, (struct sighting){ name, line, size }))
		return;

	struct named_row *row =
		table_get(&index->records, hash_name(name), *die, line, .size = size);

	row->ambiguous |= row->size != size || row->line != line;
}

static bool is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_scope(int tag)
{
	return is_record(tag) || tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
	       tag == DW_TAG_module || tag == DW_TAG_lexical_block;
}

static bool may_have_scope(int tag, unsigned int flags)
{
	return is_scope(tag) || tag == DW_TAG_variable || tag == DW_TAG_typedef ||
	       (tag == DW_TAG_member && flags & ENTRY_IS_DECLARATION);
}

/* Where the entries at one depth are. */
struct nesting {
	Dwarf_Die scope; /* the nearest that has a name; or all zeros */
	bool in_block;
};

static void read_unit(struct dwarf_index *index, Dwarf_Die *die)
{
	uint32_t known = index->units.count;
	Dwarf_Die unit;

	if (table_intern(&index->units.table, &die->cu) <= known ||
	    !dwarf_diecu(die, &unit, NULL, NULL))
		return;

	cleanup(entry_scan_deinit) struct entry_scan scan;
	struct nesting nestings[MAX_NESTING + 2] = {};

	entry_scan_init(&scan, &unit, may_have_scope, MAX_NESTING);
	while (entry_scan_next(&scan)) {
		struct nesting *around = &nestings[scan.depth];
		bool is_block = scan.tag == DW_TAG_lexical_block;
		bool is_local = scan.tag == DW_TAG_variable && around->in_block &&
				!(scan.flags & ENTRY_HAS_LOCATION);

		around[1] = (struct nesting){ is_block ? around->scope : scan.die, is_block };
		if (scan.tag == DW_TAG_subprogram && scan.flags & ENTRY_HAS_CODE)
			add_function(index, &scan.die);
		if (around->scope.addr && !is_block && !is_local)
			table_id(&index->scopes, .child = scan.die.addr, .parent = around->scope);
	}
}

static bool may_be_global(int tag, unsigned int flags)
{
	if (tag == DW_TAG_variable)
		return flags & ENTRY_HAS_EXPRESSION;
	return is_scope(tag) && (flags & ENTRY_HAS_CHILDREN || !(flags & ENTRY_IS_DECLARATION));
}

static void skim_unit(struct dwarf_index *index, Dwarf_Die *unit)
{
	uint32_t known = index->skimmed.count;

	if (table_intern(&index->skimmed.table, &unit->cu) <= known)
		return;

	cleanup(entry_scan_deinit) struct entry_scan scan;

	entry_scan_init(&scan, unit, may_be_global, MAX_NESTING);
	while (entry_scan_next(&scan)) {
		if (scan.tag == DW_TAG_variable)
			add_variable(index, &scan.die);
		else if (scan.flags & ENTRY_IS_DECLARATION)
			continue;
		else if (scan.tag == DW_TAG_subprogram && !(scan.flags & ENTRY_IS_ABSTRACT))
			add_definition(index, &scan.die);
		else if (is_record(scan.tag))
			add_record(index, &scan.die);
	}
	release_unit_pages(unit);
}

static int compare_variables(const void *left, const void *right)
{
	const struct indexed_variable *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(b->die.addr, a->die.addr);
}

static void skim_all_units(struct dwarf_index *index)
{
	size_t known = index->variables.count + index->thread_variables.count;
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;

	if (!take_or(index->complete, true)) {
		while (!dwarf_get_units(binary_dwarf(index->binary), cu, &cu, NULL, NULL, NULL,
					NULL))
			if (binary_full_unit(index->binary, cu, &unit))
				skim_unit(index, &unit);
		binary_release_strings(index->binary);
	}
	/* A unit in another file, such as the common one of dwz, counts once it has been used. */
	while (index->read_and_skimmed < index->units.count)
		if (dwarf_cu_die(index->units.rows[++index->read_and_skimmed], &unit, NULL, NULL,
				 NULL, NULL, NULL, NULL))
			skim_unit(index, &unit);
	if (known < index->variables.count + index->thread_variables.count) {
		vec_sort(&index->variables, compare_variables);
		vec_sort(&index->thread_variables, compare_variables);
	}
}

static void dwarf_index_destroy(void *state)
{
	struct dwarf_index *index = state;

	table_deinit(&index->units.table);
	table_deinit(&index->scopes.table);
	table_deinit(&index->functions.table);
	table_deinit(&index->skimmed.table);
	table_deinit(&index->records.table);
	table_deinit(&index->exports.table);
	table_deinit(&index->definitions.table);
	vec_free(&index->variables);
	vec_free(&index->thread_variables);
	free(index);
}

struct dwarf_index *dwarf_index_of(struct binary *binary)
{
	struct dwarf_index *index = binary->names.data_index.state;

	if (index)
		return index;
	index = xcalloc(1, sizeof(*index));
	index->binary = binary;
	table_init(&index->units.table, sizeof(Dwarf_CU *), sizeof(Dwarf_CU *));
	table_init(&index->scopes.table, sizeof(struct scope_row), sizeof(void *));
	table_init(&index->functions.table, sizeof(struct function_row),
		   offsetof(struct function_row, die));
	table_init(&index->skimmed.table, sizeof(Dwarf_CU *), sizeof(Dwarf_CU *));
	table_init(&index->records.table, sizeof(struct named_row), sizeof(uint64_t));
	table_init(&index->exports.table, sizeof(struct named_row), sizeof(uint64_t));
	table_init(&index->definitions.table, sizeof(uint64_t), sizeof(uint64_t));
	binary->names.data_index = (struct derived){ index, dwarf_index_destroy };
	return index;
}

void dwarf_index_prepare(struct binary *binary)
{
	Dwarf_Die first;
	Dwarf_CU *unit;

	if (!dwarf_get_units(binary_dwarf(binary), NULL, &unit, NULL, NULL, &first, NULL) &&
	    is_paged(first.addr))
		skim_all_units(dwarf_index_of(binary));
}

const struct indexed_variable *dwarf_index_variable(struct dwarf_index *index, uint64_t address,
						    bool thread_local)
{
	skim_all_units(index);

	const variable_list *list = thread_local ? &index->thread_variables : &index->variables;
	size_t low = partition_point(i, list->count, list->items[i].address <= address);

	return low ? &list->items[low - 1] : NULL;
}

static bool find_die(const struct table *table, const char *name, Dwarf_Die *die)
{
	const struct named_row *row =
		table_row(table, table_find(table, &(uint64_t){ hash_name(name) }));

	*die = row->die;
	return row->die.addr && !row->ambiguous;
}

bool dwarf_index_export(struct dwarf_index *index, const char *name, Dwarf_Die *variable)
{
	skim_all_units(index);
	return find_die(&index->exports.table, name, variable);
}

bool dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, uint64_t start,
			  Dwarf_Die *function)
{
	read_unit(index, unit);

	uint32_t id = table_find(&index->functions.table,
				 &(struct function_row){ unit->cu, .start = start });

	*function = index->functions.rows[id].die;
	return id && !index->functions.rows[id].ambiguous;
}

bool dwarf_index_defines(struct dwarf_index *index, const char *name)
{
	skim_all_units(index);
	return table_find(&index->definitions.table, &(uint64_t){ hash_name(name) });
}

bool dwarf_index_definition(struct dwarf_index *index, Dwarf_Die *declaration,
			    Dwarf_Die *definition)
{
	autofree char *wanted = dwarf_index_name(index, declaration);

	if (!wanted || !dwarf_diename(declaration))
		return false;
	skim_all_units(index);
	if (!find_die(&index->records.table, dwarf_diename(declaration), definition))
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
