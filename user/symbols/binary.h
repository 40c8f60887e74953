/* One ELF file. An "address" here is the file's own, as its symbols give it. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct binary;

/* Translates a file offset through the segment that holds it. */
bool binary_address(struct binary *binary, uint64_t offset, uint64_t *address);

/* Copies the file's bytes at `address`; false unless all of them are there. */
bool binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size);

/*
 * The bounds of the function that holds `address`, from the unwind index or the symbols.
 * It never opens debug information, so it is cheap enough to call while sampling.
 */
bool binary_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end);

/* The file that was mapped. Sections are copied into memory as they are asked for. */
Elf *binary_elf(struct binary *binary);

/* The file's own unwind tables, or NULL. */
Dwarf_CFI *binary_cfi(struct binary *binary);

struct elf_symbol {
	const char *name; /* mangled; lives as long as the binary */
	uint64_t address, size;
};

/* The function or the variable that holds `address`. */
bool binary_symbol(struct binary *binary, uint64_t address, struct elf_symbol *symbol);

/* The debug information, wherever it is kept, or NULL. Its addresses are the file's. */
Dwarf *binary_dwarf(struct binary *binary);

/* The compilation unit whose code holds `address`: the split one, if it is split. */
bool binary_unit(struct binary *binary, uint64_t address, Dwarf_Die *unit);

/* Opens a path that this file names, with its owner's rights and root. A negative errno if not. */
int binary_open_named(struct binary *binary, const char *path);
