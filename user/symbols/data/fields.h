/* Writing names into a profile's fields and parts. Positions are from the line's first byte. */
#pragma once

#include "profile/profile.h"
#include "symbols/types/route.h"

/* The field at the end of a route, some of whose bytes must be on the line. */
uint32_t add_route_field(struct profile *profile, uint32_t line, const struct route *route);

/* A variable that is known only by its symbol. */
struct bare_symbol {
	const char *name;
	int64_t start, size;
};

/* The field for `size` bytes of it at `position`; a size of 0 stands for all of it. */
uint32_t add_symbol_field(struct profile *profile, uint32_t line, const struct bare_symbol *symbol,
			  int64_t position, int64_t size);
