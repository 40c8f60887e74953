#include "runtime/runtime.h"

#include <stdarg.h>

uint16_t answer_text_add(struct answer_text *text, const char *format, ...)
{
	uint32_t start = MAX(text->used, 1);
	size_t room = sizeof(text->bytes) - start;
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(text->bytes + start, room, format, arguments);

	va_end(arguments);
	if (length <= 0 || (size_t)length >= room)
		return 0;
	text->used = start + length + 1;
	return start;
}

size_t answer_text_seal(struct answer_text *text)
{
	text->used = MIN(MAX(text->used, 1), sizeof(text->bytes));
	text->bytes[0] = text->bytes[text->used - 1] = '\0';
	return offsetof(struct answer_text, bytes) + text->used;
}

const char *answer_text_at(const struct answer_text *text, uint16_t offset)
{
	return offset < text->used ? text->bytes + offset : "";
}
