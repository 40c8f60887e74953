/* The table of functions and lines that a Go program needs to run, and so keeps when stripped. */
#pragma once

#include "symbols/elf/elf_file.h"

struct go_table {
	uint32_t function_count;
	uint32_t quantum; /* the unit of code addresses */
	uint64_t text;
	bool since_1_20; /* which changed the records */
	/* Each runs to the end of the table. */
	struct reader names, units, files, values, functions;
	struct reader trees; /* of inlined calls, which lie outside the table; empty if not found */
};

/* False unless it is the table of a 64-bit program from Go 1.18 or later. */
bool go_table_parse(struct go_table *table, struct reader bytes, uint64_t text);
bool go_table_of_elf(struct go_table *table, Elf *elf);

bool go_table_function(const struct go_table *table, uint32_t index, struct elf_symbol *function);

#define MAX_GO_FRAMES 64

struct go_frame {
	const char *function, *file; /* "" if unknown */
	uint32_t line;
};

/* Finds `trees`, which go_table_frames() needs to name inlined functions. */
void go_table_find_trees(struct go_table *table, Elf *elf);

/*
 * The functions at `address`, innermost first, each with its own line. Gives their number. If
 * inlined ones cannot be named, there is only the real function, with no line.
 */
int go_table_frames(const struct go_table *table, uint64_t address,
		    struct go_frame frames[MAX_GO_FRAMES]);
