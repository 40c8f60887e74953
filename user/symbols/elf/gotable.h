/* The table of functions and lines that a Go program needs to run, and so keeps when stripped. */
#pragma once

#include "symbols/elf/elf_file.h"

struct go_table {
	uint32_t function_count;
	uint32_t quantum; /* the unit of code addresses */
	uint64_t text;
	/* Each runs to the end of the table. */
	struct reader names, units, files, values, functions;
};

/* False unless it is the table of a 64-bit program from Go 1.18 or later. */
bool go_table_parse(struct go_table *table, struct reader bytes, uint64_t text);
bool go_table_of_elf(struct go_table *table, Elf *elf);

bool go_table_function(const struct go_table *table, uint32_t index, struct elf_symbol *function);

/* Where a function was inlined, this is the line of the inlined one. */
bool go_table_line(const struct go_table *table, uint64_t address, const char **file,
		   uint32_t *line);
