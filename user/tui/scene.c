#include "tui/scene.h"

#include <string.h>

#include "report/annotate/annotate.h"

int scene_init(struct scene *scene, const struct profile *profile,
	       const struct report_options *options, struct machine *machine,
	       const message_list *messages)
{
	*scene = (struct scene){ .options = *options, .messages = messages };
	scene->options.color = true;
	scene->report = report_create(profile, &scene->options, machine);

	int listed = listing_init(&scene->listing, &scene->report);

	return annotate_index(&scene->index, &scene->report) < 0 ? -1 : listed;
}

void scene_deinit(struct scene *scene)
{
	annotation_index_deinit(&scene->index);
	listing_deinit(&scene->listing);
	report_destroy(&scene->report);
}

uint64_t key_mix(uint64_t key, uint64_t more)
{
	uint64_t both[] = { key, more };

	return hash_bytes(both, sizeof(both));
}

uint64_t string_key(const struct scene *scene, string_id string)
{
	const char *text = profile_text(scene->report.profile, string);

	return hash_bytes(text, strlen(text));
}

/* Its busiest instruction changes, so it goes by its name, and its place among its namesakes. */
static uint64_t group_key(const struct scene *scene, const struct report_entry *group)
{
	uint64_t namesakes = 0;

	vec_for_each(site, &scene->listing.rows[FINDING_SITE])
		namesakes += site->finding < group->finding && site->name &&
			     !strcmp(site->name, group->name);
	return key_mix(hash_bytes(group->name, strlen(group->name)), namesakes);
}

uint64_t finding_key(const struct scene *scene, const struct report_entry *entry)
{
	const struct finding *finding = entry->finding;
	const struct line *row = &scene->report.profile->lines.rows[finding->line];

	if (is_group(finding))
		return group_key(scene, entry);
	if (finding->kind == FINDING_SITE)
		return code_key(scene, finding->code);
	return key_mix(key_mix(row->object, row->position), row->space);
}

uint64_t code_key(const struct scene *scene, uint32_t code)
{
	const struct profile *profile = scene->report.profile;
	const struct code *row = &profile->codes.rows[code];
	const struct dso *dso = &profile->dsos.rows[row->dso];
	uint64_t file = key_mix(string_key(scene, dso->build_id ?: dso->name), dso->identity);

	return key_mix(file, row->offset);
}

uint32_t scene_find_code(const struct scene *scene, uint64_t key)
{
	table_for_each(id, &scene->report.profile->codes)
		if (code_key(scene, id) == key)
			return id;
	return 0;
}
