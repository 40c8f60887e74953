#include "symbols/code/jitdump.h"

#include "base/alloc.h"
#include "base/table.h"
#include "base/text.h"
#include "base/vec.h"

#define MAGIC 0x4a695444
#define RECORD_HEADER_SIZE 16
#define MAX_NAME 4096 /* a longer one is cut */
/*
 * perf makes an ELF file of each function. V8 and LLVM add the size of its header to the addresses
 * of lines, and other runtimes do not. Only in the first kind does no line start below it.
 */
#define ELF_HEADER_SIZE 64

enum record_kind {
	CODE_LOAD,
	CODE_MOVE,
	CODE_LINES, /* comes before its CODE_LOAD */
};

struct jit_function {
	const char *name;
	uint64_t loaded_at, size;
	struct reader lines;
};

struct numbered_function {
	uint64_t number; /* the runtime's own, by which a move refers to it */
	/* End of key. */
	size_t position;
};

struct pending_lines {
	uint64_t address;
	/* End of key. */
	struct reader lines;
};

struct jit_dump {
	struct jit_cover cover; /* a position is an index into `functions` */
	VEC(struct jit_function) functions;
	TABLE(struct numbered_function) numbered;
	TABLE(struct pending_lines) pending;
	uint64_t line_bias;
};

/* The fields that a load and a move start with: the process, the thread and a second address. */
static void skip_origin(struct reader *record)
{
	read_bytes(record, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

static void read_load(struct jit_dump *dump, struct reader record)
{
	skip_origin(&record);

	uint64_t address = read_u64(&record);
	uint64_t size = read_u64(&record);
	uint64_t number = read_u64(&record);
	const char *name = read_string(&record);
	struct pending_lines *pending =
		&dump->pending.rows[table_find(&dump->pending.table, &address)];

	if (!name[0])
		return;
	table_get(&dump->numbered, .number = number)->position = dump->functions.count;
	jit_cover_add(&dump->cover, dump->functions.count, address, size, name);
	vec_push(&dump->functions, (struct jit_function){ name, address, size, pending->lines });
	pending->lines = (struct reader){};
}

static void read_move(struct jit_dump *dump, struct reader record)
{
	skip_origin(&record);
	read_u64(&record); /* where it was */

	uint64_t address = read_u64(&record);
	uint64_t size = read_u64(&record);
	uint64_t number = read_u64(&record);
	uint32_t row = table_find(&dump->numbered.table, &number);
	size_t position = dump->numbered.rows[row].position;

	if (row && !record.overrun)
		jit_cover_add(&dump->cover, position, address, size,
			      dump->functions.items[position].name);
}

static void read_lines(struct jit_dump *dump, struct reader record)
{
	uint64_t address = read_u64(&record);

	table_get(&dump->pending, .address = address)->lines = record;
	if (read_u64(&record) && read_u64(&record) - address < ELF_HEADER_SIZE)
		dump->line_bias = 0;
}

/* Node 20 writes stray bytes for the paths of some scripts, so all the entries must make sense. */
static void find_line(const struct jit_dump *dump, const struct jit_function *function,
		      struct jit_symbol *symbol)
{
	struct reader lines = function->lines;
	const char *file = "";
	uint64_t nearest = 0;
	uint32_t line = 0;

	for (uint64_t count = read_u64(&lines); count; count--) {
		uint64_t offset = read_u64(&lines) - dump->line_bias - function->loaded_at;
		uint32_t number = read_u32(&lines);

		read_bytes(&lines, sizeof(uint32_t)); /* the column, or a discriminator */

		const char *path = read_string(&lines);

		if (lines.overrun || offset > function->size)
			return;
		if (offset >= nearest && offset <= symbol->address - symbol->start) {
			nearest = offset;
			file = path;
			line = number;
		}
	}

	autofree char *printable = text_printable(file);

	if (file[0] && line && line <= INT32_MAX && !strcmp(printable, file)) {
		symbol->file = xstrndup(file, MAX_NAME);
		symbol->line = line;
	}
}

static void read_records(struct jit_dump *dump, struct reader records)
{
	static void (*const readers[])(struct jit_dump *, struct reader) = {
		[CODE_LOAD] = read_load, [CODE_MOVE] = read_move, [CODE_LINES] = read_lines
	};

	while (records.left) {
		uint32_t kind = read_u32(&records);
		uint64_t size = read_u32(&records);

		read_u64(&records); /* the time */

		struct reader record = read_part(&records, size - RECORD_HEADER_SIZE);

		if (kind < ARRAY_SIZE(readers) && !records.overrun)
			readers[kind](dump, record);
	}
}

bool jitdump_resolve(struct reader file, struct jit_symbol *symbols, size_t count)
{
	struct jit_dump dump = { .line_bias = ELF_HEADER_SIZE };
	struct reader header = file;
	struct jit_claim claim;

	if (read_u32(&header) != MAGIC)
		return false;
	read_bytes(&header, sizeof(uint32_t)); /* the version */
	read_bytes(&file, read_u32(&header));
	jit_cover_init(&dump.cover, symbols, count);
	table_init(&dump.numbered.table, sizeof(struct numbered_function), sizeof(uint64_t));
	table_init(&dump.pending.table, sizeof(struct pending_lines), sizeof(uint64_t));
	read_records(&dump, file);
	for (size_t i = 0; i < count; i++) {
		if (!jit_cover_find(&dump.cover, i, &claim))
			continue;

		const struct jit_function *function = &dump.functions.items[claim.position - 1];

		symbols[i].start = claim.start;
		symbols[i].name = xstrndup(function->name, MAX_NAME);
		if (!claim.several)
			find_line(&dump, function, &symbols[i]);
	}
	table_deinit(&dump.pending.table);
	table_deinit(&dump.numbered.table);
	vec_free(&dump.functions);
	jit_cover_deinit(&dump.cover);
	return true;
}
