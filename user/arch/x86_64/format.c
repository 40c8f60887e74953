/* Instructions as text, in AT&T syntax. */
#include <Zydis/Zydis.h>
#include <string.h>

#include "arch/x86_64/operations.h"
#include "base/alloc.h"

#define MNEMONIC_COLUMNS 6

static const ZydisFormatterProperty switched_off[] = {
	ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,	    ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
	ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
	ZYDIS_FORMATTER_PROP_IMM_PADDING,
};

bool x86_64_format(char *text, size_t room, const struct instruction *decoded, const void *bytes)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	char plain[152], *gap = plain;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(switched_off); i++)
		ZydisFormatterSetProperty(&formatter, switched_off[i], 0);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
				  ZYDIS_SIGNEDNESS_UNSIGNED);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, decoded->length, &raw, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &raw, operands,
							raw.operand_count_visible, plain,
							sizeof(plain), decoded->address, NULL)))
		return false;

	bool indirect = (decoded->flow == FLOW_JUMP || decoded->flow == FLOW_CALL) &&
			operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;

	/* Lines the operands up, and marks an indirect target with the '*' that Zydis omits. */
	while ((gap = strchr(gap, ' ')) && gap[1] >= 'a' && gap[1] <= 'z')
		gap++;
	if (!gap)
		snprintf(text, room, "%s", plain);
	else
		snprintf(text, room, "%-*.*s %s%s", MNEMONIC_COLUMNS, (int)(gap - plain), plain,
			 indirect && gap[1] != '*' ? "*" : "", gap + 1);
	return true;
}
