#include "arch/slots.h"

#include "arch/instruction.h"

/* How far past an address in the frame a callee that was given it is taken to write. */
#define ESCAPE_REACH 64

void slots_init(struct slots *slots)
{
	*slots = (struct slots){};
	table_init(&slots->escapes.table, sizeof(struct slot), sizeof(struct slot));
}

void slots_deinit(struct slots *slots)
{
	table_deinit(&slots->escapes.table);
}

bool slot_overlaps(struct slot slot, struct slot address, unsigned int size)
{
	uint64_t distance = slot.offset - address.offset;

	return slot.base == address.base && (distance < size || -distance < WORD_SIZE);
}

int slots_find(const struct slots *slots, struct slot slot)
{
	for (int i = 0; i < slots->count; i++)
		if (slots->items[i].base == slot.base && slots->items[i].offset == slot.offset)
			return i;
	return -1;
}

int slots_add(struct slots *slots, struct slot slot)
{
	int known = slots_find(slots, slot);

	if (known >= 0 || slots->count == MAX_SLOTS)
		return known;
	slots->items[slots->count] = slot;
	table_for_each(id, &slots->escapes)
		slots->escaped[slots->count] |=
			slot_overlaps(slot, slots->escapes.rows[id], ESCAPE_REACH);
	return slots->count++;
}

void slots_escape(struct slots *slots, struct slot address)
{
	table_intern(&slots->escapes.table, &address);
	for (int i = 0; i < slots->count; i++)
		slots->escaped[i] |= slot_overlaps(slots->items[i], address, ESCAPE_REACH);
}
