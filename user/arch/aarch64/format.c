/*
 * Instructions as text, by Capstone. Its version 4 knows nothing newer than Armv8.0, so what
 * matters here of the rest is spelled out below: the atomics, and the marks on a function's ends.
 */
#include <capstone/capstone.h>
#include <stdio.h>

#include "arch/aarch64/encoding.h"

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif

#define LINE_FORMAT "%-6s %s"

struct words {
	char mnemonic[32], operands[64];
};

static void add_register(struct words *words, uint32_t word, int field, bool wide)
{
	size_t used = strlen(words->operands), room = sizeof(words->operands) - used;
	char kind = wide ? 'x' : 'w';

	if (register_or_zero(word, field) == REGISTER_NONE)
		snprintf(words->operands + used, room, "%czr, ", kind);
	else
		snprintf(words->operands + used, room, "%c%u, ", kind,
			 register_or_zero(word, field));
}

static bool spell_atomic(struct words *words, uint32_t word, const struct instruction *decoded)
{
	static const char *const names[] = { "add",  "clr",  "eor",  "set",
					     "smax", "smin", "umax", "umin" };
	bool compares = (word & 0x3f200000) == 0x08200000, pair = compares && !bit(word, 23);
	bool acquires = bit(word, compares ? 22 : 23), releases = bit(word, compares ? 15 : 22);
	unsigned int size = decoded->memory[0].size >> pair;
	const char *stem = compares ? "cas" : "swp", *operation = pair ? "p" : "";
	bool has_source = decoded->memory[0].kind == ACCESS_RMW, has_result = true;

	if (!decoded->memory_count || decoded->exclusive ||
	    (!compares && (word & 0x3f200c00) != 0x38200000))
		return false;
	if (!has_source) {
		stem = "ldapr";
		acquires = false;
	} else if (!compares && !bit(word, 15)) {
		has_result = acquires || register_or_zero(word, RT) != REGISTER_NONE;
		stem = has_result ? "ld" : "st";
		operation = names[bits(word, 14, 12)];
	}
	snprintf(words->mnemonic, sizeof(words->mnemonic), "%s%s%s%s%s", stem, operation,
		 acquires ? "a" : "", releases ? "l" : "",
		 size == 1   ? "b"
		 : size == 2 ? "h"
			     : "");
	for (uint32_t half = 0; has_source && half <= pair; half++)
		add_register(words, word | half << RS, RS, size == WORD_SIZE);
	for (uint32_t half = 0; has_result && half <= pair; half++)
		add_register(words, word | half << RT, RT, size == WORD_SIZE);

	size_t used = strlen(words->operands);

	snprintf(words->operands + used, sizeof(words->operands) - used,
		 decoded->memory[0].base == SP ? "[sp]" : "[x%u]", decoded->memory[0].base);
	return true;
}

static const char *mark_name(uint32_t word)
{
	static const struct {
		uint32_t word;
		const char *name;
	} marks[] = {
		{ 0xd503233f, "paciasp" },  { 0xd503237f, "pacibsp" },	{ 0xd50323bf, "autiasp" },
		{ 0xd50323ff, "autibsp" },  { 0xd65f0bff, "retaa" },	{ 0xd65f0fff, "retab" },
		{ 0xd503245f, "bti    c" }, { 0xd503249f, "bti    j" }, { 0xd50324df, "bti    jc" },
	};

	for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++)
		if (marks[i].word == word)
			return marks[i].name;
	return NULL;
}

static bool ask_capstone(char *text, size_t room, const void *bytes, uint64_t address)
{
	cs_insn *found;
	csh handle;

	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK)
		return false;

	size_t count = cs_disasm(handle, bytes, INSTRUCTION_SIZE, address, 1, &found);

	if (count) {
		snprintf(text, room, *found->op_str ? LINE_FORMAT : "%s%s", found->mnemonic,
			 found->op_str);
		cs_free(found, count);
	}
	cs_close(&handle);
	return count;
}

bool aarch64_format(char *text, size_t room, const struct instruction *decoded, const void *bytes)
{
	uint32_t word = word_at(bytes);
	struct words words = {};

	if (spell_atomic(&words, word, decoded))
		snprintf(text, room, LINE_FORMAT, words.mnemonic, words.operands);
	else if (mark_name(word))
		snprintf(text, room, "%s", mark_name(word));
	else if (!ask_capstone(text, room, bytes, decoded->address))
		snprintf(text, room, LINE_FORMAT "%08x", ".inst", "0x", word);
	return true;
}
