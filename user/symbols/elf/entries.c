#include "symbols/elf/entries.h"

#include <dwarf.h>

#include "symbols/elf/paging.h"

#define CACHED_SHAPES 1024
#define UNIT_START_BYTES 256
#define MAX_UNIT_BYTES (1ULL << 40)
/* Compilers write a few dozen at most, and libdw takes quadratic time to list them. */
#define MAX_ATTRIBUTES 256

/* As the form of a step: DW_AT_sibling, in the form that gcc gives it. */
#define FORM_SIBLING 0

/* Attributes of fixed size, and then one whose size must be read. */
struct entry_step {
	uint32_t fixed_bytes, form;
};

/* What all entries with one abbreviation have in common. */
struct entry_shape {
	uint64_t code;
	Dwarf_Abbrev *abbreviation;
	uint32_t first_step, step_count;
	uint32_t last_bytes; /* of the attributes after the last step */
	uint16_t tag;
	uint8_t flags;
	bool wanted;
};

/* From the unit's top entry to its end; nothing if its header claims more than there is. */
static struct reader unit_bytes(Dwarf_Die unit)
{
	Dwarf_Off header_size = dwarf_cuoffset(&unit);
	Dwarf_Die last;

	if (!unit.addr || header_size == (Dwarf_Off)-1)
		return reader_of(NULL, 0);

	struct reader header = reader_of((uint8_t *)unit.addr - header_size, header_size);
	uint64_t length = read_u32(&header);

	length = length == UINT32_MAX ? read_u64(&header) : length;
	if (length <= header.left || length > MAX_UNIT_BYTES)
		return reader_of(NULL, 0);

	size_t size = length - header.left;

	if (!dwarf_die_addr_die(dwarf_cu_getdwarf(unit.cu), (uint8_t *)unit.addr + size - 1,
				&last) ||
	    last.cu != unit.cu)
		return reader_of(NULL, 0);
	return reader_of(unit.addr, size);
}

void release_unit_pages(const Dwarf_Die *unit)
{
	struct reader bytes = unit_bytes(*unit);

	if (read_bytes(&bytes, UNIT_START_BYTES))
		release_pages(dwarf_getelf(dwarf_cu_getdwarf(unit->cu)), bytes.at, bytes.left);
}

/* -1 if the size is not fixed. */
static int size_of_form(const struct entry_scan *scan, unsigned int form)
{
	static const uint8_t one_more[] = {
		[DW_FORM_flag_present] = 1, [DW_FORM_implicit_const] = 1, [DW_FORM_data1] = 2,
		[DW_FORM_flag] = 2,	    [DW_FORM_ref1] = 2,		  [DW_FORM_strx1] = 2,
		[DW_FORM_addrx1] = 2,	    [DW_FORM_data2] = 3,	  [DW_FORM_ref2] = 3,
		[DW_FORM_strx2] = 3,	    [DW_FORM_addrx2] = 3,	  [DW_FORM_strx3] = 4,
		[DW_FORM_addrx3] = 4,	    [DW_FORM_data4] = 5,	  [DW_FORM_ref4] = 5,
		[DW_FORM_ref_sup4] = 5,	    [DW_FORM_strx4] = 5,	  [DW_FORM_addrx4] = 5,
		[DW_FORM_data8] = 9,	    [DW_FORM_ref8] = 9,		  [DW_FORM_ref_sup8] = 9,
		[DW_FORM_ref_sig8] = 9,	    [DW_FORM_data16] = 17,
	};

	switch (form) {
	case DW_FORM_addr:
		return scan->address_size;
	case DW_FORM_ref_addr:
		return scan->reference_size;
	case DW_FORM_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_line_strp:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return scan->offset_size;
	default:
		return form < ARRAY_SIZE(one_more) ? one_more[form] - 1 : -1;
	}
}

/* False for a form that is not known. */
static inline bool skip_value(const struct entry_scan *scan, struct reader *rest, unsigned int form)
{
	while (form == DW_FORM_indirect)
		form = read_varint(rest);
	switch (form) {
	case DW_FORM_string:
		read_string(rest);
		return true;
	case DW_FORM_block1:
		return read_bytes(rest, read_u8(rest));
	case DW_FORM_block2:
		return read_bytes(rest, read_u16(rest));
	case DW_FORM_block4:
		return read_bytes(rest, read_u32(rest));
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return read_bytes(rest, read_varint(rest));
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		read_varint(rest);
		return true;
	default:
		return size_of_form(scan, form) >= 0 && read_bytes(rest, size_of_form(scan, form));
	}
}

static unsigned int flags_of(unsigned int attribute, unsigned int form)
{
	switch (attribute) {
	case DW_AT_declaration:
		return ENTRY_IS_DECLARATION;
	case DW_AT_inline:
		return ENTRY_IS_ABSTRACT;
	case DW_AT_low_pc:
	case DW_AT_ranges:
		return ENTRY_HAS_CODE;
	case DW_AT_location:
		return form == DW_FORM_sec_offset || form == DW_FORM_loclistx
			       ? ENTRY_HAS_LOCATION
			       : ENTRY_HAS_LOCATION | ENTRY_HAS_EXPRESSION;
	default:
		return 0;
	}
}

static bool learn_shape(struct entry_scan *scan, struct entry_shape *shape, Dwarf_Die die,
			uint64_t code)
{
	int tag = dwarf_tag(&die);
	unsigned int attribute, form;

	if (tag <= 0 || tag > UINT16_MAX)
		return false;
	*shape = (struct entry_shape){ code, die.abbrev, scan->steps.count, .tag = tag };
	shape->flags = dwarf_abbrevhaschildren(die.abbrev) > 0 ? ENTRY_HAS_CHILDREN : 0;
	for (size_t i = 0; !dwarf_getabbrevattr(die.abbrev, i, &attribute, &form, NULL); i++) {
		bool is_sibling = attribute == DW_AT_sibling && form == DW_FORM_ref4;
		int size = size_of_form(scan, form);

		if (i == MAX_ATTRIBUTES || form == FORM_SIBLING)
			return false;
		shape->flags |= flags_of(attribute, form);
		if (size >= 0 && !is_sibling)
			shape->last_bytes += size;
		else
			vec_push(&scan->steps,
				 (struct entry_step){ take_or(shape->last_bytes, 0),
						      is_sibling ? FORM_SIBLING : form });
	}
	shape->step_count = scan->steps.count - shape->first_step;
	shape->wanted = scan->wants(tag, shape->flags);
	return true;
}

/* Reads past the attributes. `*sibling` is the offset of the next sibling, if they give that. */
static inline bool skip_attributes(const struct entry_scan *scan, const struct entry_shape *shape,
				   struct reader *rest, uint32_t *sibling)
{
	for (uint32_t i = 0; i < shape->step_count; i++) {
		const struct entry_step *step = &scan->steps.items[shape->first_step + i];

		read_bytes(rest, step->fixed_bytes);
		if (step->form == FORM_SIBLING)
			*sibling = read_u32(rest);
		else if (!skip_value(scan, rest, step->form))
			return false;
	}
	read_bytes(rest, shape->last_bytes);
	return !rest->overrun;
}

/* The state is in locals, so that it stays in registers over the entries that are passed over. */
bool entry_scan_next(struct entry_scan *scan)
{
	struct reader rest = take_or(scan->rest, reader_of(NULL, 0));
	int depth = scan->next_depth, deepest = scan->deepest;

	while (rest.left) {
		void *start = (void *)rest.at;
		uint64_t code = read_varint(&rest);
		struct entry_shape *shape = &scan->shapes[code % CACHED_SHAPES];
		uint32_t sibling = 0;

		/* A null entry ends a list of siblings. */
		if (!code) {
			if (--depth < 0)
				return false;
			deepest = depth <= deepest ? scan->deepest : deepest;
			continue;
		}
		if ((shape->code != code &&
		     !learn_shape(scan, shape, (Dwarf_Die){ start, .cu = scan->die.cu }, code)) ||
		    !skip_attributes(scan, shape, &rest, &sibling))
			return false;

		bool has_children = shape->flags & ENTRY_HAS_CHILDREN;

		if (depth < 0) {
			if (!has_children)
				return false;
			depth++;
		} else if (depth <= deepest && shape->wanted) {
			scan->die =
				(Dwarf_Die){ start, scan->die.cu, .abbrev = shape->abbreviation };
			scan->tag = shape->tag;
			scan->flags = shape->flags;
			scan->depth = depth;
			scan->next_depth = depth + has_children;
			scan->rest = rest;
			return true;
		} else if (sibling > rest.at - scan->header) {
			read_bytes(&rest, sibling - (rest.at - scan->header));
		} else if (has_children) {
			deepest = MIN(deepest, depth);
			depth++;
		}
	}
	return false;
}

void entry_scan_init(struct entry_scan *scan, const Dwarf_Die *unit, entry_filter *wants,
		     int deepest)
{
	Dwarf_Half version = 0;

	*scan = (struct entry_scan){ .die = *unit,
				     .wants = wants,
				     .rest = unit_bytes(*unit),
				     .next_depth = -1,
				     .deepest = deepest,
				     .shapes = xcalloc(CACHED_SHAPES, sizeof(*scan->shapes)) };
	if (scan->rest.left)
		scan->header = scan->rest.at - dwarf_cuoffset(&scan->die);
	dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, &scan->address_size,
		      &scan->offset_size);
	scan->reference_size = version == 2 ? scan->address_size : scan->offset_size;
}

void entry_scan_deinit(struct entry_scan *scan)
{
	free(scan->shapes);
	vec_free(&scan->steps);
}
