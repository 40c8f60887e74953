#include "symbols/elf/provenance.h"

#include <elfutils/libdwelf.h>
#include <md5.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"
#include "symbols/sandbox/query.h"

/* The worker for headers has two seconds for an answer. */
#define MAX_HASHED_BYTES (128 << 20)
#define MAX_NOTE_BYTES 4096
/* Go's id is four hashes. Some build systems put one short word in its place, in every program. */
#define LEAST_GO_NOTE_BYTES 64
/* The constants of Rust's standard library are linked after the program's own. */
#define RUST_CONSTANTS_BYTES (1 << 20)

static bool hash_section(MD5_CTX *hash, int fd, const GElf_Shdr *header, uint64_t *room)
{
	uint8_t block[65536];

	if (header->sh_type == SHT_NOBITS)
		return false;
	for (uint64_t at = 0; at < header->sh_size && *room; at += sizeof(block)) {
		ssize_t size = MIN(MIN(sizeof(block), *room), header->sh_size - at);

		if (pread(fd, block, size, header->sh_offset + at) != size)
			return false;
		MD5Update(hash, block, size);
		*room -= size;
	}
	return true;
}

static uint64_t fingerprint_of(int fd, Elf *elf, struct reader go_note)
{
	bool has_id = go_note.left >= LEAST_GO_NOTE_BYTES, has_code = false;
	uint64_t room = MAX_HASHED_BYTES, digest[MD5_DIGEST_LENGTH / sizeof(uint64_t)];
	GElf_Shdr header;
	MD5_CTX hash;

	MD5Init(&hash);
	if (has_id)
		MD5Update(&hash, go_note.at, go_note.left);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    !header.sh_size)
			continue;

		uint64_t place[] = { header.sh_addr, header.sh_size };

		MD5Update(&hash, (const uint8_t *)place, sizeof(place));
		if (!(header.sh_flags & SHF_EXECINSTR))
			continue;
		has_code = true;
		if (!has_id && !hash_section(&hash, fd, &header, &room))
			return 0;
	}
	MD5Final((uint8_t *)digest, &hash);
	return has_code && room ? digest[0] : 0;
}

static bool section_ends_with(int fd, Elf *elf, const char *name, const char *text)
{
	GElf_Shdr header;

	if (!elf_section(elf, name, &header))
		return false;

	ssize_t size = MIN(header.sh_size, RUST_CONSTANTS_BYTES);
	autofree void *bytes = xcalloc(size + 1, 1);

	return pread(fd, bytes, size, header.sh_offset + header.sh_size - size) == size &&
	       memmem(bytes, size, text, strlen(text));
}

static size_t answer_provenance(const struct query *query, void *answer)
{
	int fd = *query->fd;
	cleanup(elf_end_indirect) Elf *elf = elf_open(fd, ELF_C_READ);
	struct reader go_note = elf_section_bytes(elf, ".note.go.buildid", MAX_NOTE_BYTES);
	struct provenance *found = answer;
	GElf_Shdr header;
	const void *id;

	if (elf && dwelf_elf_gnu_build_id(elf, &id) <= 0)
		found->fingerprint = fingerprint_of(fd, elf, go_note);
	if (elf_section(elf, ".go.buildinfo", &header) || go_note.left)
		found->language = LANGUAGE_GO;
	else if (section_ends_with(fd, elf, ".comment", "rustc version") ||
		 section_ends_with(fd, elf, ".rodata", "library/core/src/"))
		found->language = LANGUAGE_RUST;
	return sizeof(*found);
}

struct provenance provenance_of_file(int fd)
{
	struct provenance found = {};

	if (fd >= 0)
		query_run(&(struct query){ answer_provenance, .fd = &fd }, &found, sizeof(found));
	if (found.language != LANGUAGE_GO && found.language != LANGUAGE_RUST)
		found.language = LANGUAGE_UNKNOWN;
	return found;
}
