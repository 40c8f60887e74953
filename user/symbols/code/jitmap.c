#include "symbols/code/jitmap.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"

#define MAX_LINE 4096 /* a longer name is cut */
#define MAX_FILE_BYTES (1ULL << 30)
#define BYTE_ORDER_MARK "\ufeff"

struct entry {
	char line[MAX_LINE];
	uint64_t start, size;
	const char *name;
};

/* Gives the number of bytes that it took; 0 at the end. */
static uint64_t read_line(FILE *file, char *line, uint64_t limit)
{
	uint64_t taken = 0;
	size_t length = 0;

	for (int c; taken < limit && (c = getc_unlocked(file)) != EOF;) {
		taken++;
		if (c == '\n')
			break;
		if (length < MAX_LINE - 1)
			line[length++] = c;
	}
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	line[length] = '\0';
	return taken;
}

static bool parse_number(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	return isblank((unsigned char)**text);
}

static bool parse_entry(struct entry *entry)
{
	char *at = entry->line;

	if (starts_with(at, BYTE_ORDER_MARK))
		at += strlen(BYTE_ORDER_MARK);
	if (!parse_number(&at, &entry->start) || !parse_number(&at, &entry->size))
		return false;
	entry->name = at + strspn(at, " \t");
	return entry->name[0] && entry->start + entry->size > entry->start;
}

static size_t count_below(const struct jit_symbol *symbols, size_t count, uint64_t address)
{
	return partition_point(i, count, symbols[i].address < address);
}

/* What the entries that cover an address say of it. */
struct jit_cover {
	uint64_t position; /* of the last one's line, plus 1; 0 if there is none */
	uint64_t name;	   /* a hash */
	bool disputed;
};

static void add_claim(struct jit_cover *claim, const struct jit_cover *other)
{
	if (!other->position)
		return;
	claim->disputed |= other->disputed || (claim->position && claim->name != other->name);
	claim->position = MAX(claim->position, other->position);
	claim->name = other->name;
}

/*
 * `tree` is a segment tree over the questions, so that an entry that covers many of them costs a
 * logarithm. A node holds the claims that cover all of its range.
 */
static void mark(struct jit_cover *tree, size_t low, size_t high, const struct jit_cover *claim)
{
	for (; low < high; low /= 2, high /= 2) {
		if (low % 2)
			add_claim(&tree[low++], claim);
		if (high % 2)
			add_claim(&tree[--high], claim);
	}
}

static void answer(FILE *file, const struct jit_cover *tree, size_t leaf, struct jit_symbol *symbol)
{
	struct jit_cover all = {};
	struct entry entry;

	for (size_t node = leaf; node; node /= 2)
		add_claim(&all, &tree[node]);
	if (all.position && !all.disputed && !fseeko(file, all.position - 1, SEEK_SET) &&
	    read_line(file, entry.line, MAX_LINE) && parse_entry(&entry) &&
	    symbol->address - entry.start < entry.size) {
		symbol->start = entry.start;
		symbol->name = xstrdup(entry.name);
	}
}

static bool is_too_large(FILE *file)
{
	bool too_large = !fseeko(file, 0, SEEK_END) && ftello(file) > (off_t)MAX_FILE_BYTES;

	rewind(file);
	return too_large;
}

void jitmap_resolve(FILE *file, struct jit_symbol *symbols, size_t count)
{
	autofree struct jit_cover *tree = xcalloc(2 * count, sizeof(*tree));
	struct entry entry;

	/* Later entries may overlap earlier ones, so the start of a map would give wrong names. */
	if (is_too_large(file)) {
		warning_once(
			"a JIT map is past the limit of %llu MiB, so its code has no names. Have the runtime write a new one.",
			MAX_FILE_BYTES >> 20);
		return;
	}
	for (uint64_t at = 0, size; (size = read_line(file, entry.line, MAX_FILE_BYTES - at));
	     at += size)
		if (parse_entry(&entry))
			mark(tree, count + count_below(symbols, count, entry.start),
			     count + count_below(symbols, count, entry.start + entry.size),
			     &(struct jit_cover){
				     at + 1, .name = hash_bytes(entry.name, strlen(entry.name)) });
	for (size_t i = 0; i < count; i++)
		answer(file, tree, count + i, &symbols[i]);
}
