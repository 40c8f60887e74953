/* Reading types and local variables from DWARF. */
#pragma once

#include "symbols/types/dwarf_index.h"
#include "symbols/types/program.h"

struct dwarf_reader {
	struct dwarf_index *index;
	struct type_pool *pool;
	TABLE(struct type_source {
		const void *key;
		Dwarf_Die die;
	}) sources;		/* of the records whose members are yet to be read */
	enum language language; /* of the variable or function whose types are being read */
	int depth;
};

void dwarf_reader_init(struct dwarf_reader *reader, struct binary *binary, struct type_pool *pool);
void dwarf_reader_deinit(struct dwarf_reader *reader);

/* The type that the entry itself describes; NULL for void. */
struct type *dwarf_read_type(struct dwarf_reader *reader, Dwarf_Die *die);

/* The type of a variable or member, or that a function returns; NULL for void. */
struct type *dwarf_type_of(struct dwarf_reader *reader, Dwarf_Die *die);

struct declaration dwarf_declaration(struct dwarf_reader *reader, Dwarf_Die *die);

/* Adds the bindings of a function's variables, and of those inlined into it. */
void dwarf_read_locals(struct dwarf_reader *reader, Dwarf_Die *function, struct routine *routine);
