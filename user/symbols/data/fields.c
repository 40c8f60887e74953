#include "symbols/data/fields.h"

#include "symbols/data/records.h"
#include "symbols/types/spelling.h"

static struct field cut_to_line(const struct profile *profile, uint32_t line, int64_t start,
				int64_t size)
{
	int64_t first = MAX(start, 0), end = MIN(start + size, profile_line_size(profile));

	return (struct field){ .line = line, .offset = first, .size = end - first };
}

static const char *next_member(const struct route *route, int hop)
{
	const struct type *record = route->hops[hop - 1].type;
	const struct member *member = route->hops[hop].member;

	if (hop == route->count - 1 && route->last_bitfield)
		member = route->last_bitfield;
	while (record->kind == TYPE_STRUCT &&
	       ++member < record->members.items + record->members.count)
		if (member->name && !member->bitfield_bytes)
			return member->name;
	return NULL;
}

static uint32_t part_flags(const struct route *route, int index, uint64_t line_size)
{
	const struct hop *hop = &route->hops[index];
	uint32_t flags = type_is_own(hop->type) ? PART_RECORD : 0;
	const struct type *scalar = hop->type;

	while (scalar->kind == TYPE_ARRAY)
		scalar = scalar->target;
	flags |= scalar->qualifiers;
	if (hop->member && hop->member->bitfield_bytes)
		flags |= PART_BITFIELD;
	if (!index && route->root.alignment > hop->type->alignment &&
	    route->root.alignment <= line_size)
		flags |= PART_ALIGNED;
	if (!index && route->root.indexed)
		flags |= PART_INDEXED;
	for (int i = index + 1; i < route->count; i++)
		if (route->hops[i].index == INDEX_UNKNOWN)
			return flags | PART_FLOATING;
	if (hop->type->alignment >= line_size && hop->start & (line_size - 1))
		flags |= PART_MISALIGNED;
	return flags;
}

/* A change to the type of "table[9].slot" is one to "table[].slot". */
static char *spell_any(const struct route *route, int count)
{
	struct route any = *route;

	for (int i = 1; i < count; i++)
		any.hops[i].index = INDEX_UNKNOWN;
	return spell_route(&any, count);
}

static uint32_t add_part(struct profile *profile, const struct route *route, int index,
			 uint32_t outer)
{
	const struct hop *hop = &route->hops[index];
	struct declaration declared = hop->type->declared;
	struct part part = {
		.size = hop->size,
		.outer = outer,
		.flags = part_flags(route, index, profile_line_size(profile)),
		.type = profile_string(profile, hop->type->name),
		.record = add_record(profile, hop->type),
	};

	part.start = part.flags & PART_FLOATING ? 0 : hop->start;
	if (hop->member) {
		part.kind = PART_MEMBER;
		declared = hop->member->declared;
		if (hop_is_spelled(route, index))
			part.name = profile_string(profile, spell_member(route, index));
		part.next = profile_string(profile, next_member(route, index));
	} else if (!index && route->root.kind == ROOT_VARIABLE) {
		part.kind = PART_VARIABLE;
		declared = route->root.declared;
		part.name = profile_string(profile, route->root.name);
	} else {
		autofree char *name = spell_any(route, MAX(index, 1));

		part.kind = index ? PART_ELEMENT : PART_OBJECT;
		part.name = profile_string(profile, name);
	}
	part.file = profile_string(profile, declared.file);
	part.file_line = declared.line;
	return table_intern(&profile->parts.table, &part);
}

uint32_t add_route_field(struct profile *profile, uint32_t line, const struct route *route)
{
	const struct hop *end = &route->hops[route->count - 1];
	struct field field = cut_to_line(profile, line, end->start, end->size);
	autofree char *name = spell_route(route, route->count);

	for (int i = 0; i < route->count; i++) {
		if (i && !hop_is_spelled(route, i) && !type_is_own(route->hops[i].type))
			continue;
		field.part = add_part(profile, route, i, field.part);

		const struct part *part = &profile->parts.rows[field.part];

		if (part->file) {
			field.file = part->file;
			field.file_line = part->file_line;
		}
	}
	field.name = profile_string(profile, name);
	field.type = profile_string(profile, end->type->name);
	field.language = route->hops[0].type->language;
	return table_intern(&profile->fields.table, &field);
}

uint32_t add_symbol_field(struct profile *profile, uint32_t line, const struct bare_symbol *symbol,
			  int64_t position, int64_t size)
{
	bool whole = !size || (position == symbol->start && size >= symbol->size);
	struct field field = whole ? cut_to_line(profile, line, symbol->start, symbol->size)
				   : cut_to_line(profile, line, position, size);
	autofree char *name = whole ? xstrdup(symbol->name)
				    : xasprintf("%s+0x%lx", symbol->name, position - symbol->start);

	field.name = profile_string(profile, name);
	field.part = table_id(&profile->parts, .start = symbol->start, .size = symbol->size,
			      .kind = PART_VARIABLE, .name = profile_string(profile, symbol->name));
	return table_intern(&profile->fields.table, &field);
}
