/* One profile, and the models of it that the pages share. */
#pragma once

#include "analyze/annotate/annotation_index.h"
#include "report/cachelines/listing.h"

typedef VEC(char *) message_list;

struct scene {
	struct report_options options; /* styled, and as wide as the screen */
	struct report report;
	struct listing listing;
	struct annotation_index index;
	const message_list *messages; /* the warnings so far */
};

/* It must not move afterwards. Reports its own failure; call scene_deinit() either way. */
int scene_init(struct scene *scene, const struct profile *profile,
	       const struct report_options *options, struct machine *machine,
	       const message_list *messages);
void scene_deinit(struct scene *scene);

/* Ids change from one profile to the next. These keys do not, so a selection can follow its row. */
uint64_t key_mix(uint64_t key, uint64_t more);
uint64_t string_key(const struct scene *scene, string_id string);
uint64_t finding_key(const struct scene *scene, const struct report_entry *entry);
uint64_t code_key(const struct scene *scene, uint32_t code);

/* The code with this key, or 0. */
uint32_t scene_find_code(const struct scene *scene, uint64_t key);
