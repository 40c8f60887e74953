#include "symbols/data/line_id.h"

#include <string.h>

/* Rows with less than this share of the line's samples come and go between runs. */
#define STEADY_SHARE 0.1

struct label {
	string_id text;
	uint32_t dso;
	/* End of key. */
	uint64_t samples;
};

/* The name of a JIT's code has its pid in it. */
static const char *dso_name(const struct profile *profile, uint32_t id)
{
	const struct dso *dso = &profile->dsos.rows[id];

	return dso->kind == DSO_JIT ? "[jit]" : profile_text(profile, dso->name);
}

/* Not the mapping's path, since shared memory is often given a random one. */
static const char *region_of(const struct line *line)
{
	if (line->space == SPACE_PRIVATE)
		return "private";
	return line->space == SPACE_SHARED ? "shared" : "kernel";
}

static string_id code_label(struct profile *profile, const struct code *code)
{
	const struct dso *dso = &profile->dsos.rows[code->dso];
	string_id function = code_real_function(profile, code);

	if (function || !code->dso || dso->kind != DSO_FILE)
		return function;

	autofree char *place = xasprintf("+0x%lx", code->offset);

	return profile_string(profile, place);
}

/* Which of two busy labels is the busier changes from run to run; their order by name does not. */
static struct label steadiest(struct profile *profile, const struct line_accesses *accesses,
			      bool by_field)
{
	TABLE(struct label) labels;
	struct label best = {};
	uint64_t most = 0;

	table_init(&labels.table, sizeof(struct label), offsetof(struct label, samples));
	for (size_t i = 0; i < accesses->count; i++) {
		const struct access *access = &profile->accesses.rows[accesses->ids[i]];
		const struct code *code = &profile->codes.rows[access->code];
		string_id text = by_field ? profile->fields.rows[access->field].name
					  : code_label(profile, code);

		if (by_field && !text)
			continue;

		struct label *label = table_get(&labels, .text = text, .dso = code->dso);

		label->samples += access_sightings(access);
		most = MAX(most, label->samples);
	}
	table_for_each(id, &labels) {
		const struct label *label = &labels.rows[id];
		int order =
			strcmp(profile_text(profile, label->text), profile_text(profile, best.text))
				?: strcmp(dso_name(profile, label->dso),
					  dso_name(profile, best.dso));

		if (label->samples >= STEADY_SHARE * most && (!best.text || order < 0))
			best = *label;
	}
	table_deinit(&labels.table);
	return best;
}

static char *spell_id(struct profile *profile, const struct line_accesses *accesses,
		      const char *variable, uint64_t offset)
{
	const struct line *line = &profile->lines.rows[accesses->line];

	if (variable)
		return xasprintf("%s:%s+%lu", dso_name(profile, line->dso), variable, offset);
	if (line->dso && line->dso_address && line->space != SPACE_KERNEL)
		return xasprintf("%s:+0x%lx", dso_name(profile, line->dso), line->dso_address);

	struct label label = steadiest(profile, accesses, true);

	if (label.text)
		return xasprintf("%s:%s", dso_name(profile, label.dso),
				 profile_text(profile, label.text));
	label = steadiest(profile, accesses, false);
	return xasprintf("%s:[%s]%s%s", label.dso ? dso_name(profile, label.dso) : "[unknown]",
			 region_of(line), label.text ? "@" : "", profile_text(profile, label.text));
}

string_id line_id(struct profile *profile, const struct line_accesses *accesses,
		  const char *variable, uint64_t offset)
{
	autofree char *id = spell_id(profile, accesses, variable, offset);

	return profile_string(profile, id);
}
