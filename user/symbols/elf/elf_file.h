/* The small things that everything here asks of an ELF file. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/reader.h"

/* perf keeps no more of a build-id, so neither do we. */
#define BUILD_ID_SIZE 20
/* Of a compressed section, unpacked. */
#define MAX_UNPACKED_BYTES (4ULL << 30)

struct elf_symbol {
	const char *name; /* mangled */
	uint64_t address, size;
};

struct build_id {
	char hex[2 * BUILD_ID_SIZE + 1]; /* "" if there is none */
};

struct build_id build_id_from(const void *bytes, size_t size);

/* None unless the text is hex digits, since a build-id becomes part of a path. */
struct build_id build_id_from_text(const char *text);

/* Older recordings pad a short id with zeros. Two missing ids are not equal. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* From a sequence of ELF notes. */
struct build_id build_id_in_notes(struct reader notes);

/*
 * NULL unless it is an ELF file, and this is a worker: the main process has elf_summary.h.
 * ELF_C_READ copies what is used, and survives a file that shrinks; ELF_C_READ_MMAP costs no memory
 * of our own.
 */
Elf *elf_open(int fd, Elf_Cmd how);

static inline void elf_end_indirect(Elf **elf)
{
	elf_end(*elf);
}

/* The section of this name, if it has contents. `elf` may be NULL. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Its bytes as stored; none if it is missing, or larger than `limit`. */
struct reader elf_section_bytes(Elf *elf, const char *name, size_t limit);

bool elf_has_dwarf(Elf *elf);

/* For arch_from_elf(). Only little-endian code is known, so any other is EM_NONE. */
unsigned int elf_machine(Elf *elf);
