/* What libdw cannot look up: a DIE's parent, a variable by address, a struct by name. */
#pragma once

#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "profile/data.h"

struct binary;

struct indexed_variable {
	uint64_t address;
	uint64_t piece_offset, piece_size; /* a size of 0 is all of it */
	Dwarf_Die die;
};

/*
 * It goes with the binary's names. Units are read as they are needed. DWARF has no index of data,
 * so the first search for a variable or by name skims them all, for what is global.
 */
struct dwarf_index *dwarf_index_of(struct binary *binary);

/* Skims them now, if the DWARF is compressed and would otherwise have to be unpacked twice. */
void dwarf_index_prepare(struct binary *binary);

/* The variable that starts last at or before `address`, or before an offset in the TLS block. */
const struct indexed_variable *dwarf_index_variable(struct dwarf_index *index, uint64_t address,
						    bool thread_local);

/* The external variable with this symbol name. */
bool dwarf_index_export(struct dwarf_index *index, const char *name, Dwarf_Die *variable);

/* The one function of `unit` that has a range of code starting at `start`. */
bool dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, uint64_t start,
			  Dwarf_Die *function);

/* Whether a function with this symbol name was compiled, though the linker may have dropped it. */
bool dwarf_index_defines(struct dwarf_index *index, const char *name);

/* The definition of a struct that was only declared, unless units disagree about it. */
bool dwarf_index_definition(struct dwarf_index *index, Dwarf_Die *declaration,
			    Dwarf_Die *definition);

/* "ns::Class::name", or "function::name" for a static; the caller frees it. NULL if nameless. */
char *dwarf_index_name(struct dwarf_index *index, Dwarf_Die *die);

enum language die_language(Dwarf_Die *die);

/* Attributes, looked for in the DIE's origin and specification too. */
bool die_reference(Dwarf_Die *die, unsigned int name, Dwarf_Die *target);
uint64_t die_number(Dwarf_Die *die, unsigned int name, uint64_t absent);

/* dwarf_attr(), for an attribute that holds a location. */
Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned int name, Dwarf_Attribute *location);

#define die_for_each_child(child, parent)                                                      \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &(child)) ? NULL : &(child); more_; \
	     more_ = dwarf_siblingof(&(child), &(child)) ? NULL : more_)
