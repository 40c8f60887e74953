/*
 * No table says where an object starts. So each word before the access is tried as a header, and so
 * is whatever a register points to. A field's value can look like a header, and so can what a dead
 * object left behind, so one counts only if something else speaks for it, and more than for any
 * other that overlaps it.
 */
#include "runtime/hotspot/headers.h"

#include "base/alloc.h"
#include "base/reader.h"
#include "runtime/hotspot/classes.h"

#define WINDOW_WORDS (SNAPSHOT_WINDOW / sizeof(uint64_t))

/* What speaks for a header. */
enum support {
	FRESH_MARK = 1, /* its mark word has no lock and no hash, as few values do */
	ADJOINED = 1, /* another with a fresh mark ends where it starts, or starts where it ends */
	IN_REGISTER = 2,
};

struct candidate {
	uint64_t start;
	struct header header;
	bool fresh;
	int support;
};

struct search {
	const struct jvm *jvm;
	const struct snapshot *snapshot;
	struct candidate found[SNAPSHOT_HEADERS + WINDOW_WORDS];
	size_t count;
};

static bool is_compact(const struct jvm *jvm)
{
	return get_static(jvm, COMPACT_HEADERS);
}

/* The flag for narrow class pointers is to go, when they are the only kind. */
uint32_t header_size(const struct jvm *jvm)
{
	if (is_compact(jvm))
		return MARK_SIZE;
	return MARK_SIZE +
	       (has_row(jvm, NARROW_KLASSES) && !get_static(jvm, NARROW_KLASSES) ? 8 : 4);
}

static uint64_t number_at(const void *bytes, size_t size, uint64_t offset, size_t width)
{
	struct reader reader = reader_of(bytes, size);

	read_bytes(&reader, offset);
	return read_unsigned(&reader, width);
}

static uint64_t klass_of(const struct jvm *jvm, const void *bytes, size_t size)
{
	uint32_t width = header_size(jvm) - MARK_SIZE;
	uint64_t stored = width ? number_at(bytes, size, MARK_SIZE, width)
				: number_at(bytes, size, 0, MARK_SIZE) >>
					  row_value(jvm, MARK_KLASS_SHIFT) % 64;

	if (!stored || width == sizeof(uint64_t))
		return stored;
	return get_static(jvm, KLASS_BASE) + (stored << get_static(jvm, KLASS_SHIFT) % 64);
}

bool parse_header(const struct jvm *jvm, const void *bytes, size_t size, struct header *header)
{
	/* Only the flag's low byte is read, and its greatest value is 256. */
	uint64_t alignment = get_static(jvm, OBJECT_ALIGNMENT) ?: 256;

	*header = (struct header){ .klass = klass_of(jvm, bytes, size) };
	if (!is_klass(jvm, header->klass))
		return false;

	uint64_t layout = get_member(jvm, header->klass, KLASS_LAYOUT);

	if (is_array_layout(layout)) {
		uint64_t length = number_at(bytes, size, header_size(jvm), sizeof(uint32_t));

		header->size = array_header_size(layout) + (length << array_element_shift(layout));
	} else if (is_mirror_klass(jvm, header->klass)) {
		header->mirrored = number_at(bytes, size, get_static(jvm, MIRROR_KLASS), 8);
		header->size = number_at(bytes, size, get_static(jvm, MIRROR_WORDS), 4) * 8;
		if (!is_klass(jvm, header->mirrored))
			header->mirrored = 0;
	} else {
		header->size = (uint32_t)layout & ~7U;
	}
	header->size = roundup(header->size, alignment);
	return header->size;
}

static bool is_fresh(const struct jvm *jvm, uint64_t mark)
{
	if (is_compact(jvm))
		mark &= (1ULL << row_value(jvm, MARK_KLASS_SHIFT) % 64) - 1;
	return (mark & ~row_value(jvm, MARK_AGE)) == MARK_UNLOCKED;
}

/* A register may point to the accessed word itself, and many values pass for a compact header. */
static bool is_in_register(const struct search *search, uint64_t start)
{
	const struct snapshot *snapshot = search->snapshot;

	if (is_compact(search->jvm) && snapshot->address - start < MARK_SIZE)
		return false;
	for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
		if (referent_of(&search->jvm->state.facts, snapshot->registers[i]) == start)
			return true;
	return false;
}

static uint64_t end_of(const struct candidate *candidate)
{
	return candidate->start + candidate->header.size;
}

/* Candidates come in the order of their addresses, but for the far ones. */
static void consider(struct search *search, uint64_t start, const uint8_t *bytes, size_t size)
{
	struct candidate *added = &search->found[search->count];
	bool follows = false;

	*added = (struct candidate){
		.start = start,
		.fresh = is_fresh(search->jvm, number_at(bytes, size, 0, MARK_SIZE)),
	};
	for (const struct candidate *old = search->found; old < added; old++) {
		if (old->start == start)
			return;
		follows |= old->fresh && end_of(old) == start;
	}
	added->support = added->fresh * FRESH_MARK + follows * ADJOINED +
			 is_in_register(search, start) * IN_REGISTER;
	if (!added->support || !parse_header(search->jvm, bytes, size, &added->header) ||
	    !is_in_heap(&search->jvm->state.facts, end_of(added) - 1))
		return;
	for (struct candidate *old = search->found; old < added; old++)
		old->support += (added->fresh && end_of(old) == start) * ADJOINED;
	search->count++;
}

static bool is_unrivalled(const struct search *search, const struct candidate *candidate)
{
	for (const struct candidate *other = search->found; other < search->found + search->count;
	     other++)
		if (other != candidate && other->start < end_of(candidate) &&
		    candidate->start < end_of(other) && other->support >= candidate->support)
			return false;
	return true;
}

uint64_t find_heap_object(const struct jvm *jvm, const struct snapshot *snapshot,
			  struct header *header)
{
	struct search search = { .jvm = jvm, .snapshot = snapshot };

	for (const struct far_header *far = snapshot->headers;
	     far < snapshot->headers + SNAPSHOT_HEADERS; far++)
		if (far->address)
			consider(&search, far->address, far->bytes, sizeof(far->bytes));
	for (size_t at = 0; at < SNAPSHOT_WINDOW; at += sizeof(uint64_t))
		consider(&search, window_start(snapshot) + at, snapshot->window + at,
			 SNAPSHOT_WINDOW - at);
	for (const struct candidate *each = search.found; each < search.found + search.count;
	     each++) {
		uint64_t offset = snapshot->address - each->start;

		if (offset >= each->header.size || !is_unrivalled(&search, each))
			continue;
		/* Only an allocation stores to a header, which may still be a dead object's. */
		if (snapshot->kind == ACCESS_STORE && offset < header_size(jvm))
			return 0;
		*header = each->header;
		return each->start;
	}
	return 0;
}
