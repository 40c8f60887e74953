/* The first bytes of a Java object: its mark word, its class, and an array's length. */
#pragma once

#include "runtime/hotspot/tables.h"

#define MARK_SIZE 8
/* The low bits of a mark word say how the object is locked. */
#define MARK_LOCK_MASK 3
#define MARK_UNLOCKED 1
#define MARK_MONITOR 2

/* In bytes, less an array's length. A compact header has the class in its mark. */
uint32_t header_size(const struct jvm *jvm);

struct header {
	uint64_t klass;
	uint64_t mirrored; /* the class whose static fields it holds; or 0 */
	uint64_t size;	   /* of the object */
};

/* False unless the bytes have a valid class. */
bool parse_header(const struct jvm *jvm, const void *bytes, size_t size, struct header *header);

/* The start of the object in the heap that was accessed, with its header; 0 if that is in doubt. */
uint64_t find_heap_object(const struct jvm *jvm, const struct snapshot *snapshot,
			  struct header *header);
