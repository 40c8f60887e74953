/*
 * The mappings of an address space at one moment. Copies share all that they have in common, so a
 * fork costs nothing, and keeping the state from before a change costs a logarithm. NULL is empty.
 */
#pragma once

#include <stddef.h>

#include "symbols/proc/mapping.h"

struct space;
struct image;

struct region {
	struct mapping mapping;
	uint64_t since;	     /* it is not known to have been there any earlier */
	struct image *image; /* NULL for anonymous memory */
	unsigned int references;
	char path[];
};

struct space *space_copy(struct space *space);
void space_release(struct space *space);

/* Each replaces what it overlaps, in this copy alone. */
void space_map(struct space **space, const struct mapping *mapping, uint64_t since,
	       struct image *image);
void space_unmap(struct space **space, uint64_t start, uint64_t end);

/* The last region that starts at or below `address`, and the first that ends above it; or NULL. */
const struct region *space_below(const struct space *space, uint64_t address);
const struct region *space_above(const struct space *space, uint64_t address);

static inline const struct region *space_find(const struct space *space, uint64_t address)
{
	const struct region *region = space_below(space, address);

	return region && address < region->mapping.end ? region : NULL;
}
