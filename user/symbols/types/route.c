#include "symbols/types/route.h"

#include "arch/instruction.h"

/* Unions within unions could otherwise take exponential time. */
#define MAX_VISITS 4096

struct route_search {
	struct route *route;
	int64_t position, size;
	enum descent descent;
	int visits;
};

static bool descend(struct route_search *search);

void route_cut(struct route *route, int count)
{
	route->count = count;
	route->last_bitfield = NULL;
	route->last_index = 0;
}

void route_init(struct route *route, const struct root *root, int64_t start)
{
	route->root = *root;
	route_cut(route, 1);
	route->hops[0] = (struct hop){ .type = root->type,
				       .start = start,
				       .size = type_complete(root->type)->size };
}

/* A flexible array has no end, and nor has a struct that ends in one. */
static bool is_open_ended(struct type *type)
{
	for (int depth = 0; depth < MAX_TYPE_DEPTH; depth++) {
		if (type->kind != TYPE_STRUCT || !type_complete(type)->members.count)
			break;
		type = type->members.items[type->members.count - 1].type;
	}
	return type->kind == TYPE_ARRAY && !type->size &&
	       (type->language == LANGUAGE_C || type->language == LANGUAGE_CXX);
}

static bool try_hop(struct route_search *search, struct hop hop)
{
	struct route *route = search->route;

	route->hops[route->count++] = hop;
	if (descend(search))
		return true;
	route->count--;
	return false;
}

static bool try_member(struct route_search *search, const struct member *member)
{
	const struct hop *outer = route_end(search->route);
	const struct type *record = outer->type;
	struct hop hop = { .type = member->type,
			   .member = member,
			   .start = outer->start + member->offset };

	if (search->position < hop.start)
		return false;
	hop.size = member->bitfield_bytes ?: member->type->size ?: type_complete(member->type)->size;
	if (search->position >= hop.start + hop.size &&
	    (member != &record->members.items[record->members.count - 1] ||
	     !is_open_ended(member->type)))
		return false;
	return try_hop(search, hop);
}

/* One access takes in every bitfield that shares its bytes. */
static void add_bitfields(struct route_search *search, const struct hop *record)
{
	struct route *route = search->route;
	struct hop *end = route_end(route);
	const struct member *limit = record->type->members.items + record->type->members.count;
	int64_t past = search->position + MAX(search->size, 1);

	for (const struct member *next = end->member + 1; next < limit; next++) {
		int64_t start = record->start + next->offset;

		if (!next->bitfield_bytes || start >= past)
			break;
		route->last_bitfield = next;
		end->size = MAX(end->size, start + next->bitfield_bytes - end->start);
	}
}

static bool enter_struct(struct route_search *search, const struct hop *record)
{
	vec_for_each(member, &record->type->members) {
		if (!try_member(search, member))
			continue;
		if (member->bitfield_bytes)
			add_bitfields(search, record);
		return true;
	}
	return false;
}

/* How well a member of a union explains the access: 0 not at all, 1 as padding would. */
static int union_fit(struct route_search *search, const struct member *member)
{
	struct route *route = search->route;
	int count = route->count, fit = 0;

	if (try_member(search, member)) {
		const struct hop *end = route_end(route);
		bool exact = end->start == search->position && end->size == search->size;

		fit = exact ? 3 : type_is_bytes(member->type) ? 1 : 2;
	}
	route_cut(route, count);
	return fit;
}

/* Stops at the union itself unless one member fits better than all others. */
static bool enter_union(struct route_search *search, const struct hop *record)
{
	const struct member *best = NULL;
	int best_fit = 0;

	vec_for_each(member, &record->type->members) {
		int fit = union_fit(search, member);

		if (fit >= best_fit)
			best = fit > best_fit ? member : NULL;
		best_fit = MAX(best_fit, fit);
	}
	return best ? try_member(search, best) : best_fit > 0;
}

static struct hop element_at(const struct hop *array, int64_t position)
{
	struct type *element = array->type->target;
	int64_t index = (position - array->start) / element->size;

	return (struct hop){ .type = element,
			     .start = array->start + index * element->size,
			     .size = element->size,
			     .index = index };
}

static bool descend(struct route_search *search)
{
	const struct hop *hop = route_end(search->route);
	struct type *type = hop->type;
	bool inside = search->position < hop->start + hop->size;

	if (search->route->count == MAX_TYPE_DEPTH || ++search->visits > MAX_VISITS)
		return inside;
	if (type->kind == TYPE_ARRAY)
		return type->target->size && try_hop(search, element_at(hop, search->position));
	if (!type_is_record(type))
		return inside;
	if (!type_complete(type)->members.count)
		return inside && type->hides_members;
	if (type->role == ROLE_WRAPPER && search->descent == TO_FIELD && !type_holds_own(type))
		return inside;
	if (type->kind == TYPE_UNION ? enter_union(search, hop) : enter_struct(search, hop))
		return true;
	return inside && type->hides_members;
}

bool route_descend(struct route *route, int64_t position, int64_t size, enum descent descent)
{
	struct route_search search = { route, position, size, descent, 0 };
	const struct hop *end = route_end(route);

	if (position < end->start || position > MAX_TYPE_SIZE ||
	    (position >= end->start + end->size && !is_open_ended(end->type)))
		return false;
	return descend(&search);
}

static bool seek(struct route_search *search, const struct type *goal)
{
	struct route *route = search->route;
	const struct hop *hop = route_end(route);
	int count = route->count;

	if (hop->start == search->position && type_equal(hop->type, goal))
		return true;
	if (count == MAX_TYPE_DEPTH || ++search->visits > MAX_VISITS ||
	    search->position < hop->start || search->position >= hop->start + hop->size)
		return false;
	route->count++;
	if (hop->type->kind == TYPE_ARRAY && hop->type->target->size) {
		route->hops[count] = element_at(hop, search->position);
		if (seek(search, goal))
			return true;
	}
	vec_for_each(member, &type_complete(hop->type)->members) {
		route->hops[count] = (struct hop){ .type = member->type,
						   .member = member,
						   .start = hop->start + member->offset,
						   .size = type_complete(member->type)->size };
		if (seek(search, goal))
			return true;
	}
	route->count--;
	return false;
}

bool route_seek(struct route *route, const struct type *type, int64_t start)
{
	return seek(&(struct route_search){ .route = route, .position = start }, type);
}

static bool explains_stride(const struct hop *array, const struct hop *element, uint64_t stride,
			    uint64_t reach)
{
	uint64_t left = array->start + array->size - element->start;

	if (stride % element->size)
		return false;
	/* There must be room for a second step: next[i - 1] seems to start in the array before. */
	return !array->size || MAX(stride, reach) < left;
}

bool route_index(struct route *route, uint64_t stride, uint64_t reach)
{
	bool whole = route->root.kind == ROOT_POINTEE && route->hops[0].size &&
		     stride % route->hops[0].size == 0;

	if (!stride)
		return true;
	for (int i = 1; i < route->count; i++) {
		if (route->hops[i].member ||
		    !explains_stride(&route->hops[i - 1], &route->hops[i], stride, reach))
			continue;
		/* The one stride that we know may be made of an index for each array on the way. */
		for (; i > 0; i--)
			if (!route->hops[i].member)
				route->hops[i].index = INDEX_UNKNOWN;
		return true;
	}
	route->root.indexed = whole;
	return whole;
}

bool route_passes(const struct route *route, const struct type *type, int64_t start)
{
	for (int i = 0; i < route->count; i++)
		if (route->hops[i].start == start && type_equal(route->hops[i].type, type))
			return true;
	return false;
}

void route_shift(struct route *route, int64_t distance)
{
	for (int i = 0; i < route->count; i++)
		route->hops[i].start += distance;
}

struct type *pointee_at(struct type *type, int64_t offset)
{
	struct route route;

	route_init(&route, &(struct root){ .type = type }, 0);
	if (!route_descend(&route, offset, WORD_SIZE, TO_SCALAR))
		return NULL;

	const struct hop *end = route_end(&route);

	return end->type->kind == TYPE_POINTER && end->start == offset ? end->type->target : NULL;
}
