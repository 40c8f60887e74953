/* Names come from other people's programs and files, and may hold any bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A copy that is valid UTF-8 and cannot act on a terminal: each byte of a control character, a
 * change of writing direction or a broken sequence is spelled \xNN. The caller frees it.
 */
char *text_printable(const char *text) __attribute__((returns_nonnull));

/* The terminal columns that printable text takes. */
size_t text_width(const char *text);

/* The length in bytes of the longest start of printable text that fits in `columns`. */
size_t text_fit(const char *text, size_t columns);

bool starts_with(const char *text, const char *start);
