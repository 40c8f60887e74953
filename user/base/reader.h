/*
 * The one way to read untrusted bytes, little-endian. Reading past the end gives zeros or NULL and
 * sets `overrun`, which stays set: read a whole structure, then test it once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct reader {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct reader reader_of(const void *bytes, size_t size)
{
	return (struct reader){ .at = bytes, .left = size };
}

/* Takes `count` items of `size` bytes, and gives their unaligned address. */
static inline const void *read_array(struct reader *reader, uint64_t count, size_t size)
{
	const uint8_t *start = reader->at;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > reader->left) {
		reader->overrun = true;
		reader->left = 0;
		return NULL;
	}
	if (bytes)
		reader->at += bytes;
	reader->left -= bytes;
	return start;
}

static inline const void *read_bytes(struct reader *reader, uint64_t size)
{
	return read_array(reader, size, 1);
}

/* Takes the next `size` bytes as a reader of their own. */
static inline struct reader read_part(struct reader *reader, uint64_t size)
{
	const void *bytes = read_bytes(reader, size);

	return (struct reader){ .at = bytes, .left = bytes ? size : 0, .overrun = reader->overrun };
}

static inline uint64_t read_unsigned(struct reader *reader, size_t size)
{
	const void *bytes = read_bytes(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

#define read_u8(reader) ((uint8_t)read_unsigned(reader, 1))
#define read_u16(reader) ((uint16_t)read_unsigned(reader, 2))
#define read_u32(reader) ((uint32_t)read_unsigned(reader, 4))
#define read_u64(reader) read_unsigned(reader, 8)

/* An unsigned LEB128. */
static inline uint64_t read_varint(struct reader *reader)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = read_u8(reader);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->overrun = true;
	return 0;
}

/* Takes a string and its NUL; gives "" if there is no NUL. */
static inline const char *read_string(struct reader *reader)
{
	size_t length = reader->at ? strnlen((const char *)reader->at, reader->left) : 0;

	return read_bytes(reader, length + 1) ?: "";
}
