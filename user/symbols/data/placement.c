#include "symbols/data/placement.h"

#include <string.h>

#include "symbols/types/spelling.h"

#define MAX_OBJECTS (2 * MAX_LINE_SIZE)
/* How many times the samples of a contradicting guess an object needs to stand. */
#define CLEAR_MAJORITY 8
#define MAX_TITLE_NAMES 3

void placement_deinit(struct placement *placement)
{
	vec_free(&placement->objects);
}

void place_variable(struct placement *placement, const struct variable *variable,
		    uint64_t line_address)
{
	struct placed_object object = { .start = variable->start - line_address,
					.end = variable->end - line_address };

	route_init(&object.route, &variable->root, variable->address - line_address);
	vec_push(&placement->objects, object);
}

void place_symbol(struct placement *placement, const struct bare_symbol *symbol)
{
	vec_push(&placement->objects,
		 ((struct placed_object){ .symbol = *symbol,
					  .start = symbol->start,
					  .end = symbol->start + symbol->size }));
}

/* Above an unknown index nothing has a known start; in a flexible array, nothing a known end. */
static int anchor_of(const struct route *route)
{
	int anchor = 0;

	for (int i = 1; i < route->count; i++) {
		const struct hop *hop = &route->hops[i], *known = &route->hops[anchor];

		if (hop->index == INDEX_UNKNOWN ||
		    (!hop->member && hop->start >= known->start + known->size))
			anchor = i;
	}
	return anchor;
}

static const struct hop *anchor(const struct placed_object *object)
{
	return &object->route.hops[object->route.count - 1];
}

/* A local pointer's name gives way to that of a variable or field, which is the array's own. */
static int name_rank(const struct root *root)
{
	if (!root->name)
		return 0;
	return root->kind == ROOT_VARIABLE		     ? 3
	       : root->kind == ROOT_LOCAL || !root->by_local ? 2
							     : 1;
}

/* "server.counts" and "(struct server).counts" are one pointer. */
static const char *last_step(const char *name)
{
	return strrchr(name, '.') ?: name;
}

static void merge_roots(struct placed_object *known, const struct root *other)
{
	struct root *root = &known->route.root;
	bool indexed = root->indexed || other->indexed;

	if (name_rank(other) > name_rank(root)) {
		*root = *other;
		known->aliased = false;
	} else if (root->name && name_rank(other) == name_rank(root)) {
		known->aliased |= strcmp(last_step(root->name), last_step(other->name)) != 0;
	}
	root->indexed = indexed;
}

void place_inferred(struct placement *placement, const struct route *route, int64_t position,
		    uint64_t samples)
{
	struct placed_object object = { .route = *route, .support = MAX(samples, 1) };

	route_cut(&object.route, anchor_of(route) + 1);
	route_shift(&object.route, position);
	object.used = position >= 0 ? byte_mask(position, 1) : 0;
	object.start = anchor(&object)->start;
	object.end = object.start + anchor(&object)->size;
	vec_for_each(known, &placement->objects) {
		if (!known->support || known->start != object.start ||
		    known->route.count != object.route.count ||
		    !type_equal(known->route.root.type, route->root.type) ||
		    !type_equal(anchor(known)->type, anchor(&object)->type) ||
		    known->route.hops[0].start != object.route.hops[0].start)
			continue;
		known->support += samples;
		known->used |= object.used;
		merge_roots(known, &route->root);
		return;
	}
	if (placement->objects.count < MAX_OBJECTS)
		vec_push(&placement->objects, object);
}

/* No code writes a part of a pointer. The memory has another use too, as a pool's blocks do. */
void placement_check_store(struct placement *placement, int64_t position, int64_t size,
			   uint64_t samples)
{
	vec_for_each(object, &placement->objects) {
		struct route route = object->route;

		if (object->support && size && route_descend(&route, position, size, TO_SCALAR) &&
		    route_end(&route)->type->kind == TYPE_POINTER && size < route_end(&route)->size)
			object->against += samples;
	}
}

/* An array that was reached by two names is known by its type, in all its elements on the line. */
static void drop_aliases(struct placement *placement)
{
	vec_for_each(aliased, &placement->objects) {
		struct root root = aliased->route.root;

		vec_for_each(object, &placement->objects) {
			struct root *other = &object->route.root;

			if (aliased->aliased && object->support && other->kind == ROOT_POINTEE &&
			    type_equal(other->type, root.type))
				other->name = NULL;
		}
	}
}

static const char *hop_name(const struct hop *hop)
{
	return hop->member && hop->member->name ? hop->member->name : "";
}

/* Whether each field by which `other` was shown is in `object` too, with its name and place. */
static bool explains(const struct placed_object *object, const struct placed_object *other)
{
	for (int at = 0; at < MAX_LINE_SIZE; at++) {
		if (!(other->used >> at & 1))
			continue;

		struct route own = object->route, theirs = other->route;

		if (!route_descend(&own, at, 0, TO_FIELD) ||
		    !route_descend(&theirs, at, 0, TO_FIELD))
			return false;

		const struct hop *a = route_end(&own), *b = route_end(&theirs);

		if (own.count != theirs.count || a->start != b->start ||
		    !type_equal(a->type, b->type))
			return false;
		for (int i = 1; i < own.count; i++)
			if (strcmp(hop_name(&own.hops[i]), hop_name(&theirs.hops[i])) != 0)
				return false;
	}
	return other->used && object->start == other->start;
}

/*
 * Compilers merge functions whose code is the same, as for two instances of a generic type, and
 * describe only one. Its type then yields to the one that fits all the accesses.
 */
static bool supersedes(const struct placed_object *object, const struct placed_object *other)
{
	return explains(object, other) && !explains(other, object);
}

static bool contains(const struct placed_object *outer, const struct placed_object *inner)
{
	struct route route = outer->route;

	if (inner->start < outer->start || inner->end > outer->end)
		return false;
	/* A pointer to scalars says nothing against the struct that they are in. */
	if (!type_is_own(anchor(inner)->type) && type_is_own(anchor(outer)->type) &&
	    inner->route.count == 1)
		return true;
	route_descend(&route, inner->start, 0, TO_SCALAR);
	return route_passes(&route, anchor(inner)->type, inner->start);
}

/* Variables come first, then the larger, then the one whose name says more. */
static int compare_objects(const void *left, const void *right)
{
	const struct placed_object *a = left, *b = right;

	return COMPARE(!!a->support, !!b->support) ?: COMPARE(b->end - b->start, a->end - a->start)
	       ?: COMPARE(b->route.count, a->route.count) ?: COMPARE(b->support, a->support);
}

/* The first object that holds a byte names it. */
static int compare_starts(const void *left, const void *right)
{
	const struct placed_object *a = left, *b = right;

	return COMPARE(b->nested, a->nested) ?: COMPARE(a->start, b->start);
}

static bool overlap(const struct placed_object *a, const struct placed_object *b)
{
	return a != b && !a->nested && !b->nested && a->start < b->end && b->start < a->end;
}

/* The inner object shows which member of a union is in use. */
static void nest(const struct placed_object *outer, struct placed_object *inner)
{
	struct route route = outer->route;

	if (!route_seek(&route, anchor(inner)->type, inner->start))
		return;
	inner->route = route;
	inner->nested = true;
}

static void absorb_inner_objects(struct placement *placement)
{
	vec_for_each(outer, &placement->objects) {
		vec_for_each(inner, &placement->objects) {
			if (outer->dropped || inner->dropped || !inner->support ||
			    !overlap(outer, inner))
				continue;
			if (outer->support && !contains(outer, inner) &&
			    !supersedes(outer, inner)) {
				nest(outer, inner);
				continue;
			}
			inner->dropped = true;
			outer->support += outer->support ? inner->support : 0;
		}
	}
}

/* Memory that was freed and used again gives two answers, and so does a wrong guess. */
void placement_drop_conflicts(struct placement *placement)
{
	autofree bool *doubted = xcalloc(placement->objects.count + 1, sizeof(*doubted));
	size_t kept = 0;

	drop_aliases(placement);
	vec_for_each(object, &placement->objects)
		object->dropped = object->support < CLEAR_MAJORITY * object->against;
	vec_sort(&placement->objects, compare_objects);
	absorb_inner_objects(placement);
	vec_for_each(object, &placement->objects)
		vec_for_each(other, &placement->objects)
			if (!other->dropped && overlap(object, other) &&
			    object->support < CLEAR_MAJORITY * other->support)
				doubted[object - placement->objects.items] = true;
	for (size_t i = 0; i < placement->objects.count; i++)
		if (!doubted[i] && !placement->objects.items[i].dropped)
			placement->objects.items[kept++] = placement->objects.items[i];
	placement->objects.count = kept;
	vec_sort(&placement->objects, compare_starts);
}

static uint32_t note_field(struct placement *placement, uint32_t id)
{
	const struct field *field = &placement->profile->fields.rows[id];

	placement->named |= byte_mask(field->offset, field->size);
	return id;
}

uint32_t placement_name(struct placement *placement, int64_t position, int64_t size,
			uint64_t samples)
{
	vec_for_each(object, &placement->objects) {
		if (position < object->start || position >= object->end)
			continue;
		object->samples += samples;
		if (!object->route.count)
			return note_field(placement,
					  add_symbol_field(placement->profile, placement->line,
							   &object->symbol, position,
							   MAX(size, 1)));

		struct route route = object->route;

		if (!route_descend(&route, position, size, TO_FIELD))
			return 0;
		return note_field(placement,
				  add_route_field(placement->profile, placement->line, &route));
	}
	return 0;
}

/* Elements that nobody used make one field: "flags[2..63]", or just "pad". */
static void extend_run(const struct placement *placement, struct route *route)
{
	struct hop *element = route_end(route), *array = element - 1;
	int64_t each = element->size, end = element->start + each;
	int64_t limit = MIN(array->start + array->size, profile_line_size(placement->profile));

	while (end < limit && !(placement->named & byte_mask(end, each)))
		end += each;
	if (element->start <= MAX(array->start, 0) && end >= limit &&
	    hop_is_spelled(route, route->count - 2)) {
		route_cut(route, route->count - 1);
	} else if (end > element->start + each) {
		element->size = end - element->start;
		route->last_index = element->index + element->size / each - 1;
	}
}

static void lay_out(struct placement *placement, const struct placed_object *object)
{
	if (!object->route.count) {
		add_symbol_field(placement->profile, placement->line, &object->symbol, 0, 0);
		return;
	}
	for (int64_t at = MAX(object->start, 0);
	     at < MIN(object->end, profile_line_size(placement->profile)); at++) {
		struct route route = object->route;

		if (placement->named >> at & 1 || !route_descend(&route, at, 0, TO_FIELD))
			continue;
		if (route.count > object->route.count && !route_end(&route)->member)
			extend_run(placement, &route);
		/* A union that no member accounts for must not hide the members further on. */
		uint64_t before = placement->named;

		note_field(placement, add_route_field(placement->profile, placement->line, &route));
		if (route_end(&route)->type->hides_members)
			placement->named = before;
	}
}

static char *title_of(const struct placed_object *object, int line_size, const char **type)
{
	struct route route = object->route;

	*type = NULL;
	if (!route.count)
		return xstrdup(object->symbol.name);
	/* Go to the last byte, where a reference count's block has its payload. */
	route_descend(&route, MIN(object->end, line_size) - 1, 0, TO_FIELD);
	*type = spelled_root_type(&route)->name;
	return spell_root(&route);
}

/* "counters", or "hits, misses" for neighbours that were both used. */
static void name_line(struct placement *placement)
{
	struct profile *profile = placement->profile;
	struct line *line = &profile->lines.rows[placement->line];
	string_id seen[MAX_TITLE_NAMES];
	int count = 0;

	vec_for_each(object, &placement->objects) {
		const char *type;
		autofree char *name = object->samples
					      ? title_of(object, profile_line_size(profile), &type)
					      : NULL;
		string_id id = profile_string(profile, name);
		bool repeated = !name;

		for (int i = 0; i < count; i++)
			repeated |= seen[i] == id;
		if (repeated)
			continue;

		autofree char *title =
			xasprintf("%s%s%s", profile_text(profile, count ? line->data : 0),
				  count ? ", " : "", count < MAX_TITLE_NAMES ? name : "...");

		line->data = profile_string(profile, title);
		line->type = count ? 0 : profile_string(profile, type);
		if (count == MAX_TITLE_NAMES)
			return;
		seen[count++] = id;
	}
}

void placement_finish(struct placement *placement)
{
	vec_for_each(object, &placement->objects)
		lay_out(placement, object);
	name_line(placement);
}
