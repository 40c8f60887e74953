#include "symbols/elf/gotable.h"

#include "base/sort.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define MAX_TABLE_BYTES (1 << 30)

/* The 32-bit words at the start of a function's record. */
enum function_word {
	WORD_NAME = 1,
	WORD_FILES = 5,
	WORD_LINES = 6,
	WORD_UNIT = 8,
};

static struct reader from(struct reader reader, uint64_t offset)
{
	read_bytes(&reader, offset);
	return reader;
}

static uint32_t word_at(struct reader reader, uint64_t index)
{
	read_array(&reader, index, sizeof(uint32_t));
	return read_u32(&reader);
}

static const char *string_at(struct reader reader, uint64_t offset)
{
	read_bytes(&reader, offset);
	return read_string(&reader);
}

bool go_table_parse(struct go_table *table, struct reader bytes, uint64_t text)
{
	struct reader header = bytes;
	uint32_t magic = read_u32(&header);

	read_bytes(&header, 2);
	table->quantum = read_u8(&header);

	uint8_t pointer_size = read_u8(&header);
	uint64_t count = read_u64(&header);

	read_u64(&header); /* the number of files */
	table->function_count = count;
	table->text = read_u64(&header) ?: text;
	table->names = from(bytes, read_u64(&header));
	table->units = from(bytes, read_u64(&header));
	table->files = from(bytes, read_u64(&header));
	table->values = from(bytes, read_u64(&header));
	table->functions = from(bytes, read_u64(&header));
	return !header.overrun && (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) &&
	       pointer_size == sizeof(uint64_t) && count < table->functions.left / 8 && table->text;
}

bool go_table_of_elf(struct go_table *table, Elf *elf)
{
	struct reader bytes = elf_section_bytes(elf, ".gopclntab", MAX_TABLE_BYTES);
	GElf_Shdr header;
	uint64_t text = 0;

	if (!bytes.left)
		bytes = elf_section_bytes(elf, ".data.rel.ro.gopclntab", MAX_TABLE_BYTES);
	/* Go's code is first in .text only with Go's own linker, which writes no .init. */
	if (bytes.left && !elf_section(elf, ".init", &header) && elf_section(elf, ".text", &header))
		text = header.sh_addr;
	return go_table_parse(table, bytes, text);
}

/* The list holds a pair for each function, its start and its record, and then the end. */
static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	return table->text + word_at(table->functions, 2 * index);
}

static struct reader record_of(const struct go_table *table, uint64_t index)
{
	return from(table->functions, word_at(table->functions, 2 * index + 1));
}

bool go_table_function(const struct go_table *table, uint32_t index, struct elf_symbol *function)
{
	uint64_t start = start_of(table, index), end = start_of(table, index + 1);

	function->name = string_at(table->names, word_at(record_of(table, index), WORD_NAME));
	function->address = start;
	function->size = end - start;
	return function->name[0] && start < end;
}

/* Runs through pairs of a zigzag change of value and a length of code. -1 if none covers it. */
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t distance)
{
	struct reader pairs = from(table->values, offset);
	uint32_t value = -1;

	for (uint64_t end = 0; offset && pairs.left;) {
		uint32_t change = read_varint(&pairs);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (read_varint(&pairs) & UINT32_MAX) * table->quantum;
		if (distance < end)
			return value;
	}
	return -1;
}

bool go_table_line(const struct go_table *table, uint64_t address, const char **file,
		   uint32_t *line)
{
	if (address < start_of(table, 0) || address >= start_of(table, table->function_count))
		return false;

	uint32_t low = partition_point(i, table->function_count, start_of(table, i + 1) <= address);
	struct reader record = record_of(table, low);
	uint64_t distance = address - start_of(table, low);
	int32_t index = value_at(table, word_at(record, WORD_FILES), distance);
	int32_t number = value_at(table, word_at(record, WORD_LINES), distance);

	if (index < 0 || number < 0)
		return false;
	*file = string_at(table->files,
			  word_at(table->units, (uint64_t)word_at(record, WORD_UNIT) + index));
	*line = number;
	return **file;
}
