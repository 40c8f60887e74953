/*
 * A load that leads straight to a write of the same line, as pthread_mutex_lock() reads the
 * mutex's kind before it takes the lock, only takes the miss that the write would have had.
 */
#include "arch/instruction.h"

#define MOST_INSTRUCTIONS 32

void instruction_footprint(const void *bytes, size_t size, uint32_t *access_size,
			   uint64_t *then_writes)
{
	struct instruction first, next;

	*access_size = 0;
	*then_writes = 0;
	if (!instruction_decode(&first, bytes, size, 0) || !first.memory_count)
		return;

	const struct memory_operand *own = &first.memory[0];
	uint32_t pointers = 1U << own->base | 1U << own->index;

	*access_size = own->size;
	next = first;
	for (size_t i = 0, at = 0; i < MOST_INSTRUCTIONS; i++) {
		at += next.length;
		if (next.writes & pointers || !instruction_falls_through(&next) ||
		    !instruction_decode(&next, (const char *)bytes + at, size - at, at))
			return;

		const struct memory_operand *other = &next.memory[0];
		uint64_t bit = (uint64_t)other->displacement - own->displacement + 32;

		if (next.memory_count && other->kind & ACCESS_STORE && other->base == own->base &&
		    other->index == own->index && other->scale == own->scale &&
		    other->segment == own->segment && bit < 64)
			*then_writes |= byte_mask(bit, other->size);
	}
}
