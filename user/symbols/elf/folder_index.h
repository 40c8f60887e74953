/* The ELF files that lie directly in a folder, found by what they are and not by their names. */
#pragma once

#include <time.h>

#include "base/vec.h"
#include "symbols/elf/elf_summary.h"

/* What shows that a file is of a certain build. Either may be missing. */
struct file_proof {
	struct build_id id;
	uint64_t fingerprint; /* see provenance.h */
};

enum wanted_file {
	WANT_EXECUTABLE,
	WANT_DEBUG,
};

/* All zeros is an index that has yet to be read. */
struct folder_index {
	struct timespec changed; /* of the folder, when it was read */
	VEC(struct indexed_file {
		char *name;
		struct file_proof proof;
		bool has_code;
		int detail; /* 2 with DWARF, 1 with only a symbol table, else 0 */
	}) files;
};

void folder_index_deinit(struct folder_index *index);

/* Opens the most detailed file of that build and kind. Negative if there is none. */
int folder_index_open(struct folder_index *index, const char *folder,
		      const struct file_proof *proof, enum wanted_file wanted);
