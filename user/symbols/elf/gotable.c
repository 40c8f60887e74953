#include "symbols/elf/gotable.h"

#include "base/alloc.h"
#include "base/sort.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define MAX_TABLE_BYTES (1 << 30)

/* The 32-bit words at the start of a function's record. */
enum function_word {
	WORD_NAME = 1,
	WORD_FILES = 5,
	WORD_LINES = 6,
	WORD_TABLE_COUNT = 7,
	WORD_UNIT = 8,
	WORD_DATA_COUNT = 9, /* in its top byte; one word later from Go 1.20 */
};

/* A record ends with the offsets of its tables of values, and then with those of its data. */
#define TABLE_OF_INLINING 2
#define DATA_OF_INLINING 3
#define NO_DATA UINT32_MAX

/* The run time's description of the program has the base of that data in this 64-bit word. */
#define MODULE_WORD_1_18 38
#define MODULE_WORD_1_20 40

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
	table->since_1_20 = magic == MAGIC_GO_1_20;
	table->trees = (struct reader){};
	table->text = read_u64(&header) ?: text;
	table->names = from(bytes, read_u64(&header));
	table->units = from(bytes, read_u64(&header));
	table->files = from(bytes, read_u64(&header));
	table->values = from(bytes, read_u64(&header));
	table->functions = from(bytes, read_u64(&header));
	return !header.overrun && (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) &&
	       pointer_size == sizeof(uint64_t) && count < table->functions.left / 8 && table->text;
}

static const char *table_section(Elf *elf, GElf_Shdr *header)
{
	if (elf_section(elf, ".gopclntab", header))
		return ".gopclntab";
	return elf_section(elf, ".data.rel.ro.gopclntab", header) ? ".data.rel.ro.gopclntab" : NULL;
}

bool go_table_of_elf(struct go_table *table, Elf *elf)
{
	GElf_Shdr header;
	const char *name = table_section(elf, &header);
	struct reader bytes =
		name ? elf_section_bytes(elf, name, MAX_TABLE_BYTES) : reader_of(NULL, 0);
	uint64_t text = 0;

	/* Go's code is first in .text only with Go's own linker, which writes no .init. */
	if (bytes.left && !elf_section(elf, ".init", &header) && elf_section(elf, ".text", &header))
		text = header.sh_addr;
	return go_table_parse(table, bytes, text);
}

/* From `address` to the end of its section. */
static struct reader bytes_at(Elf *elf, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		bool holds = gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
			     header.sh_type == SHT_PROGBITS &&
			     address - header.sh_addr < header.sh_size;
		Elf_Data *data = holds ? elf_rawdata(section, NULL) : NULL;

		if (data && data->d_buf)
			return from(reader_of(data->d_buf, data->d_size), address - header.sh_addr);
	}
	return reader_of(NULL, 0);
}

/* The description has no symbol in a stripped file. It starts with the addresses of the table. */
void go_table_find_trees(struct go_table *table, Elf *elf)
{
	static const char *const sections[] = { ".go.module", ".noptrdata" };
	int word = table->since_1_20 ? MODULE_WORD_1_20 : MODULE_WORD_1_18;
	GElf_Shdr header;

	if (!table_section(elf, &header))
		return;

	uint64_t start[] = { header.sh_addr, header.sh_addr + header.sh_size - table->names.left };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct reader data = elf_section_bytes(elf, sections[i], MAX_TABLE_BYTES);
		const uint8_t *found =
			data.left ? memmem(data.at, data.left, start, sizeof(start)) : NULL;

		if (found) {
			read_bytes(&data, found - data.at + word * sizeof(uint64_t));
			table->trees = bytes_at(elf, read_u64(&data));
		}
	}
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

static struct go_frame frame_at(const struct go_table *table, struct reader record,
				uint64_t distance, uint32_t name)
{
	int32_t index = value_at(table, word_at(record, WORD_FILES), distance);
	int32_t line = value_at(table, word_at(record, WORD_LINES), distance);
	struct go_frame frame = { string_at(table->names, name), "", 0 };

	if (index >= 0 && line >= 0) {
		frame.file = string_at(
			table->files,
			word_at(table->units, (uint64_t)word_at(record, WORD_UNIT) + index));
		frame.line = *frame.file ? line : 0;
	}
	return frame;
}

struct inlining {
	uint32_t indexes; /* the table of values that gives the innermost call at each address */
	struct reader calls;
};

static struct inlining inlining_of(const struct go_table *table, struct reader record)
{
	uint64_t lists = WORD_DATA_COUNT + table->since_1_20 + 1;
	uint32_t tables = word_at(record, WORD_TABLE_COUNT),
		 data = word_at(record, lists - 1) >> 24;
	uint32_t tree = data > DATA_OF_INLINING ? word_at(record, lists + tables + DATA_OF_INLINING)
						: NO_DATA;

	return (struct inlining){
		tables > TABLE_OF_INLINING ? word_at(record, lists + TABLE_OF_INLINING) : 0,
		from(table->trees, tree),
	};
}

/* The callee's name, and an instruction that has the call's line. False if they make no sense. */
static bool read_call(const struct go_table *table, struct reader calls, int32_t index,
		      uint32_t *name, uint64_t *distance)
{
	read_array(&calls, index, table->since_1_20 ? 16 : 20);
	read_bytes(&calls, table->since_1_20 ? 4 : 12);
	*name = read_u32(&calls);
	*distance = read_u32(&calls);
	return !calls.overrun && *string_at(table->names, *name) &&
	       (!*name || !*string_at(table->names, *name - 1));
}

int go_table_frames(const struct go_table *table, uint64_t address,
		    struct go_frame frames[MAX_GO_FRAMES])
{
	if (address < start_of(table, 0) || address >= start_of(table, table->function_count))
		return 0;

	uint32_t low = partition_point(i, table->function_count, start_of(table, i + 1) <= address);
	struct reader record = record_of(table, low);
	struct inlining inlining = inlining_of(table, record);
	uint64_t start = start_of(table, low), distance = address - start, call;
	uint32_t real = word_at(record, WORD_NAME), name;

	for (int count = 0; count < MAX_GO_FRAMES; count++, distance = call) {
		int32_t index = value_at(table, inlining.indexes, distance);

		if (index < 0) {
			frames[count] = frame_at(table, record, distance, real);
			return count + 1;
		}
		if (!read_call(table, inlining.calls, index, &name, &call) ||
		    start + call >= start_of(table, low + 1))
			break;
		frames[count] = frame_at(table, record, distance, name);
	}
	frames[0] = (struct go_frame){ string_at(table->names, real), "", 0 };
	return 1;
}
