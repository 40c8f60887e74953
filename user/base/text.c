#include "base/text.h"

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"

struct character {
	size_t bytes, columns;
	bool printable;
};

static bool changes_direction(wchar_t c)
{
	return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

/* Reports are UTF-8 whatever the user's locale is. */
static locale_t utf8;

/* Before any thread starts, so that no worker is forked while one holds the locales' lock. */
__attribute__((constructor)) static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static struct character first_character(const char *text)
{
	unsigned char byte = *text;
	mbstate_t state = {};
	wchar_t c = 0;

	if (byte < 0x80)
		return (struct character){ 1, 1, byte >= ' ' && byte != 0x7f };

	locale_t previous = uselocale(utf8);
	size_t bytes = mbrtowc(&c, text, strnlen(text, 4), &state);
	int columns = bytes <= 4 ? wcwidth(c) : -1;

	uselocale(previous);
	if (columns < 0 || changes_direction(c))
		return (struct character){ 1, 1, false };
	return (struct character){ bytes, columns, true };
}

char *text_printable(const char *text)
{
	char *copy = xcalloc(strlen(text) + 1, 4), *end = copy;

	while (*text) {
		struct character c = first_character(text);

		if (c.printable)
			end = mempcpy(end, text, c.bytes);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		text += c.bytes;
	}
	return xreallocarray(copy, end - copy + 1, 1);
}

static size_t advance(const char **text, size_t columns)
{
	size_t used = 0;

	while (**text) {
		struct character c = first_character(*text);

		if (used + c.columns > columns)
			break;
		used += c.columns;
		*text += c.bytes;
	}
	return used;
}

size_t text_width(const char *text)
{
	return advance(&text, SIZE_MAX);
}

size_t text_fit(const char *text, size_t columns)
{
	const char *end = text;

	advance(&end, columns);
	return end - text;
}

bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}
