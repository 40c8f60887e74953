#include "analyze/annotate/annotation_lookup.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/annotate/annotation.h"
#include "base/diag.h"
#include "base/sentence.h"
#include "base/suggest.h"
#include "base/text.h"
#include "symbols/code/demangle.h"

#define MOST_LISTED 8

/* From the closest to the loosest. */
enum likeness {
	SAME,
	SHORTENED,
	INLINED,
	UNLIKE,
};

struct function_query {
	const struct annotation_index *index;
	char *name;
	const char *place; /* what followed the '@'; or NULL */
};

typedef VEC(uint32_t) function_list;

/* "push" fits "ns::queue::push(int)", "main.push", "push<int>" and "push.part.0". */
static bool is_short_for(const char *symbol, const char *name)
{
	size_t length = strlen(name), depth = 0;

	for (const char *at = symbol; *at; at++) {
		bool starts = at == symbol || strchr(":. ", at[-1]);

		if (!depth && starts && !strncmp(at, name, length) && strchr("(<[.@", at[length]))
			return true;
		if (*at == '(' || *at == '<')
			depth++;
		else if (depth && (*at == ')' || *at == '>'))
			depth--;
	}
	return false;
}

static const char *dso_name(const struct annotation_index *index, uint32_t function)
{
	const struct profile *profile = index->profile;

	return profile_text(profile, profile->dsos.rows[index->functions.rows[function].dso].name);
}

static bool is_in_place(const struct function_query *query, uint32_t function)
{
	if (!query->place || !strcmp(query->place, dso_name(query->index, function)))
		return true;
	return !strncmp(query->place, "0x", 2) &&
	       strtoull(query->place, NULL, 16) == sampled_function_address(query->index, function);
}

static void mark_inlined(const struct function_query *query, uint8_t *likeness)
{
	const struct profile *profile = query->index->profile;
	autofree bool *within = xcalloc(profile->frames.count + 1, sizeof(*within));

	table_for_each(id, &profile->frames) {
		const struct frame *frame = &profile->frames.rows[id];

		within[id] = within[frame->outer] ||
			     is_short_for(profile_text(profile, frame->function), query->name);
	}
	table_for_each(id, &profile->codes)
		if (within[profile->codes.rows[id].frame])
			likeness[query->index->function_of[id]] = INLINED;
}

/* The functions that fit best, hottest first. */
static enum likeness find_matches(const struct function_query *query, function_list *matches)
{
	const struct annotation_index *index = query->index;
	autofree uint8_t *likeness = xcalloc(index->functions.count + 1, sizeof(*likeness));
	enum likeness best = UNLIKE;

	memset(likeness, UNLIKE, index->functions.count + 1);
	mark_inlined(query, likeness);
	for (size_t rank = 0; rank < index->functions.count; rank++) {
		uint32_t id = index->ranking[rank];
		autofree char *name = sampled_function_name(index, id);

		if (!strcmp(name, query->name))
			likeness[id] = SAME;
		else if (index->functions.rows[id].symbol && is_short_for(name, query->name))
			likeness[id] = SHORTENED;
		if (likeness[id] == UNLIKE || likeness[id] > best || !is_in_place(query, id))
			continue;
		if (likeness[id] < best)
			matches->count = 0;
		best = likeness[id];
		vec_push(matches, id);
	}
	return best;
}

/* The shortest spelling that tells a function from the others of the list. */
static char *selector(const struct annotation_index *index, const uint32_t *ids, size_t count,
		      uint32_t id)
{
	const struct sampled_function *rows = index->functions.rows;
	autofree char *name = sampled_function_name(index, id);
	bool same_name = false, same_dso = false;

	for (size_t i = 0; i < count; i++) {
		if (ids[i] == id || !rows[id].symbol || rows[ids[i]].symbol != rows[id].symbol)
			continue;
		same_name = true;
		same_dso |= !strcmp(dso_name(index, ids[i]), dso_name(index, id));
	}
	if (same_dso)
		return xasprintf("%s@0x%" PRIx64, name, sampled_function_address(index, id));
	return same_name ? xasprintf("%s@%s", name, dso_name(index, id)) : take(name);
}

static char *list_functions(const struct annotation_index *index, const uint32_t *ids, size_t count)
{
	struct sentence list = {};

	for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
		autofree char *name = selector(index, ids, count, ids[i]);

		sentence_add(&list, "%s'%s'", i ? ", " : "", name);
	}
	return sentence_finish(&list);
}

/* The symbol is perhaps in a file that could not be read, and so has no names. */
static void report_unreadable_files(const struct annotation_index *index)
{
	for (size_t rank = 0, shown = 0; rank < index->functions.count && shown < 3; rank++) {
		uint32_t id = index->ranking[rank];
		autofree char *why = NULL;

		if (!index->functions.rows[id].symbol &&
		    annotation_obstacle(index, id, &why) == OBSTACLE_FILE) {
			note("it may be in a file whose names are unknown: %s", why);
			shown++;
		}
	}
}

static void report_unknown(const struct annotation_index *index, const char *typed)
{
	autofree const char **names = xcalloc(index->functions.count + 1, sizeof(*names));
	autofree function_list named = {}, containing = {};

	for (size_t rank = 0; rank < index->functions.count; rank++) {
		uint32_t id = index->ranking[rank];

		if (!index->functions.rows[id].symbol)
			continue;
		names[named.count] = profile_text(index->profile, index->functions.rows[id].symbol);
		if (strcasestr(names[named.count], typed))
			vec_push(&containing, id);
		vec_push(&named, id);
	}

	const char *near =
		words_nearest((struct words){ names, named.count, sizeof(*names) }, typed);
	const function_list *offered = containing.count ? &containing : &named;
	autofree char *list = list_functions(index, offered->items, offered->count);
	autofree char *hint = near		 ? xasprintf("; did you mean '%s'?", near)
			      : containing.count ? xasprintf("; did you mean %s?", list)
			      : named.count	 ? xasprintf(". The hottest are %s", list)
						 : xstrdup("");

	diag_print(DIAG_ERROR, "no function called '%s' has samples%s", typed, hint);
	report_unreadable_files(index);
}

uint32_t annotation_lookup(const struct annotation_index *index, const char *typed)
{
	autofree char *plain = is_mangled(typed) ? demangle(typed) : xstrdup(typed);
	autofree char *name = text_printable(plain);
	struct function_query query = { index, name, NULL };
	autofree function_list matches = {};
	enum likeness likeness = *name ? find_matches(&query, &matches) : UNLIKE;
	char *at = strrchr(name, '@');

	if (likeness == UNLIKE && at && at != name) {
		*at = '\0';
		query.place = at + 1;
		likeness = find_matches(&query, &matches);
	}
	if (!matches.count) {
		report_unknown(index, typed);
		return 0;
	}

	autofree char *list = list_functions(index, matches.items, matches.count);

	if (matches.count > 1) {
		diag_print(DIAG_ERROR, "'%s' %s %zu functions; choose one, hottest first: %s",
			   typed, likeness == INLINED ? "was inlined into" : "names", matches.count,
			   list);
		return 0;
	}
	if (likeness == INLINED)
		note("'%s' is part of %s, which is shown", typed, list);
	return matches.items[0];
}
