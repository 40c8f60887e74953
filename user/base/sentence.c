#include "base/sentence.h"

#include "base/alloc.h"

void sentence_add_list(struct sentence *sentence, const char *format, va_list arguments)
{
	va_list again;

	va_copy(again, arguments);
	size_t size = vsnprintf(NULL, 0, format, again) + 1UL;

	va_end(again);
	if (sentence->length + size > sentence->capacity) {
		sentence->capacity = 2 * sentence->length + size;
		sentence->text = xreallocarray(sentence->text, sentence->capacity, 1);
	}
	sentence->length += vsnprintf(sentence->text + sentence->length, size, format, arguments);
}

void sentence_add(struct sentence *sentence, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sentence_add_list(sentence, format, arguments);
	va_end(arguments);
}

char *sentence_finish(struct sentence *sentence)
{
	return take_or(*sentence, (struct sentence){}).text ?: xstrdup("");
}
