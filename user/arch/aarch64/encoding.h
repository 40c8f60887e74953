/* The fields of an arm64 instruction, under the names that Arm's manual gives them. */
#pragma once

#include <endian.h>
#include <string.h>

#include "arch/aarch64/operations.h"

/* Where each register's five bits start. */
enum {
	RD = 0,
	RT = 0,
	RN = 5,
	RA = 10,
	RT2 = 10,
	RM = 16,
	RS = 16
};

static inline uint32_t word_at(const void *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return le32toh(word);
}

static inline uint32_t bits(uint32_t word, int high, int low)
{
	return word << (31 - high) >> (31 - high + low);
}

static inline bool bit(uint32_t word, int place)
{
	return word >> place & 1;
}

static inline int64_t signed_bits(uint32_t word, int high, int low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

/* Number 31 is the stack pointer in some operands, and reads as zero in the others. */
static inline uint8_t register_or_sp(uint32_t word, int field)
{
	return bits(word, field + 4, field);
}

static inline uint8_t register_or_zero(uint32_t word, int field)
{
	return register_or_sp(word, field) == SP ? REGISTER_NONE : register_or_sp(word, field);
}

static inline void add_write(struct instruction *out, uint8_t number)
{
	if (number < MAX_REGISTERS)
		out->writes |= 1ULL << number;
}

/* Each fills in an instruction of its group, or gives false for one that it does not know. */
bool decode_arithmetic_immediate(struct instruction *out, uint32_t word);
bool decode_arithmetic_register(struct instruction *out, uint32_t word);
bool decode_load_store(struct instruction *out, uint32_t word);
bool decode_sve_load_store(struct instruction *out, uint32_t word);
