/* Loads, stores and atomics. */
#include "arch/aarch64/encoding.h"

/* How an immediate offset is used. Pairs and single registers number the two odd ones alike. */
enum indexing {
	INDEXED_AFTER = 1,
	INDEXED_BEFORE = 3
};

static void set_access(struct instruction *out, uint32_t word, enum access_kind kind,
		       unsigned int size)
{
	out->memory_count = 1;
	out->memory[0] = (struct memory_operand){
		.base = register_or_sp(word, RN), .index = REGISTER_NONE, .size = size, .kind = kind
	};
}

static void set_offset(struct instruction *out, int64_t offset, enum indexing indexing)
{
	uint8_t base = out->memory[0].base;

	out->memory[0].displacement = indexing == INDEXED_AFTER ? 0 : offset;
	if (indexing != INDEXED_AFTER && indexing != INDEXED_BEFORE)
		return;
	/* A load into its own base may leave anything there. */
	if (out->writes >> base & 1)
		out->operation = OPERATION_OTHER;
	else
		out->advance = offset;
	add_write(out, base);
}

/* Of the general register RT, by an access that has been set. */
static void set_transfer(struct instruction *out, uint32_t word, unsigned int size)
{
	uint8_t number = register_or_zero(word, RT);

	out->source_size = size;
	if (out->memory[0].kind == ACCESS_STORE) {
		out->operation = OPERATION_STORE;
		out->source = number;
		return;
	}
	out->operation = number < MAX_REGISTERS ? OPERATION_LOAD : OPERATION_OTHER;
	out->destination = number;
	out->destination_size = WORD_SIZE;
	add_write(out, number);
}

static void set_atomic(struct instruction *out, uint32_t word, unsigned int size, bool may_lock)
{
	set_access(out, word, ACCESS_RMW, size);
	out->drains_stores = true;
	out->may_lock = may_lock;
}

static void compare_and_swap(struct instruction *out, uint32_t word, unsigned int size, bool pair)
{
	set_atomic(out, word, size, true);
	add_write(out, register_or_zero(word, RS));
	if (pair)
		add_write(out, register_or_zero(word | 1 << RS, RS));
}

static void exclusive_or_ordered(struct instruction *out, uint32_t word)
{
	bool ordered = bit(word, 23), loads = bit(word, 22), pair = bit(word, 21);
	unsigned int size = pair && !ordered ? 8 << bit(word, 30) : 1 << bits(word, 31, 30);

	if (pair && (ordered || !bit(word, 31))) {
		compare_and_swap(out, word, size, !ordered);
	} else if (ordered) {
		set_access(out, word, loads ? ACCESS_LOAD : ACCESS_STORE, size);
		set_transfer(out, word, size);
		out->drains_stores = !loads;
	} else if (loads) {
		set_access(out, word, ACCESS_LOAD, size);
		out->exclusive = EXCLUSIVE_LOAD;
		add_write(out, register_or_zero(word, RT));
		add_write(out, pair ? register_or_zero(word, RT2) : REGISTER_NONE);
	} else {
		set_atomic(out, word, size, false);
		out->exclusive = EXCLUSIVE_STORE;
		add_write(out, register_or_zero(word, RS));
	}
}

static bool atomic(struct instruction *out, uint32_t word)
{
	enum {
		CLEAR = 1,
		SET = 3,
		SWAP = 8,
		LOAD_ACQUIRE = 12
	};
	unsigned int size = 1 << bits(word, 31, 30), kind = bits(word, 15, 12);
	uint8_t result = register_or_zero(word, RT);

	if (kind == LOAD_ACQUIRE) {
		set_access(out, word, ACCESS_LOAD, size);
		set_transfer(out, word, size);
	} else {
		set_atomic(out, word, size,
			   kind == SWAP ||
				   (kind >= CLEAR && kind <= SET && result != REGISTER_NONE));
		add_write(out, result);
	}
	return !bit(word, 26) && (kind <= SWAP || kind == LOAD_ACQUIRE);
}

/* ld1 to ld4 and st1 to st4, of whole vectors or of one lane of each. */
static bool structures(struct instruction *out, uint32_t word)
{
	static const uint8_t vectors[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	unsigned int size = vectors[bits(word, 15, 12)] * 8 << bit(word, 30);

	if (bit(word, 24)) {
		unsigned int scale = bits(word, 15, 14);

		scale = scale == 3 ? bits(word, 11, 10) : scale + (scale == 2 && bit(word, 10));
		size = (bit(word, 13) * 2 + bit(word, 21) + 1) << scale;
	}
	set_access(out, word, bit(word, 22) ? ACCESS_LOAD : ACCESS_STORE, size);
	if (bit(word, 23))
		set_offset(out, register_or_zero(word, RM) == REGISTER_NONE ? size : 0,
			   INDEXED_AFTER);
	return size;
}

static bool literal(struct instruction *out, uint32_t word)
{
	unsigned int kind = bits(word, 31, 30);
	bool vector = bit(word, 26);

	if (kind == 3) /* a prefetch */
		return !vector;
	set_access(out, word, ACCESS_LOAD, 4 << (vector ? kind : kind & 1));
	out->memory[0].base = REGISTER_PC;
	out->memory[0].displacement = out->address + signed_bits(word, 23, 5) * INSTRUCTION_SIZE;
	if (!vector)
		set_transfer(out, word, out->memory[0].size);
	out->sign_extends = !vector && kind == 2;
	return true;
}

static bool pair(struct instruction *out, uint32_t word)
{
	unsigned int kind = bits(word, 31, 30), indexing = bits(word, 24, 23);
	bool vector = bit(word, 26), loads = bit(word, 22), tags = !vector && !loads && kind == 1;
	unsigned int size = 4 << (vector ? kind : kind == 2 || tags);

	if (kind == 3)
		return false;
	set_access(out, word, loads ? ACCESS_LOAD : ACCESS_STORE, 2 * size);
	if (!vector) {
		set_transfer(out, word, size);
		out->paired = true;
		out->second = register_or_zero(word, RT2);
		out->sign_extends = loads && kind == 1;
		add_write(out, loads ? out->second : REGISTER_NONE);
	}
	out->bypasses_cache = !indexing;
	set_offset(out, signed_bits(word, 21, 15) * (size << tags), indexing);
	return true;
}

/* All but the offset of a load or store of one register. A prefetch is left without an access. */
static bool single(struct instruction *out, uint32_t word)
{
	unsigned int scale = bits(word, 31, 30), kind = bits(word, 23, 22);

	if (bit(word, 26)) {
		set_access(out, word, kind & 1 ? ACCESS_LOAD : ACCESS_STORE,
			   kind & 2 ? 16 : 1 << scale);
		return kind < 2 || !scale;
	}
	if (scale + kind >= 5)
		return kind == 2;
	set_access(out, word, kind ? ACCESS_LOAD : ACCESS_STORE, 1 << scale);
	set_transfer(out, word, 1 << scale);
	out->sign_extends = kind >= 2;
	if (kind == 3)
		out->destination_size = 4;
	return true;
}

/* The base holds a signature, so its value is not the address. */
static bool authenticated_load(struct instruction *out, uint32_t word)
{
	set_access(out, word, ACCESS_LOAD, WORD_SIZE);
	out->memory[0].opaque = true;
	add_write(out, register_or_zero(word, RT));
	add_write(out, bit(word, 11) ? out->memory[0].base : REGISTER_NONE);
	return bits(word, 31, 26) == 0x3e;
}

static bool one_register(struct instruction *out, uint32_t word)
{
	struct memory_operand *memory = out->memory;
	bool scaled = bit(word, 24), by_register = !scaled && bit(word, 21);

	if (by_register && bits(word, 11, 10) != 2)
		return bit(word, 10) ? authenticated_load(out, word) : atomic(out, word);
	if (!single(out, word))
		return false;
	if (!out->memory_count)
		return scaled || by_register || !bits(word, 11, 10);
	if (scaled) {
		memory->displacement = bits(word, 21, 10) * memory->size;
	} else if (by_register) {
		memory->index = register_or_zero(word, RM);
		memory->scale = bit(word, 12) ? memory->size : 1;
		memory->index_size = bit(word, 13) ? 0 : 4;
		memory->index_signed = bit(word, 15);
	} else {
		set_offset(out, signed_bits(word, 20, 12), bits(word, 11, 10));
	}
	return true;
}

/* ldapur and stlur. */
static bool ordered_with_offset(struct instruction *out, uint32_t word)
{
	if (!single(out, word) || !out->memory_count)
		return false;
	out->memory[0].displacement = signed_bits(word, 20, 12);
	out->drains_stores = out->memory[0].kind == ACCESS_STORE;
	return true;
}

/* The steps of memcpy() and memset(), whose registers mean what each processor likes. */
static void copy_or_set(struct instruction *out, uint32_t word)
{
	set_access(out, word, ACCESS_STORE, 1);
	out->memory[0].base = register_or_zero(word, RD);
	out->memory[0].opaque = out->writes_flags = true;
	add_write(out, register_or_zero(word, RD));
	add_write(out, register_or_zero(word, RN));
	add_write(out, bits(word, 23, 22) == 3 ? REGISTER_NONE : register_or_zero(word, RS));
}

/* Tags are not data, but stzg and stz2g clear the data too. */
static void tags(struct instruction *out, uint32_t word)
{
	if (!bits(word, 11, 10)) {
		add_write(out, bit(word, 22) ? register_or_zero(word, RT) : REGISTER_NONE);
		return;
	}
	set_access(out, word, ACCESS_STORE, 16 << bit(word, 23));
	set_offset(out, signed_bits(word, 20, 12) * 16, bits(word, 11, 10));
	out->memory_count = bit(word, 22);
}

bool decode_load_store(struct instruction *out, uint32_t word)
{
	if ((word & 0x3a000000) == 0x38000000)
		return one_register(out, word);
	if ((word & 0x3a000000) == 0x28000000)
		return pair(out, word);
	if ((word & 0x3b000000) == 0x18000000)
		return literal(out, word);
	if ((word & 0xbe000000) == 0x0c000000)
		return structures(out, word);
	if ((word & 0x3f200c00) == 0x19000000)
		return ordered_with_offset(out, word);
	if ((word & 0x3f000000) == 0x08000000)
		exclusive_or_ordered(out, word);
	else if ((word & 0xfb200c00) == 0x19000400)
		copy_or_set(out, word);
	else if ((word & 0xff200000) == 0xd9200000)
		tags(out, word);
	else
		return false;
	return true;
}

/*
 * The extent depends on the vector's length and on a predicate, so an access stands for its first
 * element. Where that is, is known only for a contiguous one that does not count in vectors.
 */
bool decode_sve_load_store(struct instruction *out, uint32_t word)
{
	static const uint8_t loaded[16] = { 1, 1, 1, 1, 4, 2, 2, 2, 2, 2, 4, 4, 1, 1, 1, 8 };
	bool stores = bits(word, 31, 29) == 7;
	unsigned int size = stores ? 1 << bits(word, 24, 23) : loaded[bits(word, 24, 21)];
	bool indexed = (word & 0xbe00e000) == 0xa4004000 && (word & 0xffc00000) != 0xe5800000;
	bool direct = (word & 0xfe1fe000) == (stores ? 0xe400e000 : 0xa400a000);

	set_access(out, word, stores ? ACCESS_STORE : ACCESS_LOAD, indexed || direct ? size : 1);
	out->memory[0].opaque = !indexed && !direct;
	if (indexed) {
		out->memory[0].index = register_or_zero(word, RM);
		out->memory[0].scale = size;
	}
	return true;
}
