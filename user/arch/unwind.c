#include "arch/unwind.h"

#include <dwarf.h>

#include "arch/instruction.h"
#include "base/alloc.h"

enum saved {
	SAVED_UNDEFINED,
	SAVED_UNCHANGED,
	SAVED_IN_FRAME, /* some words below the caller's stack pointer */
	SAVED_ELSEWHERE,
};

static enum saved where_saved(Dwarf_Frame *frame, int number, int16_t *slot)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return SAVED_ELSEWHERE;
	if (!count)
		return ops ? SAVED_UNDEFINED : SAVED_UNCHANGED;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return SAVED_ELSEWHERE;

	int64_t offset = ops[1].number;

	if (offset >= 0 || offset < INT16_MIN * WORD_SIZE || offset % WORD_SIZE)
		return SAVED_ELSEWHERE;
	*slot = offset / WORD_SIZE;
	return SAVED_IN_FRAME;
}

static int frame_slot(const struct arch *arch, Dwarf_Frame *frame)
{
	int16_t slot = FRAME_LOST;

	return where_saved(frame, arch->frame_register, &slot) == SAVED_UNCHANGED ? FRAME_KEPT
										  : slot;
}

static enum unwind_kind frame_base(const struct arch *arch, plt_test *is_plt, Dwarf_Frame *frame,
				   int32_t *offset)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count))
		return UNWIND_UNKNOWN;
	if (is_plt && is_plt(ops, count, offset))
		return UNWIND_PLT;
	if (count != 1 || ops[0].atom != DW_OP_bregx || ops[0].number2 > INT32_MAX)
		return UNWIND_UNKNOWN;
	*offset = ops[0].number2;
	if (ops[0].number == arch->stack_register)
		return UNWIND_STACK;
	return ops[0].number == arch->frame_register ? UNWIND_FRAME : UNWIND_UNKNOWN;
}

/* Whether a return address is signed does not matter: its readers always remove those bits. */
bool read_unwind_rule(const struct arch *arch, plt_test *is_plt, Dwarf_CFI *tables,
		      uint64_t address, struct unwind_rule *rule, uint64_t *end)
{
	autofree Dwarf_Frame *frame = NULL;
	Dwarf_Addr last = 0;
	int16_t slot = RETURN_AS_CALLED;

	if (dwarf_cfi_addrframe(tables, address, &frame))
		return false;

	int column = dwarf_frame_info(frame, NULL, &last, NULL);
	enum saved saved = where_saved(frame, column, &slot);
	bool linked =
		!arch->call_pushes && saved == SAVED_UNCHANGED && column == arch->link_register;

	*rule = (struct unwind_rule){ .kind = UNWIND_UNKNOWN };
	*end = MAX(last, address + 1);
	if (saved == SAVED_UNDEFINED) {
		rule->kind = UNWIND_OUTERMOST;
	} else if (arch->call_pushes ? slot == -1 : linked || saved == SAVED_IN_FRAME) {
		rule->kind = frame_base(arch, is_plt, frame, &rule->offset);
		rule->frame_slot = frame_slot(arch, frame);
		rule->return_slot = arch->call_pushes ? RETURN_AS_CALLED : slot;
	}
	return true;
}
