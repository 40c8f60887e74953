#include "symbols/data/pointee.h"

#include <string.h>

#include "arch/sum.h"

bool pointee_route(const struct pointee *pointee, int64_t size, enum descent descent,
		   struct route *route)
{
	route_init(route, &pointee->root, 0);
	if (!route_descend(route, pointee->offset, size, descent) ||
	    !route_index(route, pointee->stride, pointee->reach))
		return false;

	const struct hop *end = route_end(route);

	if (pointee->offset + size <= end->start + end->size ||
	    (end->member && end->member->bitfield_bytes))
		return true;
	/* One access may take in several fields, but bytes read as words are raw storage. */
	return pointee->offset == end->start && (end->member || end->size > 1);
}

bool pointee_split(const struct pointee *pointee, int64_t size, struct route routes[2])
{
	struct pointee first = { .root = pointee->root, .offset = pointee->offset }, second = first;

	second.offset += pointee->reach;
	return pointee->reach && pointee->reach == pointee->stride &&
	       pointee_route(&first, size, TO_FIELD, &routes[0]) &&
	       pointee_route(&second, size, TO_FIELD, &routes[1]);
}

static bool makes_sense(const struct pointee *pointee, int64_t size, bool may_split)
{
	struct route routes[2];

	return pointee_route(pointee, size, TO_SCALAR, routes) ||
	       pointee_route(pointee, size, TO_FIELD, routes) ||
	       (may_split && pointee_split(pointee, size, routes));
}

static int telling(const struct pointee *pointee)
{
	return type_is_own(pointee->root.type) * 4 + !!pointee->stride * 2 + !!pointee->root.name;
}

static int compare_guesses(const void *left, const void *right)
{
	const struct pointee *a = left, *b = right;

	return COMPARE(b->root.kind == ROOT_VARIABLE, a->root.kind == ROOT_VARIABLE)
		       ?: COMPARE(b->root.type->size, a->root.type->size)
		       ?: COMPARE(telling(b), telling(a))
		       ?: strcmp(a->root.name ?: "", b->root.name ?: "");
}

enum nesting {
	NESTING_INSIDE,
	NESTING_STORED, /* in bytes or a union, which could hold anything */
	NESTING_NONE,
};

static enum nesting nesting(const struct pointee *outer, const struct pointee *inner, int64_t size)
{
	struct route route;

	route_init(&route, &outer->root, 0);
	route_descend(&route, outer->offset, size, TO_SCALAR);
	if (route_passes(&route, inner->root.type, outer->offset - inner->offset))
		return NESTING_INSIDE;
	for (int i = 0; i < route.count; i++)
		if ((route.hops[i].type->kind == TYPE_UNION || type_is_bytes(route.hops[i].type)) &&
		    route.hops[i].start <= outer->offset - inner->offset)
			return NESTING_STORED;
	return NESTING_NONE;
}

bool pointee_choose(pointee_list *guesses, int64_t size, bool may_split, struct pointee *best)
{
	bool found = false;

	vec_for_each(guess, guesses)
		type_complete(guess->root.type);
	vec_sort(guesses, compare_guesses);
	vec_for_each(guess, guesses) {
		if (!makes_sense(guess, size, may_split))
			continue;
		if (!found) {
			*best = *guess;
			found = true;
			continue;
		}

		enum nesting inward = nesting(best, guess, size);

		if (inward == NESTING_INSIDE)
			continue;
		if (nesting(guess, best, size) != NESTING_INSIDE) {
			if (!type_is_own(guess->root.type))
				continue;
			if (inward == NESTING_NONE && type_holds_own(best->root.type))
				return false;
		}
		*best = *guess;
	}
	return found;
}

bool pointee_merge(struct pointee *pointee, const struct pointee *other, bool repeats)
{
	int64_t last = MAX(pointee->offset + pointee->reach, other->offset + other->reach);

	if (!type_equal(pointee->root.type, other->root.type))
		return false;
	if (pointee->root.kind != other->root.kind ||
	    strcmp(pointee->root.name ?: "", other->root.name ?: "") != 0)
		pointee->root = (struct root){ .kind = ROOT_POINTEE, .type = other->root.type };
	pointee->in_image &= other->in_image;
	pointee->stride = common_stride(common_stride(pointee->stride, other->stride),
					pointee->offset - other->offset);
	if (!repeats) {
		pointee->offset = MIN(pointee->offset, other->offset);
		pointee->reach = last - pointee->offset;
	}
	return true;
}
