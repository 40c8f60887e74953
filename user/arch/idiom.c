/* x86-64's idioms and calling convention. */
#include "arch/idiom.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include "base/alloc.h"

enum idiom instruction_idiom(const struct instruction *instruction, const void *bytes)
{
	bool to_register =
		instruction->destination < REGISTER_COUNT && instruction->destination_size >= 4;
	bool from_register = instruction->source != REGISTER_NONE;
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, instruction->length,
							&raw)))
		return IDIOM_NONE;
	if (raw.meta.category == ZYDIS_CATEGORY_CMOV && to_register)
		return IDIOM_SELECT;
	if (raw.meta.category == ZYDIS_CATEGORY_SETCC)
		return IDIOM_FLAG;

	switch (raw.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return IDIOM_PADDING;
	case ZYDIS_MNEMONIC_ADD:
		return to_register && instruction->memory_count ? IDIOM_ADD_LOADED : IDIOM_NONE;
	case ZYDIS_MNEMONIC_AND:
		return to_register && !from_register && instruction->immediate ? IDIOM_MASK
									       : IDIOM_NONE;
	case ZYDIS_MNEMONIC_XOR:
		return to_register && instruction->source == instruction->destination ? IDIOM_CLEAR
										      : IDIOM_NONE;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return IDIOM_PUSH;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		return IDIOM_POP;
	default:
		return IDIOM_NONE;
	}
}

uint8_t argument_register(unsigned int n)
{
	/* rdi, rsi, rdx, rcx, r8, r9 */
	static const uint8_t registers[] = { 5, 4, 1, 2, 8, 9 };

	return n < ARRAY_SIZE(registers) ? registers[n] : REGISTER_NONE;
}

uint64_t thread_pointer_offset(uint64_t block_size, uint64_t block_alignment)
{
	/* The block ends where the thread pointer points. */
	return roundup(block_size, MAX(block_alignment, 1));
}

bool relocation_fills_link(uint32_t type)
{
	return type == R_X86_64_GLOB_DAT;
}
