#include "runtime/hotspot/tables.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MOST_ENTRIES 4096
#define LONGEST_NAME 160
/* From this release on, a compressed stream has no zero bytes. No table says so. */
#define FIRST_WITHOUT_ZEROS 20

/* The order of TABLE_SYMBOLS: four tables, and then the other columns of the first. */
enum {
	MEMBERS,
	TYPES,
	INTS,
	LONGS,
	TABLE_COUNT,
};

struct tables {
	struct exported_table {
		uint64_t start, stride, name, value;
	} of[TABLE_COUNT];
	uint64_t member_name, member_type, member_is_static, member_address;
};

#define ROW_SPECIFICATION(row, feature, names) [row] = { feature, " " names },

static const struct {
	enum feature feature;
	const char *names;
} specifications[] = { VM_ROWS(ROW_SPECIFICATION) };

struct reading {
	struct jvm *jvm;
	struct tables tables;
	char types[ROW_COUNT][LONGEST_NAME]; /* of the members whose width is still to be found */
};

/* ROW_COUNT if we have no use for it. */
static enum row row_named(const char *prefix, const char *name)
{
	char spaced[3 * LONGEST_NAME];
	enum row row = 0;

	snprintf(spaced, sizeof(spaced), " %s%s ", prefix, name);
	while (row < ROW_COUNT && !strstr(specifications[row].names, spaced))
		row++;
	return row;
}

static void set_row(struct jvm *jvm, enum row row, uint64_t value, uint8_t width)
{
	if (row == ROW_COUNT)
		return;
	jvm->state.rows[row] = value;
	jvm->state.widths[row] = width;
}

static void read_name(struct memory *memory, uint64_t pointer, char name[LONGEST_NAME])
{
	memory_string(memory, memory_word(memory, pointer), name, LONGEST_NAME);
}

static const char *unqualified(const char *type)
{
	static const char *const qualifiers[] = { "const ", "volatile " };

	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
		type += starts_with(type, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
	return type;
}

/* A member is a word wide, unless the table of types has another size for it. */
static void add_member(struct reading *reading, uint64_t entry, const char *owner)
{
	const struct tables *tables = &reading->tables;
	struct memory *memory = reading->jvm->memory;
	char prefix[LONGEST_NAME + 2], name[LONGEST_NAME];

	snprintf(prefix, sizeof(prefix), "%s::", owner);
	read_name(memory, entry + tables->member_name, name);

	enum row row = row_named(prefix, name);
	bool is_static = memory_number(memory, entry + tables->member_is_static, sizeof(int32_t));
	uint64_t column = is_static ? tables->member_address : tables->of[MEMBERS].value;

	set_row(reading->jvm, row, memory_word(memory, entry + column), sizeof(uint64_t));
	if (row < ROW_COUNT)
		read_name(memory, entry + tables->member_type, reading->types[row]);
}

static void add_type(struct reading *reading, const char *name, uint64_t size)
{
	set_row(reading->jvm, row_named("", name), size, sizeof(uint64_t));
	for (enum row row = 0; row < ROW_COUNT; row++)
		if (size && size < sizeof(uint64_t) &&
		    !strcmp(unqualified(reading->types[row]), name))
			reading->jvm->state.widths[row] = size;
}

static void read_table(struct reading *reading, int which)
{
	const struct exported_table *table = &reading->tables.of[which];
	struct memory *memory = reading->jvm->memory;
	char name[LONGEST_NAME];

	for (uint64_t i = 0, entry = table->start;
	     i < MOST_ENTRIES && memory_word(memory, entry + table->name);
	     i++, entry += table->stride) {
		uint64_t value = memory_word(memory, entry + table->value);

		read_name(memory, entry + table->name, name);
		if (!name[0])
			continue;
		if (which == MEMBERS)
			add_member(reading, entry, name);
		else if (which == TYPES)
			add_type(reading, name, value);
		else
			set_row(reading->jvm, row_named("", name),
				which == INTS ? (uint64_t)(int32_t)value : value, sizeof(uint64_t));
	}
}

static void find_missing(struct jvm *jvm)
{
	jvm->state.missing = 0;
	for (enum row row = 0; row < ROW_COUNT; row++)
		if (!has_row(jvm, row) && specifications[row].feature != OPTIONAL)
			jvm->state.missing |= 1U << specifications[row].feature;
}

bool read_tables(struct jvm *jvm, const uint64_t *symbols)
{
	autofree struct reading *reading = xcalloc(1, sizeof(*reading));
	uint64_t values[sizeof(struct tables) / sizeof(uint64_t)];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = memory_word(jvm->memory, symbols[i]);
	reading->jvm = jvm;
	memcpy(&reading->tables, values, sizeof(values));
	for (int which = 0; which < TABLE_COUNT; which++) {
		if (!reading->tables.of[which].start || !reading->tables.of[which].stride)
			return false;
		read_table(reading, which);
	}
	find_missing(jvm);
	return true;
}

void read_flags(struct jvm *jvm)
{
	uint64_t flag = get_static(jvm, FLAGS), count = get_static(jvm, FLAG_COUNT);
	char name[LONGEST_NAME];

	for (uint64_t i = 0; i < MIN(count, MOST_ENTRIES); i++, flag += row_value(jvm, FLAG_SIZE)) {
		read_name(jvm->memory, flag + row_value(jvm, FLAG_NAME), name);
		set_row(jvm, row_named("-", name), get_member(jvm, flag, FLAG_ADDRESS), 1);
	}
	find_missing(jvm);
}

char *first_missing_row(const struct jvm *jvm)
{
	for (enum row row = 0; row < ROW_COUNT; row++) {
		const char *names = specifications[row].names + 1;

		if (!has_row(jvm, row) && specifications[row].feature != OPTIONAL)
			return xstrndup(names, strcspn(names, " "));
	}
	return NULL;
}

uint32_t next_number(const struct jvm *jvm, uint64_t *address)
{
	uint32_t skipped = get_static(jvm, VERSION) >= FIRST_WITHOUT_ZEROS, number = 0, byte = 192;

	for (int shift = 0; shift < 30 && byte >= 192; shift += 6) {
		byte = memory_number(jvm->memory, (*address)++, 1);
		number += (byte - skipped) << shift;
	}
	return number;
}
