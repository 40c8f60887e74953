#include "analyze/annotate/source_text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LONGEST_LINE 240  /* in columns */
#define LONGEST_READ 1024 /* in bytes, of one line */

/* As for a compiler, a line ends with LF, CR LF or CR alone. */
static void find_lines(struct source_text *text)
{
	const char *bytes = text->bytes;
	size_t at = strncmp(bytes, BYTE_ORDER_MARK, 3) ? 0 : 3;

	while (at < text->size) {
		vec_push(&text->starts, at);
		while (at < text->size && bytes[at] != '\n' && bytes[at] != '\r')
			at++;
		at += bytes[at] == '\r' && bytes[at + 1] == '\n' ? 2 : 1;
	}
}

int source_text_read(struct source_text *text, int fd, size_t most)
{
	struct stat file;

	*text = (struct source_text){};
	if (fstat(fd, &file))
		return -errno;
	if ((uint64_t)file.st_size > MIN(most, MAX_SOURCE_BYTES))
		return -EFBIG;

	autofree char *bytes = xcalloc(file.st_size + 1, 1);
	ssize_t size = pread(fd, bytes, file.st_size, 0);

	if (size < 0)
		return -errno;
	text->bytes = take(bytes);
	text->size = size;
	find_lines(text);
	return 0;
}

void source_text_deinit(struct source_text *text)
{
	free(take(text->bytes));
	vec_free(&text->starts);
}

char *source_text_line(const struct source_text *text, uint32_t number)
{
	char plain[4 * LONGEST_READ + 1], *end = plain;

	if (!number || number > text->starts.count)
		return NULL;

	const char *at = text->bytes + text->starts.items[number - 1];
	const char *limit = at + MIN(LONGEST_READ, text->bytes + text->size - at);

	for (; at < limit && *at != '\n' && *at != '\r'; at++) {
		if (!*at)
			end = stpcpy(end, "\\x00");
		else if (!strchr(" \t\f\v", *at))
			*end++ = *at;
		else if (end != plain && (*at == ' ' || end[-1] != ' '))
			*end++ = ' ';
	}
	while (end != plain && end[-1] == ' ')
		end--;
	*end = '\0';

	autofree char *line = text_printable(plain);
	size_t length = text_fit(line, LONGEST_LINE);

	return line[length] ? xasprintf("%.*s...", (int)length, line) : take(line);
}
