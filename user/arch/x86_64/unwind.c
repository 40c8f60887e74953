/* A file's unwind tables, reduced to rules that BPF can follow. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "arch/x86_64/operations.h"
#include "base/alloc.h"

#define THRESHOLD 4 /* its place in the expression for a PLT */

enum saved {
	SAVED_UNDEFINED,
	SAVED_UNCHANGED,
	SAVED_IN_FRAME, /* at an offset from the caller's stack pointer */
	SAVED_ELSEWHERE,
};

static enum saved where_saved(Dwarf_Frame *frame, int number, int64_t *offset)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return SAVED_ELSEWHERE;
	if (!count)
		return ops ? SAVED_UNDEFINED : SAVED_UNCHANGED;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return SAVED_ELSEWHERE;
	*offset = ops[1].number;
	return SAVED_IN_FRAME;
}

static int frame_slot(Dwarf_Frame *frame)
{
	int64_t offset;
	enum saved saved = where_saved(frame, RBP, &offset);

	if (saved == SAVED_UNCHANGED)
		return FRAME_KEPT;
	if (saved != SAVED_IN_FRAME || offset >= 0 || offset < INT8_MIN * WORD_SIZE ||
	    offset % WORD_SIZE)
		return FRAME_LOST;
	return offset / WORD_SIZE;
}

/* What linkers write for a PLT: sp + 8 + ((pc & 15) >= N) * 8, as each stub pushes one word. */
static bool is_plt(const Dwarf_Op *ops, size_t count, int32_t *pushed_from)
{
	static const uint8_t pattern[] = {
		DW_OP_breg0 + RSP,
		DW_OP_breg0 + RIP,
		DW_OP_lit15,
		DW_OP_and,
		[THRESHOLD] = DW_OP_lit0,
		DW_OP_ge,
		DW_OP_lit3,
		DW_OP_shl,
		DW_OP_plus,
	};

	if (count != ARRAY_SIZE(pattern) || ops[0].number != WORD_SIZE || ops[1].number)
		return false;
	for (size_t i = 0; i < count; i++)
		if (i != THRESHOLD && ops[i].atom != pattern[i])
			return false;
	*pushed_from = ops[THRESHOLD].atom - DW_OP_lit0;
	return *pushed_from >= 0 && *pushed_from < PLT_STUB_SIZE;
}

static enum unwind_kind frame_base(Dwarf_Frame *frame, int32_t *offset)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count))
		return UNWIND_UNKNOWN;
	if (is_plt(ops, count, offset))
		return UNWIND_PLT;
	if (count != 1 || ops[0].atom != DW_OP_bregx || ops[0].number2 > INT32_MAX)
		return UNWIND_UNKNOWN;
	*offset = ops[0].number2;
	if (ops[0].number == RSP)
		return UNWIND_STACK;
	return ops[0].number == RBP ? UNWIND_FRAME : UNWIND_UNKNOWN;
}

bool x86_64_unwind_rule(Dwarf_CFI *tables, uint64_t address, struct unwind_rule *rule,
			uint64_t *end)
{
	autofree Dwarf_Frame *frame = NULL;
	Dwarf_Addr last = 0;
	int64_t offset = 0;

	if (dwarf_cfi_addrframe(tables, address, &frame))
		return false;

	enum saved return_address =
		where_saved(frame, dwarf_frame_info(frame, NULL, &last, NULL), &offset);

	*rule = (struct unwind_rule){ .kind = UNWIND_UNKNOWN };
	*end = MAX(last, address + 1);
	if (return_address == SAVED_UNDEFINED) {
		rule->kind = UNWIND_OUTERMOST;
	} else if (return_address == SAVED_IN_FRAME && offset == -WORD_SIZE) {
		rule->kind = frame_base(frame, &rule->offset);
		rule->frame_slot = frame_slot(frame);
	}
	return true;
}
