#include "profile/merge.h"

#include <string.h>

#include "base/diag.h"
#include "profile/copier.h"

/* Host names are listed until the list is this long. */
#define HOST_LIST_BYTES 200
#define MORE_HOSTS "..."

struct line_name {
	string_id id, build_id;
	/* End of key. */
	uint32_t first; /* the head of a list of the lines that have this name */
};

/* The lines that `into` had before the merge. Each takes at most one line of `from`. */
struct line_matcher {
	TABLE(struct line_name) names;
	uint32_t *next;
	bool *taken;
	uint32_t count;
};

static struct line_name name_of(const struct profile *profile, const struct line *line)
{
	return (struct line_name){ line->id, profile->dsos.rows[line->dso].build_id, 0 };
}

static void matcher_init(struct line_matcher *matcher, const struct profile *into)
{
	matcher->count = into->lines.count;
	matcher->next = xcalloc(matcher->count + 1UL, sizeof(*matcher->next));
	matcher->taken = xcalloc(matcher->count + 1UL, sizeof(*matcher->taken));
	table_init(&matcher->names.table, sizeof(struct line_name),
		   offsetof(struct line_name, first));
	for (uint32_t id = matcher->count; id; id--) {
		struct line_name key = name_of(into, &into->lines.rows[id]);
		uint32_t name = table_intern(&matcher->names.table, &key);

		matcher->next[id] = take_or(matcher->names.rows[name].first, id);
	}
}

static void matcher_deinit(struct line_matcher *matcher)
{
	table_deinit(&matcher->names.table);
	free(matcher->next);
	free(matcher->taken);
}

/* The old line with both the name and the key of `line`: most likely the very same one. */
static uint32_t same_line(const struct line_matcher *matcher, const struct profile *into,
			  const struct line *line)
{
	uint32_t id = table_find(&into->lines.table, line);
	struct line_name old = name_of(into, &into->lines.rows[id]), added = name_of(into, line);

	return line->id && id <= matcher->count && !memcmp(&old, &added, sizeof(old)) ? id : 0;
}

static uint32_t take_namesake(struct line_matcher *matcher, const struct profile *into,
			      const struct line *line)
{
	struct line_name key = name_of(into, line);
	struct line_name *name = &matcher->names.rows[table_find(&matcher->names.table, &key)];

	if (!line->id)
		return 0;
	while (name->first && matcher->taken[name->first])
		name->first = matcher->next[name->first];
	matcher->taken[name->first] = true;
	return name->first;
}

/* Keys of different runs are unrelated. All of a run's move alike, so neighbours stay so. */
static void give_unused_key(const struct line_matcher *matcher, const struct profile *into,
			    struct line *line)
{
	do
		line->object += matcher->count * 0x9e3779b97f4a7c15;
	while (matcher->count && table_find(&into->lines.table, line));
}

static void merge_lines_by_name(struct copier *copier, int section)
{
	cleanup(matcher_deinit) struct line_matcher matcher;
	const struct profile *into = copier->into;
	struct line line;

	matcher_init(&matcher, into);
	table_for_each(id, &copier->from->lines) {
		copier_translate(copier, section, id, &line);
		uint32_t same = same_line(&matcher, into, &line);

		if (same) {
			matcher.taken[same] = true;
			copier_add(copier, section, id, &line);
		}
	}
	table_for_each(id, &copier->from->lines) {
		if (copier->ids[section][id])
			continue;
		copier_translate(copier, section, id, &line);
		uint32_t namesake = take_namesake(&matcher, into, &line);

		if (namesake)
			memcpy(&line, &into->lines.rows[namesake], into->lines.table.key_size);
		else
			give_unused_key(&matcher, into, &line);
		copier_add(copier, section, id, &line);
	}
}

static void add_host(struct profile *into, const char *host)
{
	const char *hosts = profile_text(into, into->info.host);
	autofree char *list = xasprintf(",%s,", hosts);
	autofree char *entry = xasprintf(",%s,", host);

	if (!*hosts || !*host || strstr(list, entry) || strstr(list, "," MORE_HOSTS ","))
		return;

	autofree char *longer =
		xasprintf("%s,%s", hosts, strlen(hosts) < HOST_LIST_BYTES ? host : MORE_HOSTS);

	into->info.host = profile_string(into, longer);
}

/* The period at which the merged time holds as many periods as its two parts did. */
static uint64_t merged_period(const struct profile_info *a, const struct profile_info *b)
{
	if (!a->period_ns || !b->period_ns || a->period_ns == b->period_ns)
		return a->period_ns ?: b->period_ns;

	double periods =
		(double)a->sampled_ns / a->period_ns + (double)b->sampled_ns / b->period_ns;
	double mean = periods ? ((double)a->sampled_ns + b->sampled_ns) / periods : 0;

	return mean >= 1 && mean < 0x1p63 ? (uint64_t)mean : a->period_ns;
}

/* So that a run of hardware alone can be added to one that had the timer beside it. */
static void add_idle_timer(struct profile_info *info, const struct profile_info *other)
{
	if (!(other->contents & ~info->contents & CONTENT_BOTH_SOURCES))
		return;
	memcpy(info->hardware_fates, info->fates, sizeof(info->fates));
	info->hardware_fates[FATE_CODE] = 0;
	info->period_ns = other->period_ns;
}

static void merge_info(struct copier *copier)
{
	struct profile_info *into = &copier->into->info;
	struct profile_info from = copier_info(copier);

	add_host(copier->into, profile_text(copier->into, from.host));
	add_idle_timer(into, &from);
	add_idle_timer(&from, into);
	into->period_ns = merged_period(into, &from);
	row_combine(&info_section, into, &from);
}

static int check_engines(const struct profile *into, const struct profile *from)
{
	const char *old = profile_text(into, into->info.engine);
	const char *added = profile_text(from, from->info.engine);

	if (!*old || !*added || !strcmp(old, added) ||
	    (into->info.contents & from->info.contents & CONTENT_MEM_CLASSES))
		return 0;
	return fail(
		"cannot merge samples of the %s and %s engines, which measure different things. Report on each alone.",
		old, added);
}

int profile_merge(struct profile *into, const struct profile *from, enum merge_match match)
{
	if (check_engines(into, from))
		return -1;

	cleanup(copier_deinit) struct copier copier;

	copier_init(&copier, into, from);
	merge_info(&copier);
	for (int index = 0; profile_sections[index]; index++) {
		const struct section *section = profile_sections[index];

		if (section == &lines_section && match == MATCH_NAME)
			merge_lines_by_name(&copier, index);
		else
			table_for_each(id, section_table(section, from))
				copier_copy(&copier, index, id);
	}
	return 0;
}
