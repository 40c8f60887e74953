/* The places where files are looked for, and the record of what has been said about them. */
#pragma once

#include "base/table.h"
#include "symbols/elf/folder_index.h"
#include "symbols/proc/origin.h"

struct search {
	char *symfs; /* or NULL */
	struct folder_index symfs_files;
	bool debuginfod;
	TABLE(uint64_t) said; /* hashes of warnings */
};

struct debug_files {
	/* Descriptors, or -1. */
	int separate;	 /* what was stripped from the file */
	int shared;	 /* what `dwz -m` moved out of it */
	char *missing;	 /* the file that its debug link names, if that was not found; or NULL */
	bool has_names;	 /* they, or the file itself, have DWARF or a full symbol table */
	bool incomplete; /* the DWARF refers to a file that is missing */
};

void search_init(struct search *search, const char *symfs, bool debuginfod);
void search_deinit(struct search *search);

/* Prints a warning, unless it has been printed before. */
void search_warn(struct search *search, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Opens a path under --symfs, or else under the origin. A negative errno if not. */
int search_path(const struct search *search, const struct origin *origin, const char *path);

/* Likewise for a source file of the binary with this build-id, which a server may have too. */
int search_source(struct search *search, const struct origin *origin, const struct build_id *id,
		  const char *path);

/* Opens a member of the entry in perf's build-id cache, unchecked. A negative errno if not. */
int search_perf_cache(const struct build_id *id, const char *member);

/* Opens a file that has this proof, whatever its path. -1 if there is none. */
int search_file(struct search *search, const struct origin *origin, const struct file_proof *proof,
		enum wanted_file wanted);

/* Opens the debug files that belong to `fd`, found at `path`. */
struct debug_files search_debug_files(struct search *search, const struct origin *origin,
				      const char *path, int fd);
