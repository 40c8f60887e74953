#include "analyze/findings/ignore_list.h"

#include <fnmatch.h>
#include <string.h>

#include "analyze/findings/identity.h"

/* A site stays ignored if one sample in this many more is on other data. */
#define STRAY_RATIO 20

/* Whether `text` is `name`, or a part of it: "name.field", "name[3]", "name+0x8", "name(int)". */
static bool starts_with_name(const char *text, const char *name)
{
	if (!fnmatch(name, text, 0))
		return true;
	for (; *name; name++, text++) {
		/* "slots.n" and "slots[].n" both name "slots[3].n". */
		while (*text == '[' && *name == '.' && strchr(text, ']'))
			text = strchr(text, ']') + 1;
		if (*name == ']')
			text += strspn(text, "0123456789.");
		if (*name != *text)
			return false;
	}
	return !*text || strchr(".[+()<", *text);
}

/*
 * A name may leave out what qualifies it: "hits" names "(struct session).hits", and "run" names
 * "pool::run(int)". Parameters and template arguments are not searched.
 */
static bool name_covers(const char *name, const char *text)
{
	int depth = 0;

	if (starts_with_name(text, name))
		return true;
	for (const char *at = text; *at; at++) {
		bool wraps = at == text && *at == '(';

		if (strchr("(<[", *at) && !wraps)
			depth++;
		else if (strchr(")>]", *at) && depth)
			depth--;
		else if (!depth && (wraps || strchr(". :", *at)) && starts_with_name(at + 1, name))
			return true;
	}
	return false;
}

static bool is_named(const struct ignore_list *list, string_id id)
{
	for (size_t i = 0; id && i < list->count; i++)
		if (name_covers(list->names[i], profile_text(list->profile, id)))
			return true;
	return false;
}

static bool code_is_named(const struct ignore_list *list, uint32_t id)
{
	const struct profile *profile = list->profile;
	const struct code *code = &profile->codes.rows[id];

	for (uint32_t frame = code->frame; frame; frame = profile->frames.rows[frame].outer)
		if (is_named(list, profile->frames.rows[frame].function))
			return true;
	return is_named(list, code->symbol);
}

static bool access_is_named(const struct ignore_list *list, const struct access *access)
{
	const struct line *line = &list->profile->lines.rows[access->line];

	return is_named(list, list->profile->fields.rows[access->field].name) ||
	       is_named(list, line->id) || is_named(list, line->data) ||
	       is_named(list, line->type) || code_is_named(list, access->code) ||
	       code_is_named(list, lock_caller(list->profile, access));
}

bool ignore_list_matches(const struct ignore_list *list)
{
	table_for_each(id, &list->profile->accesses)
		if (access_is_named(list, &list->profile->accesses.rows[id]))
			return true;
	return false;
}

/* Whether a line's verdict would not hold without the named accesses. */
static bool rests_on_named(const struct ignore_list *list, const struct finding *line)
{
	size_t named = 0, offsets = 0, bystanders = 0, contested = 0;
	uint32_t last_offset = UINT32_MAX;

	vec_for_each(placed, &line->accesses) {
		if (access_is_named(list, placed->row)) {
			named++;
			continue;
		}
		offsets += placed->offset != last_offset;
		last_offset = placed->offset;
		bystanders += placed->bystander;
		contested += !placed->bystander;
	}
	if (!named)
		return false;
	switch (line->verdict) {
	case VERDICT_FALSE:
		return offsets < 2;
	case VERDICT_TRUE:
		return !contested;
	case VERDICT_MIXED:
		return !contested || !bystanders;
	default:
		return !offsets;
	}
}

/* Whether nearly all of a site's samples are named, or on the `lines` of ignored findings. */
static bool is_mostly_named(const struct ignore_list *list, const struct finding *site,
			    const bool *lines)
{
	uint64_t named = 0, others = 0;

	vec_for_each(placed, &site->accesses) {
		if (lines[placed->row->line] || access_is_named(list, placed->row))
			named += access_sightings(placed->row);
		else
			others += access_sightings(placed->row);
	}
	return named > others * STRAY_RATIO;
}

bool *ignored_findings(const struct ignore_list *list, const finding_list *findings)
{
	autofree bool *lines = xcalloc(list->profile->lines.count + 1, sizeof(*lines));
	bool *ignored = xcalloc(findings->count, sizeof(*ignored));

	vec_for_each(line, findings) {
		if (line->kind != FINDING_LINE || !rests_on_named(list, line))
			continue;
		ignored[line - findings->items] = true;
		vec_for_each(placed, &line->accesses)
			lines[placed->row->line] = true;
	}
	vec_for_each(site, findings)
		if (site->kind == FINDING_SITE)
			ignored[site - findings->items] = is_mostly_named(list, site, lines);
	return ignored;
}
