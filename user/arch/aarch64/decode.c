/*
 * arm64 decoding, by masks: the groups of instructions, branches, and system instructions. The
 * libraries that distributions ship lack the atomics, or misreport what instructions write.
 */
#include "arch/aarch64/encoding.h"

#define CALL_CLOBBERED (0x7ffffULL | 1ULL << X30)
#define EVERY_REGISTER 0xffffffffULL
/* The instructions from an exclusive load to its store, at most. */
#define EXCLUSIVE_REACH 7

enum condition {
	IF_ZERO = 0,
	IF_NEGATIVE = 4,
	ALWAYS = 14
};

/* Three bits name a test, and the lowest makes it its opposite. */
static uint32_t states_of(unsigned int condition)
{
	uint32_t states = 0;

	if (condition >= ALWAYS)
		return ANY_FLAGS;
	for (uint32_t state = 0; state < FLAG_STATES; state++) {
		bool carry = state & FLAG_CARRY, zero = state & FLAG_ZERO;
		bool sign = state & FLAG_SIGN, overflow = state & FLAG_OVERFLOW;
		bool tests[] = { zero,
				 carry,
				 sign,
				 overflow,
				 carry && !zero,
				 sign == overflow,
				 !zero && sign == overflow };

		states |= (uint32_t)(tests[condition >> 1] ^ (condition & 1)) << state;
	}
	return states;
}

static void set_flow(struct instruction *out, enum flow flow)
{
	out->flow = flow;
	if (flow == FLOW_CALL) {
		out->writes = CALL_CLOBBERED;
		out->writes_flags = true;
	}
}

static void set_target(struct instruction *out, enum flow flow, int64_t instructions)
{
	set_flow(out, flow);
	out->target = out->address + instructions * INSTRUCTION_SIZE;
}

/* cbz, tbz and their opposites, as a `tst` and a branch in one. */
static void test_and_branch(struct instruction *out, uint32_t word)
{
	bool one_bit = bit(word, 25), opposite = bit(word, 24);
	unsigned int place = bit(word, 31) * 32 + bits(word, 23, 19);
	bool sign = one_bit && place % 32 == 31;

	set_target(out, FLOW_BRANCH, signed_bits(word, one_bit ? 18 : 23, 5));
	out->destination = register_or_zero(word, RT);
	out->destination_size = 4 << bit(word, 31);
	/* A recipe's constants have 32 bits. */
	if (out->destination == REGISTER_NONE || (one_bit && !sign && place > 31))
		return;
	out->comparison = COMPARISON_AND;
	out->taken_if = states_of(sign ? IF_NEGATIVE + !opposite : IF_ZERO + opposite);
	if (one_bit && !sign)
		out->immediate = 1 << place;
	else
		out->source = out->destination;
}

static void hint(struct instruction *out, unsigned int number)
{
	switch (number) {
	case 0:
		out->operation = OPERATION_PADDING;
		break;
	case 7:
	case 24 ... 31:
	case 39: /* these sign the return address, check it, or strip it */
		add_write(out, X30);
		break;
	case 8 ... 15:
		add_write(out, 17);
		break;
	case 34:
	case 36:
	case 38: /* bti */
		out->landing = true;
		break;
	case 40: /* chkfeat */
		add_write(out, 16);
		break;
	default:
		break;
	}
}

static void read_system_register(struct instruction *out, uint32_t word)
{
	enum {
		TPIDR_EL0 = 0xd53bd040,
		TPIDR_EL1 = 0xd538d080,
		TPIDR_EL2 = 0xd53cd040
	};
	uint32_t name = word & ~31U;

	out->destination = register_or_zero(word, RT);
	out->destination_size = WORD_SIZE;
	add_write(out, out->destination);
	if (!out->writes || (name != TPIDR_EL0 && name != TPIDR_EL1 && name != TPIDR_EL2)) {
		out->writes_flags = true; /* as that of random numbers does */
		return;
	}
	out->operation = OPERATION_ADDRESS;
	out->memory[0].segment = name == TPIDR_EL0 ? SEGMENT_THREAD : SEGMENT_CPU;
}

static void system_instruction(struct instruction *out, uint32_t word)
{
	enum {
		ZERO_LINE = 0xd50b7420,
		ZERO_LINE_AND_TAGS = 0xd50b7480,
		ONLY_LOADS = 1
	};

	if (bit(word, 21)) {
		read_system_register(out, word);
	} else if ((word & 0xfffff01f) == 0xd503201f) {
		hint(out, bits(word, 11, 5));
	} else if ((word & 0xfffff0df) == 0xd503309f) { /* dmb and dsb */
		out->drains_stores = bits(word, 9, 8) != ONLY_LOADS;
	} else if ((word & ~31U) == ZERO_LINE || (word & ~31U) == ZERO_LINE_AND_TAGS) {
		out->memory_count = 1;
		out->memory[0].base = register_or_zero(word, RT);
		out->memory[0].size = LINE_SIZE;
		out->memory[0].kind = ACCESS_STORE;
		out->bypasses_cache = true;
	} else {
		out->writes_flags = true;
	}
}

static bool branch_or_system(struct instruction *out, uint32_t word)
{
	if ((word & 0x7c000000) == 0x14000000) {
		set_target(out, bit(word, 31) ? FLOW_CALL : FLOW_JUMP, signed_bits(word, 25, 0));
	} else if ((word & 0x7c000000) == 0x34000000) {
		test_and_branch(out, word);
	} else if ((word & 0xff000000) == 0x54000000) {
		set_target(out, FLOW_BRANCH, signed_bits(word, 23, 5));
		out->taken_if = states_of(bits(word, 3, 0));
	} else if ((word & 0xff000000) == 0xd4000000) { /* a system call, or a trap */
		set_flow(out, bits(word, 23, 21) ? FLOW_RETURN : FLOW_CALL);
		out->writes &= ~(1ULL << X30);
	} else if ((word & 0xfe000000) == 0xd6000000) {
		unsigned int kind = bits(word, 23, 21);

		set_flow(out, kind == 0 ? FLOW_JUMP : kind == 1 ? FLOW_CALL : FLOW_RETURN);
		/* retaa and retab name no register. */
		out->source = kind == 2 && bit(word, 11) ? X30 : register_or_zero(word, RN);
	} else if ((word & 0xffc00000) == 0xd5000000) {
		system_instruction(out, word);
	} else {
		return false;
	}
	return true;
}

/* Few of these touch a general register or the flags. */
static void float_or_vector(struct instruction *out, uint32_t word)
{
	unsigned int kind = bits(word, 18, 16);
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	bool extracts = (word & 0xbfe0ec00) == 0x0e002c00;

	if (extracts || (converts && kind != 2 && kind != 3 && kind != 7))
		add_write(out, register_or_zero(word, RD));
	out->writes_flags = (word & 0x5f203c00) == 0x1e202000 || /* fcmp */
			    (word & 0x5f200c00) == 0x1e200400 || /* fccmp */
			    (word & 0xfffffc00) == 0x1e7e0000;	 /* fjcvtzs */
}

/* Those that write a general register are scattered, so each is taken to write the one it names. */
static void sve_arithmetic(struct instruction *out, uint32_t word)
{
	bool adds_vectors = (word & 0xffa0f000) == 0x04205000;

	add_write(out, adds_vectors ? register_or_sp(word, RD) : register_or_zero(word, RD));
	out->writes_flags = true;
}

static bool decode_group(struct instruction *out, uint32_t word)
{
	switch (bits(word, 28, 25)) {
	case 0: /* udf, which fills the gaps between functions */
		out->flow = FLOW_RETURN;
		return !bits(word, 31, 16);
	case 2:
		if (bit(word, 31))
			return decode_sve_load_store(out, word);
		sve_arithmetic(out, word);
		return true;
	case 8:
	case 9:
		return decode_arithmetic_immediate(out, word);
	case 10:
	case 11:
		return branch_or_system(out, word);
	case 5:
	case 13:
		return decode_arithmetic_register(out, word);
	case 7:
	case 15:
		float_or_vector(out, word);
		return true;
	case 1:
	case 3:
		return false;
	default:
		return decode_load_store(out, word);
	}
}

static void decode_word(struct instruction *out, uint32_t word, uint64_t address)
{
	const struct instruction blank = {
		.address = address,
		.length = INSTRUCTION_SIZE,
		.taken_if = ANY_FLAGS,
		.destination = REGISTER_NONE,
		.source = REGISTER_NONE,
		.second = REGISTER_NONE,
		.memory[0] = { .base = REGISTER_NONE, .index = REGISTER_NONE },
	};

	*out = blank;
	if (decode_group(out, word))
		return;
	*out = blank;
	out->writes = EVERY_REGISTER;
	out->writes_flags = true;
}

/*
 * An exclusive load that a store follows begins an atomic update. That may take a lock unless it
 * does only arithmetic on the way: it compares, changes bits, or stores another value outright.
 */
static void join_exclusives(struct instruction *load, const uint8_t *bytes, size_t count)
{
	bool tests = false, adds = false;

	for (size_t i = 1; i < count && i <= EXCLUSIVE_REACH; i++) {
		struct instruction next;

		decode_word(&next, word_at(bytes + i * INSTRUCTION_SIZE), 0);
		if (next.exclusive == EXCLUSIVE_STORE &&
		    next.memory[0].base == load->memory[0].base) {
			load->memory[0].kind = ACCESS_RMW;
			load->drains_stores = true;
			load->may_lock = tests || !adds;
			return;
		}
		if (next.exclusive || next.flow == FLOW_CALL)
			return;
		tests |= next.flow == FLOW_BRANCH || next.operation == OPERATION_SELECT;
		adds |= next.operation == OPERATION_ADDRESS;
	}
}

bool aarch64_decode(struct instruction *out, const void *bytes, size_t size, uint64_t address)
{
	if (size < INSTRUCTION_SIZE || address % INSTRUCTION_SIZE)
		return false;
	decode_word(out, word_at(bytes), address);
	if (out->exclusive == EXCLUSIVE_LOAD)
		join_exclusives(out, bytes, size / INSTRUCTION_SIZE);
	return true;
}
