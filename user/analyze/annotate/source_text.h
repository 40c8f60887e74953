/* The lines of a source file, which may hold any bytes. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

#define MAX_SOURCE_BYTES (32 << 20)

/* All zeros is a file without lines. */
struct source_text {
	char *bytes;
	size_t size;
	VEC(uint32_t) starts;
};

/* Reads an open file. A negative errno if it cannot: -EFBIG for more than `most` bytes. */
int source_text_read(struct source_text *text, int fd, size_t most);
void source_text_deinit(struct source_text *text);

/*
 * A line, counted from 1: printable, without its indentation, and cut if it is very long. NULL if
 * there is no such line. The caller frees it.
 */
char *source_text_line(const struct source_text *text, uint32_t number);
