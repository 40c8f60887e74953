/* What the program headers and unwind tables of a file say. binary_names.c has the rest. */
#include <dwarf.h>

#include "symbols/elf/binary_private.h"
#include "symbols/elf/elf_summary.h"

#define KEPT_BINARIES 32

struct binary *binary_create(int fd, const char *path, const struct origin *origin,
			     struct search *search)
{
	static uint64_t made;
	struct elf_summary summary;

	if (!elf_summarize(fd, &summary) || !summary.segment_count)
		return NULL;

	struct binary *binary = xcalloc(1, sizeof(*binary));

	*binary = (struct binary){ .fd = fd,
				   .path = path,
				   .origin = origin,
				   .search = search,
				   .serial = ++made,
				   .arch = arch_from_elf(summary.machine),
				   .build_id = summary.id,
				   .is_go = summary.is_go,
				   .unwind_index = summary.unwind_index,
				   .has_code = summary.has_code,
				   .debug_files = { .separate = -1, .shared = -1 } };
	for (uint32_t i = 0; i < summary.segment_count; i++)
		vec_push(&binary->segments, summary.segments[i]);
	return binary;
}

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	binary_drop_names(binary);
	close_indirect(&binary->debug_files.separate);
	close_indirect(&binary->debug_files.shared);
	free(binary->debug_files.missing);
	symtab_deinit(&binary->bounds);
	if (binary->cfi)
		dwarf_cfi_end(binary->cfi);
	vec_free(&binary->segments);
	elf_end(binary->elf);
	free(binary);
}

/* The worker's copy of a binary. It takes the descriptors that it needs. */
static struct binary *copy_of(uint64_t serial, int fds[PACKET_FDS])
{
	static struct binary *kept[KEPT_BINARIES];
	static size_t made;
	struct binary **slot = NULL;

	for (size_t i = 0; i < KEPT_BINARIES; i++)
		if (kept[i] && kept[i]->serial == serial)
			slot = &kept[i];
	if (!slot) {
		slot = &kept[made++ % KEPT_BINARIES];
		if (*slot)
			close((*slot)->fd);
		binary_destroy(*slot);
		*slot = binary_create(take_fd(fds[0]), "", NULL, NULL);
		if (!*slot)
			_exit(EXIT_FAILURE);
		(*slot)->serial = serial;
	}
	if ((*slot)->debug_files.separate < 0)
		(*slot)->debug_files.separate = take_fd(fds[1]);
	return *slot;
}

static void warn_of_failure(struct binary *binary, const char *cause)
{
	search_warn(binary->search, "the symbols and unwind tables of %s could not be read: %s.",
		    binary->path, cause);
}

struct query_file binary_for_query(struct binary *binary)
{
	return (struct query_file){ binary,
				    binary->serial,
				    { binary->fd, binary->debug_files.separate },
				    copy_of,
				    warn_of_failure };
}

bool binary_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &binary->segments) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

/* lld and mold put several segments in one page of the file, so the offset alone is ambiguous. */
bool binary_bias(const struct binary *binary, uint64_t start, uint64_t size, uint64_t offset,
		 uint64_t *bias)
{
	vec_for_each(segment, &binary->segments) {
		if (segment->p_flags & PF_X && segment->p_offset < offset + size &&
		    offset < segment->p_offset + segment->p_filesz) {
			*bias = start - offset + segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const GElf_Phdr *binary_segment(const struct binary *binary, uint64_t address, uint64_t size)
{
	vec_for_each(segment, &binary->segments)
		if (address - segment->p_vaddr < segment->p_memsz ||
		    segment->p_vaddr - address < size)
			return segment;
	return NULL;
}

const struct arch *binary_arch(const struct binary *binary)
{
	return binary->arch;
}

bool binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size)
{
	if (!binary->arch->decode)
		return false;
	vec_for_each(segment, &binary->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (into < segment->p_filesz && size <= segment->p_filesz - into)
			return pread(binary->fd, bytes, size, segment->p_offset + into) ==
			       (ssize_t)size;
	}
	return false;
}

/* .eh_frame_hdr and the start of an FDE, in the one encoding that linkers write. */
struct index_header {
	uint8_t version, frames_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
};

struct index_entry {
	int32_t start, description; /* from the header */
};

struct description {
	uint32_t length, common;
	int32_t start; /* from this member */
	uint32_t size;
};

/* The last entry that starts at or before `address`. */
static bool search_unwind_index(struct binary *binary, uint64_t address, struct index_entry *found)
{
	uint64_t base = binary->unwind_index.p_vaddr, low = 0;
	struct index_header header;
	struct index_entry entry;

	if (!binary->unwind_index.p_filesz || !binary_read(binary, base, &header, sizeof(header)) ||
	    header.version != 1 || header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (uint64_t high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2;

		if (!binary_read(binary, base + sizeof(header) + middle * sizeof(entry), &entry,
				 sizeof(entry)))
			return false;
		if (base + entry.start <= address) {
			*found = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low;
}

bool binary_unwind_entry(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	uint64_t base = binary->unwind_index.p_vaddr;
	struct description description;
	struct index_entry entry = {};

	if (!search_unwind_index(binary, address, &entry))
		return false;

	uint64_t at = base + entry.description, first = base + entry.start;

	if (!binary_read(binary, at, &description, sizeof(description)) ||
	    at + offsetof(struct description, start) + description.start != first ||
	    address - first >= description.size)
		return false;
	*start = first;
	*end = first + description.size;
	return true;
}

static size_t answer_function(const struct query *query, void *answer)
{
	struct binary *binary = query->file.binary;
	struct bounds *found = answer;

	if (binary_unwind_entry(binary, query->address, &found->start, &found->end))
		return sizeof(*found);
	if (!binary->has_bounds) {
		binary->has_bounds = true;
		symtab_add_plain(&binary->bounds, binary_elf(binary));
		symtab_seal(&binary->bounds);
	}

	const struct symtab_entry *entry = symtab_find(&binary->bounds, query->address);

	if (entry) {
		found->start = entry->symbol.address;
		found->end = found->start + entry->symbol.size;
	}
	return sizeof(*found);
}

static enum query_status find_function(struct binary *binary, uint64_t address, bool urgent,
				       uint64_t *start, uint64_t *end)
{
	struct query query = { answer_function, binary_for_query(binary), .address = address,
			       .urgent = urgent };
	struct bounds found = {};

	for (size_t i = 0; i < RECENT_FUNCTIONS && !bounds_hold(&found, address); i++)
		found = binary->recent[i];
	if (!bounds_hold(&found, address)) {
		if (query_run(&query, &found, sizeof(found)) == QUERY_LATE)
			return QUERY_LATE;
		if (!bounds_hold(&found, address))
			return QUERY_FAILED;
		binary->recent[binary->recent_count++ % RECENT_FUNCTIONS] = found;
	}
	*start = found.start;
	*end = found.end;
	return QUERY_ANSWERED;
}

bool binary_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	return find_function(binary, address, false, start, end) == QUERY_ANSWERED;
}

enum query_status binary_function_now(struct binary *binary, uint64_t address, uint64_t *start,
				      uint64_t *end)
{
	return find_function(binary, address, true, start, end);
}

Elf *binary_elf(struct binary *binary)
{
	binary->elf = binary->elf ?: elf_open(binary->fd, ELF_C_READ);
	return binary->elf;
}

int binary_open_named(struct binary *binary, const char *path)
{
	return search_path(binary->search, binary->origin, path);
}

int binary_open_source(struct binary *binary, const char *path)
{
	return search_source(binary->search, binary->origin, &binary->build_id, path);
}
