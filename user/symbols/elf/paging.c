#include "symbols/elf/paging.h"

#include <sys/mman.h>
#include <utlist.h>
#include <zlib.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"
#include "symbols/sandbox/sandbox.h"

/* A piece takes a few milliseconds to unpack, and the state from which it starts takes 40 kB. */
#define PIECE_BYTES (512UL << 10)
#define LEAST_PAGED_BYTES (4 * PIECE_BYTES)

struct paged_section {
	Elf *elf;
	uint8_t *bytes; /* an absent page cannot be touched */
	size_t size, pieces;
	bool *present;	  /* for each page */
	z_stream *starts; /* for each piece: the state in which the stream reaches it */
	size_t reached;	  /* how many of those are known */
	struct paged_section *next;
};

/* The handler of faults can be given no argument. */
static struct paged_section *sections;
static size_t present_pages;

static bool holds(const void *outer, size_t outer_size, const void *inner, size_t inner_size)
{
	size_t into = (uintptr_t)inner - (uintptr_t)outer;

	return into <= outer_size && inner_size <= outer_size - into;
}

static struct paged_section *section_holding(const void *bytes, size_t size)
{
	struct paged_section *section = sections;

	while (section && !holds(section->bytes, section->pieces * PIECE_BYTES, bytes, size))
		section = section->next;
	return section;
}

static void mark_pages(struct paged_section *section, const uint8_t *start, size_t size,
		       bool present)
{
	size_t page = getpagesize(), first = (start - section->bytes) / page;

	for (size_t i = first; i < first + size / page; i++)
		present_pages += present - take_or(section->present[i], present);
}

void release_pages(Elf *elf, const void *bytes, size_t size)
{
	size_t page = getpagesize(), skipped = -(uintptr_t)bytes % page, file_size = 0;

	if (size < skipped + page)
		return;

	uint8_t *start = (uint8_t *)bytes + skipped;
	size_t length = (size - skipped) / page * page;
	struct paged_section *section = section_holding(start, length);

	if (section) {
		if (mprotect(start, length, PROT_NONE))
			return;
		mark_pages(section, start, length, false);
	} else {
		const char *file = elf_rawfile(elf, &file_size);

		/* Where libelf cannot map a file, it copies it to the heap, off a page's start. */
		if (!file || (uintptr_t)file % page || !holds(file, file_size, start, length))
			return;
	}
	madvise(start, length, MADV_DONTNEED);
}

void release_file_pages(Elf *elf)
{
	size_t size = 0;
	const char *file = elf_rawfile(elf, &size);

	release_pages(elf, file, size);
}

/* The parent reports it, and does not try this file again. */
static void require_memory(bool had)
{
	if (!had)
		_exit(EXIT_FAILURE);
}

/* Moves the stream, which has reached `piece`, past it. False if the section is damaged. */
static bool unpack(struct paged_section *section, z_stream *stream, size_t piece, uint8_t *into)
{
	const uint8_t *packed = stream->next_in;

	stream->next_out = into;
	stream->avail_out = MIN(PIECE_BYTES, section->size - piece * PIECE_BYTES);
	require_memory(inflate(stream, Z_NO_FLUSH) != Z_MEM_ERROR);
	release_pages(section->elf, packed, stream->next_in - packed);
	if (piece + 1 == section->reached && section->reached < section->pieces)
		require_memory(inflateCopy(&section->starts[section->reached++], stream) == Z_OK);
	return !stream->avail_out;
}

/* A stream can be read only in order, so the pieces before one are unpacked once, and not kept. */
static bool serve_fault(const void *address)
{
	struct paged_section *section = section_holding(address, 1);

	if (!section)
		return false;

	size_t wanted = ((const uint8_t *)address - section->bytes) / PIECE_BYTES;
	size_t piece = MIN(wanted, section->reached - 1);
	uint8_t *into = section->bytes + wanted * PIECE_BYTES;
	z_stream stream;

	require_memory(!mprotect(into, PIECE_BYTES, PROT_READ | PROT_WRITE) &&
		       inflateCopy(&stream, &section->starts[piece]) == Z_OK);
	mark_pages(section, into, PIECE_BYTES, true);
	while (piece <= wanted && unpack(section, &stream, piece, into))
		piece++;
	inflateEnd(&stream);
	return piece > wanted;
}

/* The section's zlib stream, and its size unpacked; 0 if it is not one to page. */
static size_t find_stream(Elf *elf, const GElf_Shdr *header, struct reader *packed)
{
	size_t file_size = 0;
	const char *bytes = elf_rawfile(elf, &file_size);
	struct reader file = reader_of(bytes, file_size);
	Elf64_Chdr compression;

	read_bytes(&file, header->sh_offset);
	*packed = read_part(&file, header->sh_size);

	const void *start = read_bytes(packed, sizeof(compression));

	if (!start || gelf_getclass(elf) != ELFCLASS64 || packed->left > UINT_MAX)
		return 0;
	memcpy(&compression, start, sizeof(compression));
	if (compression.ch_type != ELFCOMPRESS_ZLIB || compression.ch_size < LEAST_PAGED_BYTES ||
	    compression.ch_size > MAX_UNPACKED_BYTES)
		return 0;
	return compression.ch_size;
}

struct paged_section *paged_section_create(Elf *elf, Elf_Scn *plain)
{
	struct reader packed;
	GElf_Shdr header;
	size_t size = gelf_getshdr(plain, &header) && header.sh_type == SHT_PROGBITS &&
				      header.sh_flags & SHF_COMPRESSED
			      ? find_stream(elf, &header, &packed)
			      : 0;

	if (!size)
		return NULL;

	struct paged_section *section = xcalloc(1, sizeof(*section));
	size_t pieces = howmany(size, PIECE_BYTES);

	*section = (struct paged_section){
		.elf = elf,
		.bytes = mmap(NULL, pieces * PIECE_BYTES, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
		.size = size,
		.pieces = pieces,
		.present = xcalloc(pieces * PIECE_BYTES / getpagesize(), sizeof(bool)),
		.starts = xcalloc(pieces, sizeof(z_stream)),
		.reached = 1,
	};
	section->starts[0] = (z_stream){ .next_in = (Bytef *)packed.at, .avail_in = packed.left };
	/* The flag goes first, or libelf would copy the packed bytes to align them. */
	header.sh_flags &= ~SHF_COMPRESSED;

	Elf_Data *data = gelf_update_shdr(plain, &header) ? elf_getdata(plain, NULL) : NULL;
	/* Debian 12's libdw reads that form of a section, and newer ones read this. */
	Elf_Data *raw = elf_rawdata(plain, NULL);

	require_memory(data && raw && section->bytes != MAP_FAILED &&
		       inflateInit(&section->starts[0]) == Z_OK);
	/* The checksum comes at the end, which may never be read. */
	inflateValidate(&section->starts[0], false);
	data->d_buf = raw->d_buf = section->bytes;
	data->d_size = raw->d_size = size;
	LL_PREPEND(sections, section);
	sandbox_serve_faults(serve_fault);
	return section;
}

void paged_section_destroy(struct paged_section *section)
{
	LL_DELETE(sections, section);
	mark_pages(section, section->bytes, section->pieces * PIECE_BYTES, false);
	munmap(section->bytes, section->pieces * PIECE_BYTES);
	for (size_t i = 0; i < section->reached; i++)
		inflateEnd(&section->starts[i]);
	free(section->starts);
	free(section->present);
	free(section);
}

bool is_paged(const void *byte)
{
	return section_holding(byte, 1);
}

size_t paged_bytes(void)
{
	return present_pages * getpagesize();
}
