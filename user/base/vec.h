/* A growable array. All zeros is empty; `autofree` on a local one frees its items. */
#pragma once

#include "base/alloc.h"

#define VEC(type)                       \
	struct {                        \
		typeof(type) *items;    \
		size_t count, capacity; \
	}

/* Appends the value and gives its address, which holds until the next push. */
#define vec_push(vec, ...)                                                                        \
	({                                                                                        \
		__auto_type vec_ = (vec);                                                         \
		if (vec_->count == vec_->capacity) {                                              \
			vec_->capacity = vec_->capacity ? vec_->capacity * 2 : 8;                 \
			vec_->items =                                                             \
				xreallocarray(vec_->items, vec_->capacity, sizeof(*vec_->items)); \
		}                                                                                 \
		vec_->items[vec_->count] = (__VA_ARGS__);                                         \
		&vec_->items[vec_->count++];                                                      \
	})

#define vec_for_each(item, vec)                                                                \
	for (__auto_type(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; \
	     (item)++)

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
