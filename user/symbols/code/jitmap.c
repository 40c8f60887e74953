#include "symbols/code/jitmap.h"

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

static void answer(FILE *file, const struct jit_claim *claim, struct jit_symbol *symbol)
{
	struct entry entry;

	if (!fseeko(file, claim->position - 1, SEEK_SET) && read_line(file, entry.line, MAX_LINE) &&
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
	cleanup(jit_cover_deinit) struct jit_cover cover;
	struct jit_claim claim;
	struct entry entry;

	jit_cover_init(&cover, symbols, count);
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
			jit_cover_add(&cover, at, entry.start, entry.size, entry.name);
	for (size_t i = 0; i < count; i++)
		if (jit_cover_find(&cover, i, &claim))
			answer(file, &claim, &symbols[i]);
}
