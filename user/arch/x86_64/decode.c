/* x86-64 decoding, by Zydis. */
#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/param.h>

#include "arch/x86_64/operations.h"

#define CALL_CLOBBERED (1 << RAX | 1 << RDX | 1 << RCX | 1 << RSI | 1 << RDI | 0xf << R8)

struct decoded {
	ZydisDecodedInstruction raw;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t register_number(ZydisRegister name)
{
	static const uint8_t dwarf[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (name == ZYDIS_REGISTER_RIP)
		return REGISTER_PC;
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return REGISTER_NONE;
	return whole < ZYDIS_REGISTER_R8 ? dwarf[whole - ZYDIS_REGISTER_RAX]
					 : R8 + whole - ZYDIS_REGISTER_R8;
}

/* A general register whose value starts at bit 0, which ah to dh do not. */
static uint8_t plain_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
		return REGISTER_NONE;
	return register_number(operand->reg.value);
}

static bool only_hints(const ZydisDecodedInstruction *raw)
{
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CLDEMOTE:
		return true;
	default:
		return raw->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static bool bypasses_cache(const ZydisDecodedInstruction *raw)
{
	const char *name = ZydisMnemonicGetString(raw->mnemonic);

	return strstr(name, "movnt") || strstr(name, "movdir") || strstr(name, "maskmovdqu") ||
	       raw->mnemonic == ZYDIS_MNEMONIC_MASKMOVQ || raw->mnemonic == ZYDIS_MNEMONIC_CLZERO;
}

/* Whether an atomic can take a lock. Others only do arithmetic. */
static bool tests_and_sets(const ZydisDecodedInstruction *raw)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_CMPXCHG:
	case ZYDIS_MNEMONIC_CMPXCHG8B:
	case ZYDIS_MNEMONIC_CMPXCHG16B:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		return true;
	default:
		return false;
	}
}

static bool addresses_a_bit_string(const struct decoded *d)
{
	switch (d->raw.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		return d->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
	default:
		return d->raw.mnemonic == ZYDIS_MNEMONIC_XLAT;
	}
}

static struct memory_operand memory_of(const struct decoded *d, const ZydisDecodedOperand *operand,
				       uint64_t address)
{
	/* Under a mask, the first element is all that is likely to be touched. */
	bool masked = d->raw.avx.mask.reg > ZYDIS_REGISTER_K0;
	unsigned int size = (masked ? operand->element_size : operand->size) / 8;
	struct memory_operand memory = {
		.displacement = operand->mem.disp.value,
		.base = register_number(operand->mem.base),
		.index = register_number(operand->mem.index),
		.scale = operand->mem.scale,
		.size = MIN(MAX(size, 1), LINE_SIZE),
		.opaque = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
			  d->raw.address_width != 64 || addresses_a_bit_string(d),
	};

	if (memory.base == REGISTER_PC)
		memory.displacement = address + d->raw.length + memory.displacement;
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		memory.segment = SEGMENT_THREAD;
	if (operand->mem.segment == ZYDIS_REGISTER_GS)
		memory.segment = SEGMENT_CPU;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
		memory.kind |= ACCESS_LOAD;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		memory.kind |= ACCESS_STORE;
	return memory;
}

static void add_memory(struct instruction *out, const struct decoded *d,
		       const ZydisDecodedOperand *operand)
{
	struct memory_operand memory = memory_of(d, operand, out->address);

	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	    (memory.base == RSP || memory.base == RBP))
		out->uses_stack = true;
	else if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		out->memory[0] = memory;
	else if (memory.kind && !only_hints(&d->raw) && out->memory_count < 2)
		out->memory[out->memory_count++] = memory;
}

static enum flow flow_of(const ZydisDecodedInstruction *raw)
{
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_RETURN;
	default:
		return raw->mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_RETURN : FLOW_NEXT;
	}
}

/* The low four bits of a conditional jump's opcode name a test, or with bit 0 its opposite. */
static uint32_t taken_if(const ZydisDecodedInstruction *raw)
{
	uint8_t family = raw->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
	uint32_t states = 0;

	if (raw->meta.category != ZYDIS_CATEGORY_COND_BR || (raw->opcode & 0xf0) != family)
		return ANY_FLAGS;
	for (uint32_t state = 0; state < FLAG_STATES; state++) {
		bool carry = state & FLAG_CARRY, zero = state & FLAG_ZERO;
		bool sign = state & FLAG_SIGN, overflow = state & FLAG_OVERFLOW;
		bool tests[] = { overflow,
				 carry,
				 zero,
				 carry || zero,
				 sign,
				 state & FLAG_PARITY,
				 sign != overflow,
				 zero || sign != overflow };

		states |= (uint32_t)(tests[raw->opcode >> 1 & 7] ^ (raw->opcode & 1)) << state;
	}
	return states;
}

static void set_source(struct instruction *out, const ZydisDecodedOperand *operand)
{
	out->source = plain_register(operand);
	out->source_size = operand->size / 8;
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->immediate = operand->imm.value.s;
		out->source_size = sizeof(out->immediate);
	}
}

/* Only what compilers build addresses from. A write of under 4 bytes keeps old bits, so is not. */
static enum operation operation_of(struct instruction *out, const struct decoded *d)
{
	const ZydisDecodedOperand *second = &d->operands[1];
	ZydisMnemonic name = d->raw.mnemonic;
	bool from_memory = second->type == ZYDIS_OPERAND_TYPE_MEMORY;
	bool constant = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	bool simple = constant || out->source != REGISTER_NONE;

	if (name == ZYDIS_MNEMONIC_MOV && out->memory_count && simple)
		return OPERATION_STORE;
	if (name == ZYDIS_MNEMONIC_PUSH || name == ZYDIS_MNEMONIC_PUSHFQ)
		return OPERATION_PUSH;
	if (name == ZYDIS_MNEMONIC_POP || name == ZYDIS_MNEMONIC_POPFQ)
		return OPERATION_POP;
	if (name == ZYDIS_MNEMONIC_NOP)
		return OPERATION_PADDING;
	if (d->raw.meta.category == ZYDIS_CATEGORY_SETCC)
		return OPERATION_FLAG;
	if (out->destination >= MAX_REGISTERS || out->destination_size < 4)
		return OPERATION_OTHER;

	switch (name) {
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		out->sign_extends = true;
		/* fall through */
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return from_memory ? OPERATION_LOAD : simple ? OPERATION_MOVE : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_LEA:
		return OPERATION_ADDRESS;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		out->source = REGISTER_NONE;
		out->immediate = name == ZYDIS_MNEMONIC_INC ? 1 : -1;
		return OPERATION_ADD;
	case ZYDIS_MNEMONIC_ADD:
		return simple || from_memory ? OPERATION_ADD : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_SUB:
		out->immediate = -out->immediate;
		return constant ? OPERATION_ADD : simple ? OPERATION_SUBTRACT : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_SHL:
		if (!constant || out->immediate < 0 || out->immediate > 30)
			return OPERATION_OTHER;
		out->source = out->destination;
		out->immediate = 1 << out->immediate;
		return OPERATION_MULTIPLY;
	case ZYDIS_MNEMONIC_IMUL:
		if (!simple || d->operands[2].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return OPERATION_OTHER;
		out->immediate = d->operands[2].imm.value.s;
		return OPERATION_MULTIPLY;
	case ZYDIS_MNEMONIC_AND:
		return constant && out->immediate ? OPERATION_MASK : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_XOR:
		return out->source == out->destination ? OPERATION_CLEAR : OPERATION_OTHER;
	default:
		return d->raw.meta.category == ZYDIS_CATEGORY_CMOV ? OPERATION_SELECT
								   : OPERATION_OTHER;
	}
}

static enum comparison comparison_of(const struct instruction *out, const struct decoded *d)
{
	bool in_register = out->destination < MAX_REGISTERS;
	bool simple = (in_register || d->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY) &&
		      (out->source < MAX_REGISTERS ||
		       d->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE);

	switch (d->raw.mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
		return simple ? COMPARISON_SUBTRACT : COMPARISON_NONE;
	case ZYDIS_MNEMONIC_TEST:
		return simple ? COMPARISON_AND : COMPARISON_NONE;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
		return in_register && simple ? COMPARISON_RESULT : COMPARISON_NONE;
	default:
		return COMPARISON_NONE;
	}
}

static bool writes_flags(const ZydisDecodedInstruction *raw)
{
	const ZydisAccessedFlags *flags = raw->cpu_flags;

	return flow_of(raw) == FLOW_CALL ||
	       (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined));
}

static void read_operands(struct instruction *out, const struct decoded *d)
{
	for (int i = 0; i < d->raw.operand_count; i++) {
		const ZydisDecodedOperand *operand = &d->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			add_memory(out, d, operand);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			uint8_t number = register_number(operand->reg.value);

			if (number < MAX_REGISTERS &&
			    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				out->writes |= 1ULL << number;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			   operand->imm.is_relative) {
			out->target = out->address + out->length + operand->imm.value.u;
		}
	}
	for (int i = 0; out->walks && i < out->memory_count; i++)
		out->writes |= 1ULL << out->memory[i].base;
	if (out->flow == FLOW_CALL)
		out->writes |= CALL_CLOBBERED;
}

bool x86_64_decode(struct instruction *out, const void *bytes, size_t size, uint64_t address)
{
	struct decoded d;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &d.raw, d.operands)))
		return false;

	*out = (struct instruction){
		.address = address,
		.length = d.raw.length,
		.flow = flow_of(&d.raw),
		.taken_if = taken_if(&d.raw),
		.destination = plain_register(&d.operands[0]),
		.destination_size = d.operands[0].size / 8,
		.walks = d.raw.meta.category == ZYDIS_CATEGORY_STRINGOP,
		.repeats = d.raw.attributes &
			   (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE),
		.landing = d.raw.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
	};
	read_operands(out, &d);
	set_source(out, &d.operands[1]);
	out->operation = operation_of(out, &d);
	out->second = out->destination;
	out->comparison = comparison_of(out, &d);
	out->writes_flags = writes_flags(&d.raw);
	out->drains_stores = d.raw.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
			     d.raw.mnemonic == ZYDIS_MNEMONIC_MFENCE ||
			     (d.raw.mnemonic == ZYDIS_MNEMONIC_XCHG && out->memory_count);
	out->may_lock = out->drains_stores && tests_and_sets(&d.raw);
	out->bypasses_cache = out->memory_count && bypasses_cache(&d.raw);
	return true;
}
