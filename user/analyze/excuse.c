#include "analyze/excuse.h"

#include <fnmatch.h>
#include <string.h>

/* A site stays excused if one sample in this many more is on other data. */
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

static bool is_named(const struct excuses *excuses, string_id id)
{
	for (size_t i = 0; id && i < excuses->count; i++)
		if (name_covers(excuses->names[i], profile_text(excuses->profile, id)))
			return true;
	return false;
}

static bool code_is_named(const struct excuses *excuses, uint32_t id)
{
	const struct profile *profile = excuses->profile;
	const struct code *code = &profile->codes.rows[id];

	for (uint32_t frame = code->frame; frame; frame = profile->frames.rows[frame].outer)
		if (is_named(excuses, profile->frames.rows[frame].function))
			return true;
	return is_named(excuses, code->symbol);
}

static bool line_is_named(const struct excuses *excuses, uint32_t id)
{
	const struct line *line = &excuses->profile->lines.rows[id];

	return is_named(excuses, line->id) || is_named(excuses, line->data) ||
	       is_named(excuses, line->type);
}

static bool access_is_named(const struct excuses *excuses, const struct placed_access *placed)
{
	const struct profile *profile = excuses->profile;
	const struct access *access = &profile->accesses.rows[placed->access];

	return is_named(excuses, profile->fields.rows[access->field].name) ||
	       line_is_named(excuses, access->line) || code_is_named(excuses, access->code);
}

bool name_matches_an_access(const struct profile *profile, char *name)
{
	struct excuses one = { profile, &name, 1, NULL };

	table_for_each(id, &profile->accesses)
		if (access_is_named(&one, &(struct placed_access){ .access = id }))
			return true;
	return false;
}

bool line_is_excused(const struct excuses *excuses, const struct line_finding *line)
{
	const struct judgement *judgement = &line->judgement;
	size_t named = 0, offsets = 0, bystanders = 0, contested = 0;
	uint32_t last_offset = UINT32_MAX;

	for (size_t i = 0; i < judgement->access_count; i++) {
		const struct placed_access *placed = &judgement->accesses[i];

		if (access_is_named(excuses, placed)) {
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
	switch (judgement->verdict) {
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

bool site_is_excused(const struct excuses *excuses, const struct site_finding *site)
{
	const struct judgement *judgement = &site->judgement;
	uint64_t excused = 0, others = 0;

	for (size_t i = 0; i < judgement->access_count; i++) {
		const struct placed_access *placed = &judgement->accesses[i];
		const struct access *access = &excuses->profile->accesses.rows[placed->access];

		if (excuses->lines[access->line] || access_is_named(excuses, placed))
			excused += access->seen[SEEN_SAMPLES];
		else
			others += access->seen[SEEN_SAMPLES];
	}
	return code_is_named(excuses, site->code) || excused > others * STRAY_RATIO;
}

void excuses_init(struct excuses *excuses, const struct profile *profile,
		  const struct findings *findings, char *const *names, size_t count)
{
	*excuses = (struct excuses){ profile, names, count,
				     xcalloc(profile->lines.count + 1, sizeof(bool)) };
	vec_for_each(line, &findings->lines) {
		const struct judgement *judgement = &line->judgement;

		if (!line_is_excused(excuses, line))
			continue;
		for (size_t i = 0; i < judgement->access_count; i++)
			excuses->lines[profile->accesses.rows[judgement->accesses[i].access].line] =
				true;
	}
}

void excuses_deinit(struct excuses *excuses)
{
	free(excuses->lines);
}
