/* The objects on one line, and the names that they give to its bytes. */
#pragma once

#include "symbols/data/fields.h"
#include "symbols/types/program.h"

/* Positions are from the line's first byte. */
struct placed_object {
	struct route route; /* ends at the outermost hop whose start is known; empty for a symbol */
	struct bare_symbol symbol;
	int64_t start, end;
	uint64_t support; /* samples of the accesses that showed it; 0 for a variable */
	uint64_t samples; /* of the accesses that it named */
	uint64_t against; /* samples of stores that do not fit it */
	uint64_t used;	  /* a mask of where the accesses that showed it start */
	bool aliased;	  /* pointers of several names reached it, so none of them names it */
	bool dropped;
	bool nested; /* in a union of another object, with which its route starts */
};

struct placement {
	struct profile *profile;
	uint32_t line;
	VEC(struct placed_object) objects;
	uint64_t named; /* a mask of the bytes that have a field */
};

void placement_deinit(struct placement *placement);

/* `line_address` is in the same terms as the variable's. */
void place_variable(struct placement *placement, const struct variable *variable,
		    uint64_t line_address);
void place_symbol(struct placement *placement, const struct bare_symbol *symbol);

/* For an access that starts at `position`, and whose inferred route has it at 0. */
void place_inferred(struct placement *placement, const struct route *route, int64_t position,
		    uint64_t samples);

/* Once all are placed, for a store whose own code does not tell what it wrote. */
void placement_check_store(struct placement *placement, int64_t position, int64_t size,
			   uint64_t samples);

/* Once all are placed: drops objects that are part of another, or that contradict one. */
void placement_drop_conflicts(struct placement *placement);

/* The field of an access, or 0. */
uint32_t placement_name(struct placement *placement, int64_t position, int64_t size,
			uint64_t samples);

/* Once the accesses are named: adds fields for the other bytes, and the line's data and type. */
void placement_finish(struct placement *placement);
