#include "symbols/types/dwarf_types.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/types/dwarf_declarations.h"

#define MAX_DIMENSIONS 16

void dwarf_reader_init(struct dwarf_reader *reader, struct binary *binary, struct type_pool *pool)
{
	*reader = (struct dwarf_reader){ dwarf_index_of(binary), .pool = pool };
	table_init(&reader->sources.table, sizeof(struct type_source), sizeof(void *));
}

void dwarf_reader_deinit(struct dwarf_reader *reader)
{
	table_deinit(&reader->sources.table);
}

/* dwarf_decl_file() takes file 0 for "none", which in DWARF 5 is clang's main source file. */
struct declaration dwarf_declaration(struct dwarf_reader *reader, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Word number;
	Dwarf_Die unit;
	size_t count;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!number && version < 5) || dwarf_getsrcfiles(&unit, &files, &count))
		return (struct declaration){};

	const char *file = dwarf_filesrc(files, number, NULL, NULL);
	const char *folder =
		dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));

	if (file && *file != '/' && folder && *folder == '/')
		file = type_pool_keep(reader->pool, xasprintf("%s/%s", folder, file));
	return (struct declaration){ file, die_number(die, DW_AT_decl_line, 0) };
}

static int64_t size_of(Dwarf_Die *die)
{
	uint64_t size = die_number(die, DW_AT_byte_size, 0);

	return size <= MAX_TYPE_SIZE ? size : 0;
}

struct type *dwarf_type_of(struct dwarf_reader *reader, Dwarf_Die *die)
{
	struct type *type = NULL;
	Dwarf_Die target;

	if (++reader->depth < MAX_TYPE_DEPTH && die_reference(die, DW_AT_type, &target))
		type = dwarf_read_type(reader, &target);
	reader->depth--;
	return type;
}

/* False for a virtual base, whose place is only known at run time. */
static bool member_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute location;
	Dwarf_Op *ops;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &location) ||
	    !dwarf_formudata(&location, offset))
		return true;
	if (dwarf_getlocation(&location, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return true;
}

static bool place_member(Dwarf_Die *die, struct member *member)
{
	uint64_t bits = die_number(die, DW_AT_bit_size, 0), offset;

	if (!member_offset(die, &offset))
		return false;
	if (bits) {
		uint64_t first = offset * 8 + die_number(die, DW_AT_data_bit_offset, 0);

		/* Before DWARF 4, bits were counted from the top of their storage unit. */
		if (dwarf_hasattr(die, DW_AT_bit_offset))
			first += (size_of(die) ?: member->type->size) * 8 - bits -
				 die_number(die, DW_AT_bit_offset, 0);
		offset = first / 8;
		member->bitfield_bytes = howmany(first % 8 + MIN(bits, 128), 8);
	}
	member->offset = offset;
	return offset <= MAX_TYPE_SIZE;
}

static void add_member(struct dwarf_reader *reader, struct type *record, Dwarf_Die *die)
{
	struct member member = { .name = dwarf_diename(die), .key = die->addr };

	if (dwarf_hasattr(die, DW_AT_declaration))
		return;
	member.type = dwarf_type_of(reader, die);
	if (!member.type || !place_member(die, &member)) {
		record->hides_members = true;
		return;
	}
	member.declared = dwarf_declaration(reader, die);
	record->alignment = MAX(record->alignment, die_number(die, DW_AT_alignment, 0));
	vec_push(&record->members, member);
}

/* A Rust enum is read as a union of its variants. */
static void add_variants(struct dwarf_reader *reader, struct type *record, Dwarf_Die *part)
{
	record->kind = TYPE_UNION;
	record->hides_members = true;
	die_for_each_child(variant, part) {
		Dwarf_Die member;

		if (dwarf_tag(&variant) == DW_TAG_variant && !dwarf_child(&variant, &member))
			add_member(reader, record, &member);
	}
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->type->size, b->type->size);
}

static bool find_definition(const struct type *type, Dwarf_Die *die)
{
	struct dwarf_reader *reader = type->reader;
	Dwarf_Die source = reader->sources.rows[table_find(&reader->sources.table, &type->key)].die;

	*die = source;
	return !dwarf_hasattr(die, DW_AT_declaration) ||
	       dwarf_index_definition(reader->index, &source, die);
}

static bool spell_record(struct type *type, struct spelled_record *record)
{
	struct dwarf_reader *reader = type->reader;
	Dwarf_Die die;

	return find_definition(type, &die) &&
	       dwarf_spell_record(reader->index, reader->pool, type, &die, record);
}

static void complete_record(struct type *type)
{
	struct dwarf_reader *reader = type->reader;
	Dwarf_Die die;

	if (!find_definition(type, &die))
		return;
	reader->language = type->language;
	type->size = size_of(&die);
	type->alignment = die_number(&die, DW_AT_alignment, 0);
	type->declared = dwarf_declaration(reader, &die);
	die_for_each_child(child, &die) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
			add_member(reader, type, &child);
		else if (tag == DW_TAG_variant_part)
			add_variants(reader, type, &child);
	}
	/* rustc lists them as they were declared, and lays them out as it likes. */
	if (type->language == LANGUAGE_RUST)
		vec_sort(&type->members, compare_members);
}

static const char *name_of(struct dwarf_reader *reader, Dwarf_Die *die)
{
	char *name = dwarf_index_name(reader->index, die);

	return name ? type_pool_keep(reader->pool, name) : NULL;
}

static struct type read_record(struct dwarf_reader *reader, Dwarf_Die *die, enum language language)
{
	bool is_union = dwarf_tag(die) == DW_TAG_union_type;
	const char *name = name_of(reader, die);
	struct type type = {
		.kind = is_union ? TYPE_UNION : TYPE_STRUCT,
		.role = type_role_of(name, language),
		.language = language,
		.name = name,
		.size = size_of(die),
		.spell = spell_record,
		.complete = complete_record,
		.reader = reader,
		.key = die->addr,
	};

	if (name && language == LANGUAGE_C)
		type.name = type_pool_keep(reader->pool,
					   xasprintf("%s %s", is_union ? "union" : "struct", name));
	table_id(&reader->sources, .key = die->addr, .die = *die);
	return type;
}

static struct type *read_array(struct dwarf_reader *reader, Dwarf_Die *die, enum language language)
{
	struct type *type = dwarf_type_of(reader, die);
	uint64_t counts[MAX_DIMENSIONS];
	int dimensions = 0;

	die_for_each_child(range, die) {
		if (dimensions == MAX_DIMENSIONS)
			return NULL;
		counts[dimensions++] = die_number(&range, DW_AT_count,
						  die_number(&range, DW_AT_upper_bound, -1) + 1);
	}
	/* Other languages count from 1, or lay columns out first. */
	if (!type || !dimensions || language == LANGUAGE_UNKNOWN)
		return NULL;
	while (dimensions--) {
		struct type array = type_array(reader->pool, type, counts[dimensions], language);

		type = type_pool_add(reader->pool, dimensions ? NULL : die->addr, &array);
	}
	return type;
}

/* A typedef gives its name to a scalar, and to a record that has no other. */
static struct type *read_typedef(struct dwarf_reader *reader, Dwarf_Die *die,
				 enum language language)
{
	struct type *target = dwarf_type_of(reader, die);

	if (!target || (target->kind != TYPE_SCALAR && target->name))
		return target;

	struct type named = *target;

	named.name = name_of(reader, die);
	named.qualifiers = 0; /* the name stands for them */
	if (type_is_record(target)) {
		named.role = type_role_of(named.name, language);
		named.members = (typeof(named.members)){};
		named.spell = spell_record;
		named.complete = complete_record;
	}
	return type_pool_add(reader->pool, die->addr, &named);
}

/* Advice that declares a variable anew must not drop what makes it safe to share. */
static struct type *read_qualified(struct dwarf_reader *reader, Dwarf_Die *die, uint32_t qualifier)
{
	struct type *target = dwarf_type_of(reader, die);

	if (!target || (target->kind != TYPE_SCALAR && target->kind != TYPE_POINTER))
		return target;

	struct type qualified = *target;

	qualified.qualifiers |= qualifier;
	return type_pool_add(reader->pool, die->addr, &qualified);
}

struct type *dwarf_read_type(struct dwarf_reader *reader, Dwarf_Die *die)
{
	struct type *known, type;
	Dwarf_Attribute signature;

	dwarf_formref_die(dwarf_attr(die, DW_AT_signature, &signature), die);
	known = type_pool_find(reader->pool, die->addr);
	if (known)
		return known;

	enum language language = die_language(die);

	/* dwz moves types to units that do not say. */
	if (language == LANGUAGE_UNKNOWN)
		language = reader->language;

	switch (dwarf_tag(die)) {
	case DW_TAG_const_type:
	case DW_TAG_restrict_type:
		return dwarf_type_of(reader, die);
	case DW_TAG_volatile_type:
		return read_qualified(reader, die, PART_VOLATILE);
	case DW_TAG_atomic_type:
		return read_qualified(reader, die, PART_ATOMIC);
	case DW_TAG_typedef:
		return read_typedef(reader, die, language);
	case DW_TAG_array_type:
		return read_array(reader, die, language);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type = read_record(reader, die, language);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type = type_pointer(reader->pool, dwarf_type_of(reader, die), language);
		type.name = dwarf_diename(die) ?: type.name;
		break;
	case DW_TAG_subroutine_type:
		type = (struct type){ .language = language,
				      .name = dwarf_diename(die) ?: "function",
				      .size = size_of(die) };
		break;
	default:
		type = (struct type){ .language = language,
				      .name = dwarf_diename(die),
				      .size = size_of(die) };
	}
	return type_pool_add(reader->pool, die->addr, &type);
}
