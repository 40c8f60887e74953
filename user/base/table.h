/*
 * An array of fixed-size rows with a hash index. A row begins with its key, which must hold no
 * padding. Ids count up from 1 and never change; row 0 is all zeros, and stands for "none".
 * Adding a row may move them all, so keep ids, not pointers.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table {
	void *rows;
	uint32_t count; /* the highest id */
	uint32_t row_size, key_size;
	uint32_t slot_count; /* a power of two; there is room for half as many rows */
	uint32_t *slots;
};

/* A table whose `rows` have a type. Pass `&name.table` to the functions below. */
#define TABLE(type)                         \
	union {                             \
		struct table table;         \
		struct {                    \
			typeof(type) *rows; \
			uint32_t count;     \
		};                          \
	}

#define table_for_each(id, typed) for (uint32_t(id) = 1; (id) <= (typed)->count; (id)++)

void table_init(struct table *table, size_t row_size, size_t key_size);
void table_deinit(struct table *table);
void table_clear(struct table *table);

/* The id of the row that begins with `key`, or 0. */
uint32_t table_find(const struct table *table, const void *key);

/* The id of the row with `row`'s key. If there is none, the whole of `row` is added. */
uint32_t table_intern(struct table *table, const void *row);

#define TABLE_BATCH 32

/* table_intern() for each of up to TABLE_BATCH rows. Quicker on a table that outgrows the cache. */
void table_intern_batch(struct table *table, const void *rows, size_t count, uint32_t *ids);

/* Every id, in the order of a qsort_r() comparator of ids. The caller frees them. */
uint32_t *table_ranking(const struct table *table,
			int (*compare)(const void *left, const void *right, void *context),
			void *context);

static inline void *table_row(const struct table *table, uint32_t id)
{
	return (char *)table->rows + (size_t)id * table->row_size;
}

/* The id, or the address, of the row with these designated initializers, added if it is new. */
#define table_id(typed, ...) table_intern(&(typed)->table, &(typeof(*(typed)->rows)){ __VA_ARGS__ })
#define table_get(typed, ...) \
	((typeof((typed)->rows))table_row(&(typed)->table, table_id(typed, __VA_ARGS__)))

/* Seeded anew in each process, so that a file cannot choose keys that collide. */
uint64_t hash_bytes(const void *bytes, size_t size);
