#include "base/table.h"

#include <string.h>
#include <sys/random.h>

#include "base/alloc.h"

#define FIRST_SLOT_COUNT 16

static uint64_t hash_seed;

static void __attribute__((constructor)) choose_hash_seed(void)
{
	if (getrandom(&hash_seed, sizeof(hash_seed), GRND_INSECURE) < 0)
		hash_seed = (uintptr_t)&hash_seed;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const unsigned char *at = bytes;
	uint64_t hash = hash_seed + size, word;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *at++;
	return mix(hash, word);
}

void table_init(struct table *table, size_t row_size, size_t key_size)
{
	*table = (struct table){
		.rows = xcalloc(FIRST_SLOT_COUNT / 2 + 1, row_size),
		.row_size = row_size,
		.key_size = key_size,
		.slot_count = FIRST_SLOT_COUNT,
		.slots = xcalloc(FIRST_SLOT_COUNT, sizeof(*table->slots)),
	};
}

void table_deinit(struct table *table)
{
	free(take(table->rows));
	free(take(table->slots));
	table->count = 0;
}

void table_clear(struct table *table)
{
	table_deinit(table);
	table_init(table, table->row_size, table->key_size);
}

/* The slot that holds the key's id, or the empty one where it belongs. */
static uint32_t *slot_of(const struct table *table, const void *key)
{
	for (uint64_t at = hash_bytes(key, table->key_size);; at++) {
		uint32_t *slot = &table->slots[at & (table->slot_count - 1)];

		if (!*slot || !memcmp(table_row(table, *slot), key, table->key_size))
			return slot;
	}
}

static void grow(struct table *table)
{
	table->slot_count *= 2;
	table->rows = xreallocarray(table->rows, table->slot_count / 2 + 1, table->row_size);
	free(table->slots);
	table->slots = xcalloc(table->slot_count, sizeof(*table->slots));
	for (uint32_t id = 1; id <= table->count; id++)
		*slot_of(table, table_row(table, id)) = id;
}

uint32_t table_find(const struct table *table, const void *key)
{
	return *slot_of(table, key);
}

uint32_t table_intern(struct table *table, const void *row)
{
	uint32_t *slot = slot_of(table, row);

	if (*slot)
		return *slot;
	if (table->count == table->slot_count / 2) {
		grow(table);
		slot = slot_of(table, row);
	}
	memcpy(table_row(table, ++table->count), row, table->row_size);
	return *slot = table->count;
}
