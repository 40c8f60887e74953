/*
 * By default compilers make an atomic a call of a routine such as __aarch64_ldadd8_acq_rel. Those
 * of GCC, LLVM and Rust all start alike, so they are known without their names:
 *
 *	(bti c);  adrp x16, flag;  ldrb w16, [x16, flag];  cbz w16, 1f
 *	(one LSE atomic);  ret
 *   1:	(the same as a loop of exclusives);  ret
 */
#include "arch/aarch64/encoding.h"

#define RET 0xd65f03c0
#define BTI_C 0xd503245f

bool aarch64_outlined_atomic(struct instruction *atomic, const struct code_bytes *code,
			     uint64_t address)
{
	static const struct {
		uint32_t mask, value;
	} start[] = {
		{ 0x9f00001f, 0x90000010 }, { 0xffc003ff, 0x39400210 },
		{ 0xffffffff, 0x34000070 }, { 0, 0 },
		{ 0xffffffff, RET },
	};
	const size_t count = sizeof(start) / sizeof(*start);
	uint64_t at = address - code->start;

	if (at > code->size || code->size - at < count * INSTRUCTION_SIZE)
		return false;
	if (word_at(code->bytes + at) == BTI_C &&
	    word_at(code->bytes + at + INSTRUCTION_SIZE) != BTI_C)
		return aarch64_outlined_atomic(atomic, code, address + INSTRUCTION_SIZE);
	for (size_t i = 0; i < count; i++)
		if ((word_at(code->bytes + at + i * INSTRUCTION_SIZE) & start[i].mask) !=
		    start[i].value)
			return false;
	return aarch64_decode(atomic, code->bytes + at + 3 * INSTRUCTION_SIZE, INSTRUCTION_SIZE,
			      address + 3 * INSTRUCTION_SIZE) &&
	       atomic->memory[0].kind == ACCESS_RMW;
}
