#include "runtime/hotspot/code.h"

#include <string.h>

#include "base/alloc.h"
#include "base/sort.h"
#include "runtime/hotspot/classes.h"

#define MOST_HEAPS 8
#define MOST_SEGMENT_STEPS 4096
#define FREE_SEGMENT 0xff
#define MOST_CODELETS 1024
#define CODE_ALIGNMENT 16
#define LARGEST_PADDING 128
#define MOST_LINES 16384
#define MOST_PLACES (1 << 20)
#define MOST_SCOPES 256
#define LINE_ESCAPE 0xff

/* Each segment of a code heap has a byte that says how far back to step. 0 starts a block. */
static uint64_t blob_in_heap(const struct jvm *jvm, uint64_t heap, uint64_t address)
{
	uint64_t memory = heap + row_value(jvm, CODE_MEMORY);
	uint64_t low = get_member(jvm, memory, SPACE_LOW);
	uint64_t map = get_member(jvm, heap + row_value(jvm, CODE_SEGMENTS), SPACE_LOW);
	uint64_t shift = get_member(jvm, heap, CODE_SEGMENT_SHIFT) % 32;
	uint64_t segment = (address - low) >> shift;

	if (address < low || address >= get_member(jvm, memory, SPACE_HIGH))
		return 0;
	for (int i = 0; i < MOST_SEGMENT_STEPS; i++) {
		uint64_t step = memory_number(jvm->memory, map + segment, 1);
		uint64_t block = low + (segment << shift);

		if (step == FREE_SEGMENT || step > segment)
			break;
		if (!step)
			return get_member(jvm, block, BLOCK_USED)
				       ? block + row_value(jvm, BLOCK_SIZE)
				       : 0;
		segment -= step;
	}
	return 0;
}

static uint64_t blob_at(const struct jvm *jvm, uint64_t address)
{
	uint64_t heaps = get_static(jvm, CODE_HEAPS), list = get_member(jvm, heaps, LIST_DATA);
	uint64_t count = MIN(get_member(jvm, heaps, LIST_LENGTH), MOST_HEAPS), blob = 0;

	for (uint64_t i = 0; i < count && !blob; i++)
		blob = blob_in_heap(jvm, memory_word(jvm->memory, list + i * sizeof(uint64_t)),
				    address);
	return address - blob < get_member(jvm, blob, BLOB_SIZE) ? blob : 0;
}

static int32_t next_signed(const struct jvm *jvm, uint64_t *address)
{
	uint32_t number = next_number(jvm, address);

	return (int32_t)(number >> 1 ^ -(number & 1));
}

/* The table follows the bytecodes. It holds steps in both numbers, and is in no order. */
static uint32_t line_of(const struct jvm *jvm, uint64_t constant, int64_t bytecode)
{
	uint64_t at = constant + row_value(jvm, METHOD_SIZE) +
		      get_member(jvm, constant, METHOD_BYTECODES);
	int64_t start = 0, line = 0, best_start = -1, best_line = 0;

	if (!has_feature(jvm, LINES) ||
	    !(get_member(jvm, constant, METHOD_FLAGS) & row_value(jvm, METHOD_HAS_LINES)))
		return 0;
	for (uint64_t i = 0, step; i < MOST_LINES && (step = memory_number(jvm->memory, at++, 1));
	     i++) {
		start += step == LINE_ESCAPE ? next_signed(jvm, &at) : (int64_t)step >> 3;
		line += step == LINE_ESCAPE ? next_signed(jvm, &at) : (int64_t)step & 7;
		if (start <= bytecode && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return best_line > 0 && best_line <= UINT16_MAX ? best_line : 0;
}

/* Without a line if `bytecode` is negative. False if it is no method. */
static bool add_frame(const struct jvm *jvm, uint64_t method, int64_t bytecode,
		      struct runtime_code *code)
{
	uint64_t constant = get_member(jvm, method, METHOD_CONSTANT);
	uint64_t pool = get_member(jvm, constant, METHOD_POOL);
	uint64_t klass = get_member(jvm, pool, POOL_HOLDER);
	char holder[NAME_SIZE], name[NAME_SIZE], file[NAME_SIZE];

	if (!has_feature(jvm, METHODS) || !is_klass(jvm, klass))
		return false;
	klass_name(jvm, klass, holder);
	klass_file(jvm, klass, file);
	pool_text(jvm, pool, get_member(jvm, constant, METHOD_NAME), name);
	if (!holder[0] || !name[0])
		return false;

	struct runtime_frame *frame = &code->frames[code->frame_count++];

	frame->function = answer_text_add(&code->text, "%s.%s", holder, name);
	frame->file = answer_text_add(&code->text, "%s", file);
	frame->line = bytecode < 0 ? 0 : line_of(jvm, constant, bytecode);
	return true;
}

/* Where a compiled method's debug information lies. */
struct debug_tables {
	uint64_t places, places_end; /* each gives the scope of the code up to an offset */
	uint64_t scopes, methods;
};

static bool find_debug_tables(const struct jvm *jvm, uint64_t blob, struct debug_tables *tables)
{
	uint64_t places = get_member(jvm, blob, NMETHOD_PLACES);

	if (has_row(jvm, NMETHOD_SCOPES) && has_row(jvm, NMETHOD_DEPENDENCIES) &&
	    has_row(jvm, NMETHOD_METADATA)) {
		tables->places = blob + places;
		tables->places_end = blob + get_member(jvm, blob, NMETHOD_DEPENDENCIES);
		tables->scopes = get_member(jvm, blob, NMETHOD_SCOPES);
		tables->methods = blob + get_member(jvm, blob, NMETHOD_METADATA);
	} else if (has_row(jvm, NMETHOD_IMMUTABLE) && has_row(jvm, NMETHOD_SCOPES_OFFSET) &&
		   has_row(jvm, BLOB_MUTABLE) && has_row(jvm, BLOB_RELOCATIONS)) {
		uint64_t data = get_member(jvm, blob, NMETHOD_IMMUTABLE);

		tables->places = data + places;
		tables->scopes = data + get_member(jvm, blob, NMETHOD_SCOPES_OFFSET);
		tables->places_end = tables->scopes;
		tables->methods = get_member(jvm, blob, BLOB_MUTABLE) +
				  get_member(jvm, blob, BLOB_RELOCATIONS);
	}
	return has_feature(jvm, SCOPES) && row_value(jvm, PLACE_SIZE) &&
	       tables->places < tables->places_end;
}

/* The scope of the code at `address`, or 0. It narrows `code` to the range that has that scope. */
static uint32_t find_scope(const struct jvm *jvm, const struct debug_tables *tables,
			   uint64_t address, struct runtime_code *code)
{
	uint64_t each = row_value(jvm, PLACE_SIZE);
	size_t count = MIN((tables->places_end - tables->places) / each, MOST_PLACES);

#define END_OF(index) \
	(code->start + (int32_t)get_member(jvm, tables->places + (index)*each, PLACE_OFFSET))
	size_t index = partition_point(i, count, END_OF(i) <= address);

	if (index)
		code->from = MAX(code->from, END_OF(index - 1));
	if (index < count)
		code->to = MIN(code->to, END_OF(index));
#undef END_OF
	return index < count ? get_member(jvm, tables->places + index * each, PLACE_SCOPE) : 0;
}

/* A scope starts with its caller's scope, its method's number, and its bytecode's index + 1. */
static bool add_scopes(const struct jvm *jvm, const struct debug_tables *tables, uint32_t scope,
		       uint64_t outermost, struct runtime_code *code)
{
	uint64_t method = 0;

	for (int depth = 0; scope && depth < MOST_SCOPES; depth++) {
		uint64_t at = tables->scopes + scope;

		scope = next_number(jvm, &at);
		method = memory_word(jvm->memory, tables->methods + (next_number(jvm, &at) - 1ULL) *
									    sizeof(method));

		int64_t bytecode = (int64_t)next_number(jvm, &at) - 1;

		/* The last place is kept for the method that was compiled. */
		if ((!scope || code->frame_count < MOST_RUNTIME_FRAMES - 1) &&
		    !add_frame(jvm, method, MAX(bytecode, 0), code))
			return false;
	}
	return !scope && code->frame_count && method == outermost;
}

static void describe_compiled(const struct jvm *jvm, uint64_t blob, uint64_t address,
			      struct runtime_code *code)
{
	uint64_t method = get_member(jvm, blob, NMETHOD_METHOD);
	struct debug_tables tables = {};

	code->id = blob + (get_member(jvm, blob, NMETHOD_ID) << 40);
	if (has_row(jvm, BLOB_CODE) || has_row(jvm, BLOB_CODE_OFFSET)) {
		code->start = get_member(jvm, blob, BLOB_CODE)
				      ?: blob + get_member(jvm, blob, BLOB_CODE_OFFSET);
		code->end = blob + get_member(jvm, blob, NMETHOD_STUBS);
	}
	/* The stubs after its instructions belong to no scope. */
	if (address >= code->end)
		code->from = MAX(code->from, code->end);
	else
		code->to = code->end;
	if (address < code->end && find_debug_tables(jvm, blob, &tables) &&
	    add_scopes(jvm, &tables, find_scope(jvm, &tables, address, code), method, code)) {
		code->approximate = !get_static(jvm, EXACT_SCOPES);
		return;
	}
	code->frame_count = 0;
	add_frame(jvm, method, -1, code);
}

static void add_stub_frame(struct runtime_code *code, const char *prefix, const char *name)
{
	code->frames[code->frame_count++].function =
		answer_text_add(&code->text, "%s%s", prefix, name);
}

/* It is a row of pieces, one for each bytecode and some more. The method lies below the last sp. */
static void describe_interpreter(const struct jvm *jvm, uint64_t address, struct runtime_code *code)
{
	uint64_t piece = get_member(jvm, get_static(jvm, CODELETS), CODELETS_START);
	char name[NAME_SIZE];

	for (uint64_t i = 0, size;
	     i < MOST_CODELETS && (size = get_member(jvm, piece, CODELET_SIZE));
	     i++, piece += size) {
		if (address - piece >= size)
			continue;
		memory_string(jvm->memory, get_member(jvm, piece, CODELET_NAME), name,
			      sizeof(name));
		add_stub_frame(code, "Interpreter: ", name);
		code->from = piece;
		code->to = code->end = piece + size;
		/* Zeros lie between its header and its code, with which no instruction starts. */
		code->start = roundup(piece + row_value(jvm, CODELET_HEADER), CODE_ALIGNMENT);
		while (code->start < address && code->start - piece < LARGEST_PADDING &&
		       !memory_number(jvm->memory, code->start, 1))
			code->start += CODE_ALIGNMENT;
		if ((int32_t)get_member(jvm, piece, CODELET_BYTECODE) >= 0)
			code->method_slot = (row_value(jvm, FRAME_LAST_SP) - 1) * sizeof(uint64_t);
		return;
	}
}

void jvm_code(const struct jvm *jvm, uint64_t address, struct runtime_code *code)
{
	uint64_t blob = has_feature(jvm, CODE) ? blob_at(jvm, address) : 0;
	char name[NAME_SIZE];

	memory_string(jvm->memory, get_member(jvm, blob, BLOB_NAME), name, sizeof(name));
	if (!blob || !name[0])
		return;
	code->from = code->id = blob;
	code->to = blob + get_member(jvm, blob, BLOB_SIZE);
	if (!strcmp(name, "nmethod") || !strcmp(name, "native nmethod"))
		describe_compiled(jvm, blob, address, code);
	else if (!strcmp(name, "Interpreter") && has_feature(jvm, INTERPRETER))
		describe_interpreter(jvm, address, code);
	else
		add_stub_frame(code, "JVM stub: ", name);
}

void jvm_method(const struct jvm *jvm, uint64_t method, struct runtime_code *code)
{
	code->from = code->id = method;
	code->to = method + 1;
	add_frame(jvm, method, -1, code);
}
