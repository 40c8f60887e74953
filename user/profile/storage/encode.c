#include <string.h>

#include "profile/schema.h"
#include "profile/storage/encoding.h"

/* One element of one column, over all rows. */
struct values {
	const struct column *column;
	uint32_t element;
	const char *rows;
	size_t row_size, count;
};

static void put_bytes(byte_vec *out, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (out->count + size > out->capacity) {
		out->capacity = 2 * (out->count + size);
		out->items = xreallocarray(out->items, out->capacity, 1);
	}
	memcpy(out->items + out->count, bytes, size);
	out->count += size;
}

static void put_varint(byte_vec *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(out, value | 0x80);
	vec_push(out, value);
}

static void put_string(byte_vec *out, const char *text)
{
	put_bytes(out, text, strnlen(text, MAX_STRING_BYTES));
	vec_push(out, '\0');
}

static void put_sized(byte_vec *out, const byte_vec *part)
{
	put_varint(out, part->count);
	put_bytes(out, part->items, part->count);
}

static uint64_t value_at(const struct values *values, size_t row)
{
	return column_get(values->column, values->rows + row * values->row_size, values->element);
}

static uint64_t coded_at(const struct values *values, size_t row, enum column_coding coding)
{
	if (coding == CODING_PLAIN)
		return value_at(values, row);

	uint64_t delta = value_at(values, row) - (row ? value_at(values, row - 1) : 0);

	return delta << 1 ^ -(delta >> 63);
}

static uint64_t significant_bits(const struct values *values, enum column_coding coding)
{
	uint64_t bits = 0;

	for (size_t row = 0; row < values->count; row++) {
		uint64_t value = coded_at(values, row, coding);

		bits += value ? 64 - __builtin_clzll(value) : 0;
	}
	return bits;
}

/* Differences hide repeated values from the compressor, so they must save a good deal. */
static void put_column(byte_vec *out, const struct values *values)
{
	uint64_t plain_bits = significant_bits(values, CODING_PLAIN);
	autofree byte_vec coded = {};

	if (!plain_bits)
		return;

	enum column_coding coding = 2 * significant_bits(values, CODING_DELTA) < plain_bits
					    ? CODING_DELTA
					    : CODING_PLAIN;

	for (size_t row = 0; row < values->count; row++)
		put_varint(&coded, coded_at(values, row, coding));
	put_string(out, values->column->name);
	put_varint(out, values->element);
	put_varint(out, coding);
	put_sized(out, &coded);
}

static void put_section(byte_vec *out, const struct section *section, const void *rows,
			size_t count)
{
	autofree byte_vec body = {};

	put_varint(&body, count);
	for (const struct column *column = section->columns; column->name; column++)
		for (uint32_t i = 0; i < column->count; i++)
			put_column(&body,
				   &(struct values){ column, i, rows, section->row_size, count });
	put_string(out, section->name);
	put_sized(out, &body);
}

static void put_strings(byte_vec *out, const struct profile *profile)
{
	autofree byte_vec body = {};

	put_varint(&body, profile_string_count(profile));
	for (string_id id = 1; id <= profile_string_count(profile); id++)
		put_string(&body, profile_text(profile, id));
	put_string(out, STRINGS_SECTION);
	put_sized(out, &body);
}

bool profile_encode(const struct profile *profile, byte_vec *out)
{
	uint64_t rows = profile_string_count(profile) + 1UL;

	put_strings(out, profile);
	put_section(out, &info_section, &profile->info, 1);
	for (const struct section *const *section = profile_sections; *section; section++) {
		const struct table *table = section_table(*section, profile);

		if (table->count)
			put_section(out, *section, table_row(table, 1), table->count);
		rows += table->count;
	}
	return rows <= MAX_ENCODED_ROWS && out->count <= MAX_ENCODED_BYTES;
}
