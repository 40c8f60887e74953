/*
 * One ELF file. An "address" here is the file's own, as its symbols give it. In the main process,
 * what needs the file parsed is asked of a worker, or else gives nothing.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "symbols/elf/elf_file.h"
#include "symbols/sandbox/query.h"

struct binary;

struct query_file binary_for_query(struct binary *binary);

/* Translates a file offset through the segment that holds it. */
bool binary_address(struct binary *binary, uint64_t offset, uint64_t *address);

/* A file of an unknown architecture gives no bytes and no unwind rules. */
const struct arch *binary_arch(const struct binary *binary);

/* Copies the file's bytes at `address`, to decode them; false unless all of them are there. */
bool binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size);

/* The bounds of the function that holds `address`, from the unwind index or the symbols. */
bool binary_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end);

/* Likewise while sampling, so it waits only briefly. QUERY_FAILED if there is no function. */
enum query_status binary_function_now(struct binary *binary, uint64_t address, uint64_t *start,
				      uint64_t *end);

/* Each miss cuts a stack short, so the neighbours of the code that missed are filled in too. */
#define UNWIND_BLOCK_SIZE (16 * UNWIND_CHUNK_SIZE)

/* The rules of one chunk, of which there can be one for each byte. */
struct rule_list {
	size_t count;
	struct unwind_rule items[UNWIND_CHUNK_SIZE];
};

/* The unwind rules of the chunk that starts at `address`. It waits only briefly. */
enum query_status binary_unwind_rules(struct binary *binary, uint64_t address,
				      struct rule_list *rules);

/* The one rule at `address`, from the tables alone. It waits only briefly. */
enum query_status binary_unwind_rule(struct binary *binary, uint64_t address,
				     struct unwind_rule *rule);

/* The rule that binary_unwind_rules() gives for `address`, however long that takes. */
struct unwind_rule binary_await_unwind_rule(struct binary *binary, uint64_t address);

/* The file that was mapped. Sections are copied into memory as they are asked for. */
Elf *binary_elf(struct binary *binary);

/*
 * The function or the variable that holds `address`. In a worker its name lives as long as the
 * binary; in the main process, until the next call.
 */
bool binary_symbol(struct binary *binary, uint64_t address, struct elf_symbol *symbol);

/* In a worker: up to `most` names of the symbol that starts at `address`. Gives their number. */
size_t binary_names_at(struct binary *binary, uint64_t address, const char **names, size_t most);

/* The address of the symbol of this name; 0 if there is none. */
uint64_t binary_symbol_address(struct binary *binary, const char *name);

/* The debug information, wherever it is kept, or NULL. Its addresses are the file's. */
Dwarf *binary_dwarf(struct binary *binary);

/* Frees the pages of the DWARF's strings, after a pass that has touched them all. */
void binary_release_strings(struct binary *binary);

/* The compilation unit whose code holds `address`: the split one, if it is split. */
bool binary_unit(struct binary *binary, uint64_t address, Dwarf_Die *unit);

/* The top entry of one of its units: the split one, if it is split. False if that is missing. */
bool binary_full_unit(struct binary *binary, Dwarf_CU *cu, Dwarf_Die *unit);

/* Opens a path that this file names, with its owner's rights and root. A negative errno if not. */
int binary_open_named(struct binary *binary, const char *path);

/* Likewise for a source file, which --debuginfod may fetch. */
int binary_open_source(struct binary *binary, const char *path);
