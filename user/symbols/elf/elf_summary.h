/* All that the main process knows of an ELF file. A worker reads it, and it is checked on arrival.
 */
#pragma once

#include <limits.h>

#include "symbols/elf/elf_file.h"

#define MAX_SEGMENTS 256

/* A reference to a debug file. */
struct debug_link {
	char name[PATH_MAX]; /* "" if there is none */
	struct build_id id;  /* that the debug file must have */
	uint32_t checksum;   /* the proof where there is no build-id */
};

/* The flags are bytes, since not every byte is a valid bool. */
struct elf_summary {
	uint8_t is_elf, has_dwarf, has_split_dwarf, has_symbols, has_code, is_go;
	uint16_t machine;
	struct build_id id;
	struct debug_link separate; /* .gnu_debuglink */
	struct debug_link shared;   /* .gnu_debugaltlink */
	GElf_Phdr unwind_index;
	uint32_t segment_count;
	GElf_Phdr segments[MAX_SEGMENTS]; /* the loaded ones */
};

/* False, and all zeros, unless it is an ELF file. `fd` may be negative. */
bool elf_summarize(int fd, struct elf_summary *summary);

struct build_id build_id_of_file(int fd);
