#include "runtime/memory.h"

#include <string.h>

#include "base/alloc.h"

void memory_init(struct memory *memory, typeof(memory->fetch) fetch)
{
	memory->fetch = fetch;
	table_init(&memory->pages.table, sizeof(struct memory_page), sizeof(uint64_t));
}

void memory_deinit(struct memory *memory)
{
	table_for_each(id, &memory->pages)
		free(memory->pages.rows[id].bytes);
	table_deinit(&memory->pages.table);
}

static const uint8_t *page_at(struct memory *memory, uint64_t address)
{
	uint32_t id = table_find(&memory->pages.table, &address);

	/* Most of what is read through a null pointer ends here. */
	if (id || !address)
		return memory->pages.rows[id].bytes;

	autofree uint8_t *bytes = xreallocarray(NULL, MEMORY_PAGE, 1);
	uint8_t *kept = memory->fetch(memory, address, bytes) ? take(bytes) : NULL;

	return table_get(&memory->pages, address, kept)->bytes;
}

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t skipped = (address + done) % MEMORY_PAGE;
		const uint8_t *page = page_at(memory, address + done - skipped);

		if (!page) {
			memset(bytes, 0, size);
			return false;
		}
		part = MIN(size - done, MEMORY_PAGE - skipped);
		memcpy((uint8_t *)bytes + done, page + skipped, part);
	}
	return true;
}

uint64_t memory_number(struct memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	memory_read(memory, address, &number, MIN(size, sizeof(number)));
	return number;
}

void memory_string(struct memory *memory, uint64_t address, char *text, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, MEMORY_PAGE - (address + done) % MEMORY_PAGE);
		if (!memory_read(memory, address + done, text + done, part))
			break;
		if (memchr(text + done, '\0', part))
			return;
	}
	text[0] = '\0';
}
