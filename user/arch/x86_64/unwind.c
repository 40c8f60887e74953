#include <dwarf.h>

#include "arch/unwind.h"
#include "arch/x86_64/operations.h"
#include "base/alloc.h"

#define THRESHOLD 4 /* its place in the expression for a PLT */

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

bool x86_64_unwind_rule(Dwarf_CFI *tables, uint64_t address, struct unwind_rule *rule,
			uint64_t *end)
{
	return read_unwind_rule(&arch_x86_64, is_plt, tables, address, rule, end);
}
