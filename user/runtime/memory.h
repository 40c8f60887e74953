/* A live process's memory, as a worker sees it: copies of pages, fetched when needed. */
#pragma once

#include <stdbool.h>

#include "base/table.h"

#define MEMORY_PAGE 4096
/* What one question may fetch. */
#define MOST_FETCHES 1024

struct memory_page {
	uint64_t address;
	uint8_t *bytes; /* NULL if it cannot be read */
};

struct memory {
	bool (*fetch)(struct memory *memory, uint64_t address, uint8_t bytes[MEMORY_PAGE]);
	TABLE(struct memory_page) pages;
};

void memory_init(struct memory *memory, typeof(memory->fetch) fetch);
void memory_deinit(struct memory *memory);

/* False, with zeros, unless all of the bytes can be read. */
bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t memory_number(struct memory *memory, uint64_t address, size_t size);

#define memory_word(memory, address) memory_number(memory, address, sizeof(uint64_t))

/* Copies a string that ends in NUL. It is "" if it cannot be read, or is too long. */
void memory_string(struct memory *memory, uint64_t address, char *text, size_t size);
