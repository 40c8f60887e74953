/*
 * Keeping little of a large debug file in memory. A compressed section is unpacked piece by piece,
 * as libdw touches it, and any section's pages can be given back. Only a worker may use this.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

struct paged_section;

/*
 * Makes a large section that zlib compressed look as if it were plain. NULL, with nothing changed,
 * for any other. Damage is found only as it is reached, and ends the worker.
 */
struct paged_section *paged_section_create(Elf *elf, Elf_Scn *plain);
void paged_section_destroy(struct paged_section *section);

bool is_paged(const void *byte);

/* The memory that all unpacked pages take. */
size_t paged_bytes(void);

/*
 * Frees the whole pages in these bytes, if they are of a paged section or of the file that `elf`
 * maps. Pointers into them stay good: what is touched again is read again.
 */
void release_pages(Elf *elf, const void *bytes, size_t size);

/* Likewise for all of the mapped file. `elf` may be NULL. */
void release_file_pages(Elf *elf);
