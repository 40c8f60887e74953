#include "symbols/types/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/sentence.h"
#include "base/text.h"

/* Nameless records take after the one that they are in. */
static enum type_role role_at(const struct route *route, int hop)
{
	while (hop && !route->hops[hop].type->name && route->hops[hop].member)
		hop--;
	return route->hops[hop].type->role;
}

static bool is_plainly_spelled(const struct route *route, int hop)
{
	const struct member *member = route->hops[hop].member;

	return !member || (member->name && role_at(route, hop - 1) == ROLE_OWN);
}

bool hop_is_spelled(const struct route *route, int hop)
{
	const struct member *member = route->hops[hop].member;

	if (is_plainly_spelled(route, hop))
		return true;
	if (!member->name)
		return false;

	/* A wrapper's own member, such as the lock beside the author's data, needs one name. */
	for (int i = hop + 1; i < route->count; i++)
		if (is_plainly_spelled(route, i))
			return false;
	for (int i = hop - 1; !is_plainly_spelled(route, i); i--)
		if (route->hops[i].member->name)
			return false;
	return true;
}

/* The hop that the name starts at: a pointer to a wrapper is known by what that wraps. */
static int first_hop(const struct route *route)
{
	if (route->root.kind == ROOT_VARIABLE)
		return 0;
	for (int i = 0; i < route->count && (!i || !hop_is_spelled(route, i)); i++)
		if (type_is_own(route->hops[i].type))
			return i;
	return 0;
}

/*
 * Behind an interface, a Go method knows nothing but its receiver, which may be a named number or
 * an atomic. That type is then the best name there is.
 */
static bool is_go_value(const struct type *type)
{
	return type->language == LANGUAGE_GO && type->name &&
	       (type->kind == TYPE_SCALAR ? strchr(type->name, '.') && !strchr(type->name, '(')
					  : starts_with(type->name, "sync/atomic."));
}

bool route_is_telling(const struct route *route)
{
	const struct type *type = spelled_root_type(route);

	if (route->root.kind == ROOT_VARIABLE || route->root.indexed || is_go_value(type) ||
	    (type_is_record(type) && type->role != ROLE_WRAPPER))
		return true;
	for (int i = 1; i < route->count; i++)
		if (!route->hops[i].member)
			return true;
	return false;
}

const struct type *spelled_root_type(const struct route *route)
{
	return route->hops[first_hop(route)].type;
}

char *spell_root(const struct route *route)
{
	const struct root *root = &route->root;
	const struct type *type = spelled_root_type(route);
	bool record = type_is_record(type) && type->role != ROLE_WRAPPER;
	const char *brackets = root->indexed && !(record && type->name) ? "[]" : "";
	bool by_type = (record && type->name) || (!root->indexed && is_go_value(type));

	if (root->kind == ROOT_VARIABLE || (root->name && !by_type))
		return xasprintf("%s%s", root->name, brackets);
	return xasprintf("(%s)%s", type_name(type), brackets);
}

/* rustc calls the members of a tuple __0, __1 and so on. */
const char *spell_member(const struct route *route, int hop)
{
	const char *name = route->hops[hop].member->name;
	bool numbered = !strncmp(name, "__", 2) && isdigit((unsigned char)name[2]);

	return numbered && route->hops[hop - 1].type->language == LANGUAGE_RUST ? name + 2 : name;
}

static void append_members(struct sentence *text, const struct member *first,
			   const struct member *last)
{
	const char *separator = ".{";

	for (; first <= last; first++) {
		if (!first->name)
			continue;
		sentence_add(text, "%s%s", separator, first->name);
		separator = ",";
	}
	if (*separator == ',')
		sentence_add(text, "}");
}

char *spell_route(const struct route *route, int count)
{
	autofree char *root = spell_root(route);
	struct sentence text = {};

	sentence_add(&text, "%s", root);
	for (int i = first_hop(route) + 1; i < count; i++) {
		const struct hop *hop = &route->hops[i];
		const struct type *type = hop->type;
		bool last = i == route->count - 1;

		if (last && route->last_bitfield)
			append_members(&text, hop->member, route->last_bitfield);
		else if (last && hop->member && !hop->member->name && type->kind == TYPE_UNION &&
			 type->members.count && role_at(route, i) == ROLE_OWN)
			append_members(&text, type->members.items,
				       &type->members.items[type->members.count - 1]);
		else if (!hop_is_spelled(route, i))
			continue;
		else if (hop->member)
			sentence_add(&text, ".%s", spell_member(route, i));
		else if (hop->index == INDEX_UNKNOWN)
			sentence_add(&text, "[]");
		else if (last && route->last_index)
			sentence_add(&text, "[%ld..%ld]", hop->index, route->last_index);
		else
			sentence_add(&text, "[%ld]", hop->index);
	}
	return sentence_finish(&text);
}
