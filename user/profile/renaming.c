#include "profile/renaming.h"

#include <string.h>

#include "profile/copier.h"

static uint32_t **ids_of(struct copier *copier, const struct section *section)
{
	return &copier->ids[section_index(section->name)];
}

/* A line in a file's image is named from that file, and any other from the code that used it. */
static bool *choose_lines(const struct profile *profile, const bool *chosen)
{
	bool *lines = xcalloc(profile->lines.count + 1UL, sizeof(*lines));

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		lines[access->line] |= chosen[profile->lines.rows[access->line].dso
						      ?: profile->codes.rows[access->code].dso];
	}
	return lines;
}

static void draft_codes(struct copier *copier, const bool *chosen)
{
	int section = section_index(codes_section.name);
	struct code code;

	table_for_each(id, &copier->from->codes) {
		if (!chosen[copier->from->codes.rows[id].dso])
			continue;
		copier_translate(copier, section, id, &code);
		code.frame = code.symbol = code.symbol_offset = 0;
		copier_add(copier, section, id, &code);
	}
}

static void draft_lines(struct copier *copier, const bool *chosen)
{
	autofree bool *wanted = choose_lines(copier->from, chosen);
	int lines = section_index(lines_section.name);
	int accesses = section_index(accesses_section.name);
	struct access access;
	struct line line;

	table_for_each(id, &copier->from->lines) {
		if (!wanted[id])
			continue;
		copier_translate(copier, lines, id, &line);
		/* At another time, the same memory may have held other objects. */
		line.object = copier->into->lines.count;
		line.id = line.data = line.type = 0;
		copier_add(copier, lines, id, &line);
	}
	table_for_each(id, &copier->from->accesses) {
		const struct access *saved = &copier->from->accesses.rows[id];

		if (!wanted[saved->line])
			continue;
		copier_pull(copier, &codes_section, saved->code);
		copier_pull(copier, &tasks_section, saved->task);
		copier_translate(copier, accesses, id, &access);
		copier_add(copier, accesses, id, &access);
	}
}

struct renaming renaming_begin(struct profile *draft, struct profile *profile, const bool *chosen)
{
	cleanup(copier_deinit) struct copier copier;

	copier_init(&copier, draft, profile);
	draft->info.architecture = copier_info(&copier).architecture;
	table_for_each(id, &profile->dsos)
		copier_pull(&copier, &dsos_section, id);
	draft_codes(&copier, chosen);

	/* The codes that follow keep their names, and serve only to name lines. */
	size_t size = (profile->codes.count + 1UL) * sizeof(uint32_t);
	uint32_t *codes = memcpy(xcalloc(size, 1), *ids_of(&copier, &codes_section), size);

	draft_lines(&copier, chosen);
	return (struct renaming){ profile, take(*ids_of(&copier, &dsos_section)), codes,
				  take(*ids_of(&copier, &lines_section)),
				  take(*ids_of(&copier, &accesses_section)) };
}

static int code_detail(const struct profile *profile, const struct code *code)
{
	return profile->frames.rows[code->frame].line ? 2 : !!code->frame;
}

static int field_detail(const struct profile *profile, const struct access *access)
{
	return profile->fields.rows[access->field].type ? 2 : !!access->field;
}

static void take_codes(const struct renaming *renaming, struct copier *copier)
{
	table_for_each(id, &renaming->profile->codes) {
		struct code *code = &renaming->profile->codes.rows[id];
		const struct code *named = &copier->from->codes.rows[renaming->codes[id]];

		if (named->frame &&
		    code_detail(copier->from, named) >= code_detail(copier->into, code)) {
			code->frame = copier_pull(copier, &frames_section, named->frame);
			code->symbol = copier_string(copier, named->symbol);
			code->symbol_offset = named->symbol_offset;
		}
		code->address = code->address ?: named->address;
		if (!code->access_size) {
			code->access_size = named->access_size;
			code->then_writes = named->then_writes;
		}
		code->write_kind = code->write_kind ?: named->write_kind;
		code->synchronization = code->synchronization ?: named->synchronization;
	}
}

static void keep_better_lines(const struct renaming *renaming, const struct profile *draft)
{
	const struct profile *profile = renaming->profile;

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		if (field_detail(draft, &draft->accesses.rows[renaming->accesses[id]]) <
		    field_detail(profile, access))
			renaming->lines[access->line] = 0;
	}
}

static void drop_old_fields(const struct renaming *renaming)
{
	struct profile *profile = renaming->profile;
	typeof(profile->fields) old = profile->fields;
	autofree uint32_t *ids = xcalloc(old.count + 1UL, sizeof(*ids));

	table_init(&profile->fields.table, old.table.row_size, old.table.key_size);
	table_for_each(id, &old)
		if (!renaming->lines[old.rows[id].line])
			ids[id] = table_intern(&profile->fields.table, &old.rows[id]);
	table_for_each(id, &profile->accesses)
		profile->accesses.rows[id].field = ids[profile->accesses.rows[id].field];
	table_deinit(&old.table);
}

static void take_lines(const struct renaming *renaming, struct copier *copier)
{
	struct profile *profile = renaming->profile;
	const struct profile *draft = copier->from;
	uint32_t *lines = *ids_of(copier, &lines_section);
	uint32_t *fields = *ids_of(copier, &fields_section);

	table_for_each(id, &profile->lines) {
		const struct line *named = &draft->lines.rows[renaming->lines[id]];
		struct line *line = &profile->lines.rows[id];

		if (!named->id)
			continue;
		lines[renaming->lines[id]] = id;
		line->dso_address = named->dso_address;
		line->id = copier_string(copier, named->id);
		line->data = copier_string(copier, named->data);
		line->type = copier_string(copier, named->type);
	}
	table_for_each(id, &draft->fields)
		if (lines[draft->fields.rows[id].line])
			copier_pull(copier, &fields_section, id);
	table_for_each(id, &profile->accesses) {
		struct access *access = &profile->accesses.rows[id];

		if (renaming->lines[access->line])
			access->field = fields[draft->accesses.rows[renaming->accesses[id]].field];
	}
}

void renaming_end(struct renaming *renaming, const struct profile *draft)
{
	cleanup(copier_deinit) struct copier copier;

	copier_init(&copier, renaming->profile, draft);
	table_for_each(id, &renaming->profile->dsos) {
		struct dso *dso = &renaming->profile->dsos.rows[id];
		const struct dso *named = &draft->dsos.rows[renaming->dsos[id]];

		dso->types = MAX(dso->types, named->types);
		dso->language = dso->language ?: named->language;
	}
	take_codes(renaming, &copier);
	keep_better_lines(renaming, draft);
	drop_old_fields(renaming);
	take_lines(renaming, &copier);
	free(renaming->dsos);
	free(renaming->codes);
	free(renaming->lines);
	free(renaming->accesses);
}
