#include "symbols/data/inferred.h"

#include "sample.h"

/* Allocators give this much alignment whether or not they were asked for more. */
#define SURE_ALIGNMENT 16

static bool is_likely(const struct inferred *inferred, int which, int64_t position,
		      uint64_t positions)
{
	const struct hop *root = inferred->routes[which].hops;
	int64_t distance = root->start - inferred->routes[!which].hops->start;
	uint64_t partner = position + distance;
	bool aligned = (position + root->start) % SURE_ALIGNMENT == 0;

	if (root->type->alignment >= SURE_ALIGNMENT && distance % SURE_ALIGNMENT)
		return aligned;
	/* The other field was used too, and the two cannot be the ends of neighbouring objects. */
	return partner < MAX_LINE_SIZE && positions >> partner & 1 &&
	       (root->size > 2 * labs(distance) || aligned);
}

const struct route *inferred_route(const struct inferred *inferred, int64_t position,
				   uint64_t positions)
{
	if (inferred->count == 1)
		return inferred->routes;

	bool second = is_likely(inferred, 1, position, positions);

	return is_likely(inferred, 0, position, positions) != second ? &inferred->routes[second]
								     : NULL;
}
