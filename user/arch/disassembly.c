#include "arch/disassembly.h"

#include <Zydis/Zydis.h>
#include <stdio.h>
#include <string.h>

#include "arch/instruction.h"
#include "base/alloc.h"

#define MNEMONIC_COLUMNS 6

static void formatter_init(ZydisFormatter *formatter)
{
	static const ZydisFormatterProperty switched_off[] = {
		ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(switched_off); i++)
		ZydisFormatterSetProperty(formatter, switched_off[i], 0);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
				  ZYDIS_SIGNEDNESS_UNSIGNED);
}

static uint64_t referent_of(const struct instruction *instruction)
{
	if (instruction->target)
		return instruction->target;
	if ((instruction->memory_count || instruction->operation == OPERATION_ADDRESS) &&
	    instruction->memory[0].base == REGISTER_PC)
		return instruction->memory[0].displacement;
	return 0;
}

/* Lines the operands up, and marks an indirect target with the '*' that Zydis leaves out. */
static void lay_out(struct disassembly *result, const char *plain, bool indirect)
{
	const char *operands = plain;

	while ((operands = strchr(operands, ' ')) && operands[1] >= 'a' && operands[1] <= 'z')
		operands++;
	if (!operands)
		snprintf(result->text, sizeof(result->text), "%s", plain);
	else
		snprintf(result->text, sizeof(result->text), "%-*.*s %s%s", MNEMONIC_COLUMNS,
			 (int)(operands - plain), plain, indirect && operands[1] != '*' ? "*" : "",
			 operands + 1);
}

void disassemble(struct disassembly *result, const uint8_t *bytes, size_t size, uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	char plain[sizeof(result->text) - MNEMONIC_COLUMNS - 2];
	struct instruction instruction = {};
	ZydisDecodedInstruction raw;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	*result = (struct disassembly){ .length = 1 };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	formatter_init(&formatter);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &raw, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &raw, operands,
							raw.operand_count_visible, plain,
							sizeof(plain), address, NULL))) {
		snprintf(result->text, sizeof(result->text), ".byte  0x%02x", bytes[0]);
		return;
	}
	instruction_decode(&instruction, bytes, size, address);

	bool transfers = instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CALL;

	lay_out(result, plain, transfers && operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE);
	result->length = raw.length;
	result->referent = referent_of(&instruction);
	result->jumps = instruction.target && instruction.flow != FLOW_CALL;
}
