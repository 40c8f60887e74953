#include "base/table.h"

#include <stdbool.h>
#include <string.h>
#include <sys/random.h>

#include "base/alloc.h"

#define FIRST_SLOT_COUNT 16
/* So few rows stay in the cache, and are not worth a prefetch. */
#define CACHED_ROWS 1024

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

#pragma GCC unroll 4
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

/* Keys are a few words, just written, for which memcmp()'s wide loads would stall. */
static bool keys_equal(const unsigned char *a, const unsigned char *b, size_t size)
{
#pragma GCC unroll 4
	for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t)) {
		if (memcmp(a, b, sizeof(uint64_t)) != 0)
			return false;
		a += sizeof(uint64_t);
		b += sizeof(uint64_t);
	}
	if (size == sizeof(uint32_t))
		return !memcmp(a, b, sizeof(uint32_t));
	return !size || !memcmp(a, b, size);
}

/*
 * The bits of a slot that an id does not need hold part of the key's hash, so a search seldom
 * misses the cache on a row that is not the one it wants.
 */
static uint32_t tag_of(const struct table *table, uint64_t hash)
{
	return hash >> 32 & -table->slot_count;
}

static uint32_t id_in(const struct table *table, uint32_t slot)
{
	return slot & (table->slot_count - 1);
}

static uint32_t *first_slot(const struct table *table, uint64_t hash)
{
	return &table->slots[hash & (table->slot_count - 1)];
}

/* The slot that holds the key's id, or the empty one where it belongs. */
static uint32_t *slot_of(const struct table *table, const void *key, size_t key_size, uint64_t hash)
{
	for (uint64_t at = hash;; at++) {
		uint32_t *slot = first_slot(table, at);
		uint32_t id = id_in(table, *slot);

		if (!id || (*slot - id == tag_of(table, hash) &&
			    keys_equal(table_row(table, id), key, key_size)))
			return slot;
	}
}

/* The first row with the hash's tag, which nearly always has the key; or 0. */
static uint32_t likely_id(const struct table *table, uint64_t hash)
{
	for (uint64_t at = hash;; at++) {
		uint32_t slot = *first_slot(table, at), id = id_in(table, slot);

		if (!id || slot - id == tag_of(table, hash))
			return id;
	}
}

/* Starts to fetch the slots of several rows, so that the cache misses overlap. */
static void hash_batch(const struct table *table, const char *rows, size_t count, size_t key_size,
		       uint64_t *hashes)
{
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_bytes(rows + i * table->row_size, key_size);
		__builtin_prefetch(first_slot(table, hashes[i]));
	}
}

static void index_batch(struct table *table, uint32_t first, uint32_t count)
{
	uint64_t hashes[TABLE_BATCH];

	hash_batch(table, table_row(table, first), count, table->key_size, hashes);
	for (uint32_t i = 0; i < count; i++)
		*slot_of(table, table_row(table, first + i), table->key_size, hashes[i]) =
			tag_of(table, hashes[i]) | (first + i);
}

static void grow(struct table *table)
{
	table->slot_count *= 2;
	table->rows = xreallocarray(table->rows, table->slot_count / 2 + 1, table->row_size);
	free(table->slots);
	table->slots = xcalloc(table->slot_count, sizeof(*table->slots));
	for (uint32_t id = 1; id <= table->count; id += TABLE_BATCH)
		index_batch(table, id, MIN(TABLE_BATCH, table->count - id + 1));
}

uint32_t table_find(const struct table *table, const void *key)
{
	return id_in(table,
		     *slot_of(table, key, table->key_size, hash_bytes(key, table->key_size)));
}

static __attribute__((noinline)) uint32_t add_row(struct table *table, const void *row,
						  uint64_t hash, uint32_t *slot)
{
	if (table->count == table->slot_count / 2) {
		grow(table);
		slot = slot_of(table, row, table->key_size, hash);
	}
	memcpy(table_row(table, ++table->count), row, table->row_size);
	*slot = tag_of(table, hash) | table->count;
	return table->count;
}

static uint32_t intern_hashed(struct table *table, const void *row, size_t key_size, uint64_t hash)
{
	uint32_t *slot = slot_of(table, row, key_size, hash);

	return *slot ? id_in(table, *slot) : add_row(table, row, hash, slot);
}

__attribute__((flatten)) uint32_t table_intern(struct table *table, const void *row)
{
	return intern_hashed(table, row, table->key_size, hash_bytes(row, table->key_size));
}

static void intern_batch(struct table *table, const char *rows, size_t count, size_t key_size,
			 uint32_t *ids)
{
	uint64_t hashes[TABLE_BATCH];

	hash_batch(table, rows, count, key_size, hashes);
	for (size_t i = 0; table->count > CACHED_ROWS && i < count; i++) {
		const char *likely = table_row(table, likely_id(table, hashes[i]));

		__builtin_prefetch(likely);
		__builtin_prefetch(likely + key_size - 1);
	}
	for (size_t i = 0; i < count; i++)
		ids[i] = intern_hashed(table, rows + i * table->row_size, key_size, hashes[i]);
}

/* The usual sizes of key each get code of their own, without loops over the key. */
__attribute__((flatten)) void table_intern_batch(struct table *table, const void *rows,
						 size_t count, uint32_t *ids)
{
	if (table->key_size == 16)
		intern_batch(table, rows, count, 16, ids);
	else if (table->key_size == 24)
		intern_batch(table, rows, count, 24, ids);
	else if (table->key_size == 32)
		intern_batch(table, rows, count, 32, ids);
	else
		intern_batch(table, rows, count, table->key_size, ids);
}

uint32_t *table_ranking(const struct table *table,
			int (*compare)(const void *left, const void *right, void *context),
			void *context)
{
	uint32_t *ids = xcalloc(table->count, sizeof(*ids));

	table_for_each(id, table)
		ids[id - 1] = id;
	qsort_r(ids, table->count, sizeof(*ids), compare, context);
	return ids;
}
