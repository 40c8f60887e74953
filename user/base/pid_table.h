/*
 * Records by pid. The table is a pointer to one of them, or NULL while it is empty. A record is any
 * struct with the members `uint32_t pid` and `UT_hash_handle hh`, and never moves.
 */
#pragma once

#include <uthash.h>

#include "base/alloc.h"

/* NULL if there is none. */
#define pid_table_find(table, wanted)                              \
	({                                                         \
		uint32_t key_ = (wanted);                          \
		typeof(table) found_;                              \
                                                                   \
		HASH_FIND(hh, table, &key_, sizeof(key_), found_); \
		found_;                                            \
	})

/* The record, added as zeros if it is new. */
#define pid_table_get(table, wanted)                                             \
	({                                                                       \
		typeof(table) record_ = pid_table_find(table, wanted);           \
                                                                                 \
		if (!record_) {                                                  \
			record_ = xcalloc(1, sizeof(*record_));                  \
			record_->pid = (wanted);                                 \
			HASH_ADD(hh, table, pid, sizeof(record_->pid), record_); \
		}                                                                \
		record_;                                                         \
	})

#define pid_table_free(table)                           \
	({                                              \
		typeof(table) record_ = (table), next_; \
                                                        \
		HASH_CLEAR(hh, table);                  \
		for (; record_; record_ = next_) {      \
			next_ = record_->hh.next;       \
			free(record_);                  \
		}                                       \
	})
