/* Arithmetic on general registers. Only what compilers build addresses from gets an operation. */
#include "arch/aarch64/encoding.h"

/* A larger factor would not fit a recipe's step. */
#define MOST_SHIFT 30

enum {
	SHIFT_LEFT
};
enum {
	LOGICAL_AND,
	LOGICAL_OR,
	LOGICAL_XOR,
	LOGICAL_AND_FLAGS
};
enum {
	BITFIELD_SIGNED,
	BITFIELD_INSERT,
	BITFIELD_UNSIGNED
};

static uint64_t ones(unsigned int count)
{
	return count < 64 ? (1ULL << count) - 1 : UINT64_MAX;
}

static void set_result(struct instruction *out, uint8_t destination, enum operation operation)
{
	out->destination = destination;
	out->operation = destination < MAX_REGISTERS ? operation : OPERATION_OTHER;
	add_write(out, destination);
}

static void set_sum(struct instruction *out, uint8_t destination, struct memory_operand sum)
{
	out->memory[0] = sum;
	set_result(out, destination, OPERATION_ADDRESS);
}

static void set_constant(struct instruction *out, uint8_t destination, uint64_t value)
{
	out->immediate = value & ones(out->destination_size * 8);
	out->source_size = out->destination_size = WORD_SIZE;
	set_result(out, destination, OPERATION_MOVE);
}

static void set_mask(struct instruction *out, uint8_t destination, uint64_t mask)
{
	out->immediate = mask;
	set_result(out, destination, OPERATION_MASK);
}

/* Of a register with `source`, or else with `immediate`. It has no result. */
static void set_comparison(struct instruction *out, enum comparison comparison, uint8_t left)
{
	out->operation = OPERATION_OTHER;
	out->destination = left;
	if (left < MAX_REGISTERS &&
	    (out->destination_size == 4 || out->immediate == (int32_t)out->immediate))
		out->comparison = comparison;
}

static void relative_address(struct instruction *out, uint32_t word)
{
	uint64_t distance = signed_bits(word, 23, 5) * 4 + bits(word, 30, 29);
	uint64_t address = bit(word, 31) ? (out->address & ~0xfffULL) + (distance << 12)
					 : out->address + distance;

	out->destination_size = WORD_SIZE;
	set_sum(out, register_or_zero(word, RD),
		(struct memory_operand){ address, REGISTER_PC, .index = REGISTER_NONE });
}

static void add_immediate(struct instruction *out, uint32_t word)
{
	int64_t value = bits(word, 21, 10) << 12 * bit(word, 22);
	uint8_t left = register_or_sp(word, RN);

	out->writes_flags = bit(word, 29);
	set_sum(out, out->writes_flags ? register_or_zero(word, RD) : register_or_sp(word, RD),
		(struct memory_operand){ bit(word, 30) ? -value : value, left,
					 .index = REGISTER_NONE });
	if (!out->writes && bit(word, 30)) {
		out->immediate = value;
		set_comparison(out, COMPARISON_SUBTRACT, left);
	}
}

/* A run of ones, rotated within an element of 2 to 64 bits, which is repeated. 0 if malformed. */
static uint64_t bit_pattern(uint32_t word, unsigned int width)
{
	uint32_t sizes = bit(word, 22) << 6 | (~bits(word, 15, 10) & 63);
	unsigned int size = 1U << (31 - __builtin_clz(sizes | 1));
	unsigned int count = bits(word, 15, 10) % size + 1, turn = bits(word, 21, 16) % size;
	uint64_t pattern = (ones(count) >> turn | ones(count) << (size - turn) % 64) & ones(size);

	if (count == size || size > width)
		return 0;
	for (; size < width; size *= 2)
		pattern |= pattern << size;
	return pattern;
}

static bool logical_immediate(struct instruction *out, uint32_t word)
{
	uint64_t pattern = bit_pattern(word, out->destination_size * 8);
	uint8_t left = register_or_zero(word, RN);
	unsigned int kind = bits(word, 30, 29);

	out->writes_flags = kind == LOGICAL_AND_FLAGS;

	uint8_t result = out->writes_flags ? register_or_zero(word, RD) : register_or_sp(word, RD);

	if (kind == LOGICAL_AND || kind == LOGICAL_AND_FLAGS)
		set_mask(out, result, pattern);
	else if (left == REGISTER_NONE)
		set_constant(out, result, pattern);
	else
		set_result(out, result, OPERATION_OTHER);
	if (result == REGISTER_NONE)
		set_comparison(out, COMPARISON_AND, left);
	else if (out->writes_flags)
		out->comparison = COMPARISON_RESULT;
	return pattern;
}

static bool move_wide(struct instruction *out, uint32_t word)
{
	unsigned int kind = bits(word, 30, 29), shift = bits(word, 22, 21) * 16;
	uint64_t value = (uint64_t)bits(word, 20, 5) << shift;

	if (kind == 1 || shift >= out->destination_size * 8U)
		return false;
	if (kind == 3) {
		out->immediate = value;
		out->inserts_at = shift;
		set_result(out, register_or_zero(word, RD), OPERATION_INSERT);
	} else {
		set_constant(out, register_or_zero(word, RD), kind ? value : ~value);
	}
	return true;
}

/* Shifts by a constant and extensions are all forms of this. */
static bool bitfield(struct instruction *out, uint32_t word)
{
	unsigned int kind = bits(word, 30, 29), width = out->destination_size * 8;
	unsigned int turn = bits(word, 21, 16), count = bits(word, 15, 10) + 1;
	unsigned int shift = (width - turn) % width;
	uint8_t result = register_or_zero(word, RD), source = register_or_zero(word, RN);
	bool whole_bytes = count == 8 || count == 16 || count == 32;

	if (kind > BITFIELD_UNSIGNED || bit(word, 22) != bit(word, 31) || turn >= width ||
	    count > width)
		return false;

	/* Either the low `count` bits move left by `shift`, or those from `turn` up move right. */
	bool moves_left = count <= turn || !turn, plain_shift = count + shift == width;

	if (kind != BITFIELD_INSERT && moves_left && shift <= MOST_SHIFT &&
	    (plain_shift || whole_bytes))
		set_sum(out, result,
			(struct memory_operand){ .base = REGISTER_NONE,
						 .index = source,
						 .scale = 1 << shift,
						 .index_size = plain_shift ? 0 : count / 8,
						 .index_signed = kind == BITFIELD_SIGNED });
	else if (kind == BITFIELD_UNSIGNED)
		set_mask(out, result, moves_left ? ones(count) << shift : ones(count - turn));
	else
		set_result(out, result, OPERATION_OTHER);
	return true;
}

bool decode_arithmetic_immediate(struct instruction *out, uint32_t word)
{
	out->destination_size = 4 << bit(word, 31);
	switch (bits(word, 25, 23)) {
	case 0:
	case 1:
		relative_address(out, word);
		return true;
	case 2:
		add_immediate(out, word);
		return true;
	case 3: /* with tags, or else a minimum or maximum */
		add_write(out,
			  bit(word, 22) ? register_or_zero(word, RD) : register_or_sp(word, RD));
		return true;
	case 4:
		return logical_immediate(out, word);
	case 5:
		return move_wide(out, word);
	case 6:
		return bitfield(out, word);
	default: /* extr, or a form of authentication that writes x30 */
		add_write(out, register_or_zero(word, RD));
		return !bits(word, 30, 29);
	}
}

static void logical_register(struct instruction *out, uint32_t word)
{
	uint8_t result = register_or_zero(word, RD), left = register_or_zero(word, RN);
	bool plain = !bits(word, 15, 10) && !bit(word, 21);
	bool moves = plain && bits(word, 30, 29) == LOGICAL_OR && left == REGISTER_NONE;

	out->source = register_or_zero(word, RM);
	out->source_size = out->destination_size;
	out->writes_flags = bits(word, 30, 29) == LOGICAL_AND_FLAGS;
	set_result(out, result, moves ? OPERATION_MOVE : OPERATION_OTHER);
	if (out->writes_flags && out->writes)
		out->comparison = COMPARISON_RESULT;
	else if (out->writes_flags && plain)
		set_comparison(out, COMPARISON_AND, left);
}

static void add_register(struct instruction *out, uint32_t word)
{
	bool extends = bit(word, 21), subtracts = bit(word, 30);
	unsigned int shift = extends ? bits(word, 12, 10) : bits(word, 15, 10);
	struct memory_operand sum = {
		.base = extends ? register_or_sp(word, RN) : register_or_zero(word, RN),
		.index = register_or_zero(word, RM),
		.index_size = extends ? (1 << bits(word, 14, 13)) % WORD_SIZE : 0,
		.index_signed = extends && bit(word, 15),
	};

	out->writes_flags = bit(word, 29);

	uint8_t result = extends && !out->writes_flags ? register_or_sp(word, RD)
						       : register_or_zero(word, RD);

	if (shift > MOST_SHIFT || bits(word, 23, 22) != SHIFT_LEFT) {
		set_result(out, result, OPERATION_OTHER);
		return;
	}
	sum.scale = subtracts ? -(1 << shift) : 1 << shift;
	set_sum(out, result, sum);
	if (out->writes_flags && !out->writes && sum.scale == -1 && !sum.index_size) {
		out->source = sum.index;
		set_comparison(out, COMPARISON_SUBTRACT, sum.base);
	}
}

static void conditional_select(struct instruction *out, uint32_t word)
{
	bool inverts = bit(word, 30), increments = bit(word, 10);
	enum operation operation = OPERATION_OTHER;

	out->source = register_or_zero(word, RN);
	out->second = register_or_zero(word, RM);
	if (!inverts && !increments)
		operation = OPERATION_SELECT;
	else if (!inverts && out->source == REGISTER_NONE && out->second == REGISTER_NONE)
		operation = OPERATION_FLAG;
	set_result(out, register_or_zero(word, RD), operation);
}

static void multiply_add(struct instruction *out, uint32_t word)
{
	unsigned int kind = bits(word, 23, 21);
	bool widens = kind == 1 || kind == 5;

	out->source = register_or_zero(word, RM);
	out->memory[0] = (struct memory_operand){ .base = register_or_zero(word, RA),
						  .index = register_or_zero(word, RN),
						  .scale = bit(word, 15) ? -1 : 1,
						  .index_size = widens ? 4 : 0,
						  .index_signed = kind == 1 };
	set_result(out, register_or_zero(word, RD),
		   !kind || widens ? OPERATION_MULTIPLY_ADD : OPERATION_OTHER);
}

bool decode_arithmetic_register(struct instruction *out, uint32_t word)
{
	out->destination_size = 4 << bit(word, 31);
	if (!bit(word, 28)) {
		(bit(word, 24) ? add_register : logical_register)(out, word);
		return true;
	}
	out->writes_flags = bit(word, 29);
	switch (bits(word, 24, 21)) {
	case 0: /* with carry */
		add_write(out, register_or_zero(word, RD));
		return !bits(word, 15, 10);
	case 2: /* a conditional comparison */
		return true;
	case 4:
		conditional_select(out, word);
		return true;
	case 6: /* of one or two sources, of which only irg can write the stack pointer */
		add_write(out, (word & 0xffe0fc00) == 0x9ac01000 ? register_or_sp(word, RD)
								 : register_or_zero(word, RD));
		return true;
	case 8 ... 15:
		multiply_add(out, word);
		return true;
	default:
		return false;
	}
}
