/* Text that is put together piece by piece, in linear time. All zeros is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct sentence {
	char *text;
	size_t length, capacity;
};

void sentence_add(struct sentence *sentence, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void sentence_add_list(struct sentence *sentence, const char *format, va_list arguments);

/* Gives the text, which the caller frees, and leaves the sentence empty. */
char *sentence_finish(struct sentence *sentence);
