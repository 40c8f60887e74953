/* The side of a binary that only this folder sees. */
#pragma once

#include "base/vec.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/paging.h"
#include "symbols/elf/search.h"
#include "symbols/elf/symtab.h"
#include "symbols/elf/units.h"

#define RECENT_FUNCTIONS 64

/* How much of a file is read. One that defeats the worker moves down a step. */
enum binary_depth {
	READ_EVERYTHING,
	READ_SYMBOLS,
	READ_HEADERS,
};

/* Something that a higher layer has made, and that goes with its holder. All zeros is none. */
struct derived {
	void *state;
	void (*destroy)(void *state);
};

static inline void derived_drop(struct derived *derived)
{
	if (derived->state)
		derived->destroy(take(derived->state));
}

/* What names things. It is opened at first use, mapped, and can be dropped at any time. */
struct binary_names {
	Elf *own, *separate, *shared, *package;
	bool has_symbols, has_dwarf, has_package;
	bool code_only; /* set before first use, it leaves out what only describes variables */
	struct symtab symbols;
	Dwarf *dwarf, *shared_dwarf;
	struct units units;
	VEC(void *) decompressed;
	VEC(struct paged_section *) paged;
	struct derived code_index, data_index;
	TABLE(Dwarf_CU *) unpacked; /* the skeletons that were looked up in the package */
};

struct bounds {
	uint64_t start, end;
};

static inline bool bounds_hold(const struct bounds *bounds, uint64_t address)
{
	return bounds->start <= address && address < bounds->end;
}

struct binary {
	/* These four are borrowed. */
	int fd;
	const char *path;
	const struct origin *origin;
	struct search *search;

	uint64_t serial; /* no two have the same */
	const struct arch *arch;
	struct build_id build_id;
	VEC(GElf_Phdr) segments;
	GElf_Phdr unwind_index;
	bool is_go;
	bool has_code; /* it is not just a debug file */
	bool has_debug_files;
	struct debug_files debug_files;
	enum binary_depth depth;
	struct bounds recent[RECENT_FUNCTIONS]; /* a ring of answers, to save asking again */
	unsigned int recent_count;

	/* The rest is used only in a worker. */
	const void *original; /* how the parent knows it, if it is a resident worker's copy */
	Elf *elf;	      /* copied piece by piece, so a file that shrinks does no harm */
	bool has_cfi, has_bounds;
	Dwarf_CFI *cfi;
	struct symtab bounds; /* for functions that have no unwind entry */
	struct binary_names names;
};

/* NULL unless it is an ELF file with segments. */
struct binary *binary_create(int fd, const char *path, const struct origin *origin,
			     struct search *search);
void binary_destroy(struct binary *binary);

/* What was added to the file's addresses, given `size` bytes of its code mapped at `start`. */
bool binary_bias(const struct binary *binary, uint64_t start, uint64_t size, uint64_t offset,
		 uint64_t *bias);

/* The loaded segment that holds any of these bytes, its zero-filled end included; or NULL. */
const GElf_Phdr *binary_segment(const struct binary *binary, uint64_t address, uint64_t size);

/* binary_function(), by the unwind index alone. */
bool binary_unwind_entry(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end);

/* Opens the debug files now, without parsing them. */
void binary_find_debug_files(struct binary *binary);

/* The mapped file; `names` is then open. */
Elf *binary_open_names(struct binary *binary);
void binary_drop_names(struct binary *binary);

/* Frees the pages of its mapped files, but keeps its names. */
void binary_release_files(struct binary *binary);

/* The memory of this worker, apart from mapped files. */
size_t binary_names_bytes(void);

/* binary_unit(), with the skeleton too. They are one DIE unless the unit is split. */
bool binary_unit_and_skeleton(struct binary *binary, uint64_t address, Dwarf_Die *unit,
			      Dwarf_Die *skeleton);
