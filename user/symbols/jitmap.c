#include "symbols/jitmap.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/diag.h"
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
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;

		if (symbols[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * `latest` is a segment tree over the questions, so that an entry that covers many of them costs a
 * logarithm. A node holds the position, plus 1, of the last line that covered all of its range.
 */
static void mark(uint64_t *latest, size_t low, size_t high, uint64_t position)
{
	for (; low < high; low /= 2, high /= 2) {
		if (low % 2)
			latest[low++] = position + 1;
		if (high % 2)
			latest[--high] = position + 1;
	}
}

static void answer(FILE *file, const uint64_t *latest, size_t leaf, struct jit_symbol *symbol)
{
	struct entry entry;
	uint64_t last = 0;

	for (size_t node = leaf; node; node /= 2)
		last = MAX(last, latest[node]);
	if (last && !fseeko(file, last - 1, SEEK_SET) && read_line(file, entry.line, MAX_LINE) &&
	    parse_entry(&entry) && symbol->address - entry.start < entry.size) {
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
	autofree uint64_t *latest = xcalloc(2 * count, sizeof(*latest));
	struct entry entry;

	/* Later entries replace earlier ones, so the start of a map would give wrong names. */
	if (is_too_large(file)) {
		warning_once(
			"a JIT map is past the limit of %llu MiB, so its code has no names. Have the runtime write a new one.",
			MAX_FILE_BYTES >> 20);
		return;
	}
	for (uint64_t at = 0, size; (size = read_line(file, entry.line, MAX_FILE_BYTES - at));
	     at += size)
		if (parse_entry(&entry))
			mark(latest, count + count_below(symbols, count, entry.start),
			     count + count_below(symbols, count, entry.start + entry.size), at);
	for (size_t i = 0; i < count; i++)
		answer(file, latest, count + i, &symbols[i]);
}
