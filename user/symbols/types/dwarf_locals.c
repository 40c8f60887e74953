/* Where DWARF says that a function's variables are. Only the simple forms of location are read. */
#include <dwarf.h>

#include "symbols/types/dwarf_types.h"

#define MAX_NESTING 128
#define MAX_BINDINGS 100000

struct locals {
	struct dwarf_reader *reader;
	struct routine *routine;
	bool has_frame;
	struct binding frame; /* only its base and offset */
};

static bool names_register(const Dwarf_Op *op, struct binding *binding)
{
	binding->base = op->atom - DW_OP_reg0;
	return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
}

/* The first operation of an expression, which pushes a base and an offset. */
static bool read_base(const struct locals *locals, Dwarf_Attribute *location, Dwarf_Op *op,
		      struct binding *binding)
{
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;

	switch (op->atom) {
	case DW_OP_breg0 ... DW_OP_breg31:
		binding->base = op->atom - DW_OP_breg0;
		binding->offset = op->number;
		return true;
	case DW_OP_call_frame_cfa:
		binding->base = BASE_FRAME;
		return true;
	case DW_OP_fbreg:
		binding->base = locals->frame.base;
		binding->offset = locals->frame.offset + op->number;
		return locals->has_frame;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		binding->at_entry = true;
		return !dwarf_getlocation_attr(location, op, &inner) &&
		       !dwarf_getlocation(&inner, &ops, &count) && count == 1 &&
		       names_register(ops, binding);
	default:
		return false;
	}
}

static bool read_piece(const struct locals *locals, Dwarf_Attribute *location, Dwarf_Op *ops,
		       size_t count, struct binding *binding)
{
	size_t at = 1;

	if (count == 1 && names_register(ops, binding))
		return true;
	if (!count || !read_base(locals, location, ops, binding))
		return false;
	for (; at < count && ops[at].atom == DW_OP_plus_uconst; at++)
		binding->offset += ops[at].number;
	binding->in_memory = at == count;
	return at == count || (at + 1 == count && ops[at].atom == DW_OP_stack_value);
}

static void add_pieces(struct locals *locals, Dwarf_Attribute *location, Dwarf_Op *ops,
		       size_t count, const struct binding *variable)
{
	const struct routine *routine = locals->routine;
	int64_t offset = 0;

	if (variable->high < routine->start || variable->low >= routine->start + routine->size)
		return;
	for (size_t first = 0, end; first < count; first = end + 1) {
		struct binding piece = *variable;

		for (end = first; end < count && ops[end].atom != DW_OP_piece; end++)
			if (ops[end].atom == DW_OP_bit_piece)
				return;
		if (end < count && ops[end].number > (uint64_t)(MAX_TYPE_SIZE - offset))
			return;
		piece.piece_offset = offset;
		piece.piece_size = end < count ? ops[end].number : 0;
		offset += piece.piece_size;
		if (routine->bindings.count < MAX_BINDINGS &&
		    read_piece(locals, location, ops + first, end - first, &piece))
			vec_push(&locals->routine->bindings, piece);
	}
}

static void add_variable(struct locals *locals, Dwarf_Die *die, Dwarf_Die *scope, bool inlined)
{
	struct binding variable = { .name = inlined ? NULL : dwarf_diename(die) };
	Dwarf_Attribute location;
	Dwarf_Addr base;
	ptrdiff_t at = 0;
	Dwarf_Op *ops;
	size_t count;

	if (!die_location(die, DW_AT_location, &location))
		return;
	variable.type = dwarf_type_of(locals->reader, die);
	if (!variable.type || variable.type->kind == TYPE_SCALAR)
		return;
	/* Go calls a variable that it moved to the heap "&name". */
	if (variable.name && *variable.name == '&')
		variable.name++;

	/* One location stands for the whole scope, even before the variable has a value. */
	if (!dwarf_getlocation(&location, &ops, &count)) {
		while ((at = dwarf_ranges(scope, at, &base, &variable.low, &variable.high)) > 0)
			add_pieces(locals, &location, ops, count, &variable);
		return;
	}
	variable.set_at_low = true;
	while ((at = dwarf_getlocations(&location, at, &base, &variable.low, &variable.high, &ops,
					&count)) > 0)
		add_pieces(locals, &location, ops, count, &variable);
}

static void add_call(struct locals *locals, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct call_site call;
	Dwarf_Die callee;

	if (!die_reference(die, DW_AT_call_origin, &callee) ||
	    dwarf_formaddr(dwarf_attr(die, DW_AT_call_return_pc, &attribute), &call.return_address))
		return;
	call.result = dwarf_type_of(locals->reader, &callee);
	if (call.result && call.result->kind == TYPE_POINTER)
		vec_push(&locals->routine->calls, call);
}

static void walk(struct locals *locals, Dwarf_Die *scope, bool inlined, int depth)
{
	if (depth > MAX_NESTING)
		return;
	die_for_each_child(die, scope) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_variable(locals, &die, scope, inlined);
		else if (tag == DW_TAG_call_site)
			add_call(locals, &die);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			walk(locals, &die, inlined || tag == DW_TAG_inlined_subroutine, depth + 1);
	}
}

void dwarf_read_locals(struct dwarf_reader *reader, Dwarf_Die *function, struct routine *routine)
{
	struct locals locals = { .reader = reader, .routine = routine };
	Dwarf_Attribute frame;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_getlocation(die_location(function, DW_AT_frame_base, &frame), &ops, &count) &&
	    count == 1)
		locals.has_frame = names_register(ops, &locals.frame) ||
				   read_base(&locals, &frame, ops, &locals.frame);
	walk(&locals, function, false, 0);
}
