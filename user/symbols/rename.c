#include "symbols/rename.h"

#include "profile/renaming.h"
#include "symbols/machine/machine_private.h"
#include "symbols/missing.h"
#include "symbols/symbolize.h"

/* What a profile needs from a dso, and what it has. */
struct need {
	bool code, data;
	bool has_addresses, has_lines;
};

static struct need *find_needs(const struct profile *profile)
{
	struct need *needs = xcalloc(profile->dsos.count + 1UL, sizeof(*needs));

	table_for_each(id, &profile->codes) {
		const struct code *code = &profile->codes.rows[id];

		needs[code->dso].code = true;
		needs[code->dso].has_addresses |= code->address != 0;
		needs[code->dso].has_lines |= profile->frames.rows[code->frame].line != 0;
	}
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		needs[profile->lines.rows[access->line].dso].data = true;
		needs[profile->codes.rows[access->code].dso].data = true;
	}
	return needs;
}

static bool can_improve(struct machine *machine, const struct profile *profile, uint32_t dso,
			const struct need *need)
{
	const struct dso *row = &profile->dsos.rows[dso];
	bool wanting = need->data ? row->types != TYPES_PRESENT : need->code && !need->has_lines;
	struct binary *binary =
		wanting && row->kind == DSO_FILE ? machine_binary_of(machine, profile, dso) : NULL;

	if (!binary)
		return false;
	binary_find_debug_files(binary);
	return binary->debug_files.has_names || (need->code && !need->has_addresses);
}

/* The dsos that are worth naming again, or NULL if there is none. */
static bool *choose_dsos(struct machine *machine, const struct profile *profile)
{
	autofree struct need *needs = find_needs(profile);
	autofree bool *chosen = xcalloc(profile->dsos.count + 1UL, sizeof(*chosen));
	bool any = false;

	table_for_each(id, &profile->dsos) {
		chosen[id] = can_improve(machine, profile, id, &needs[id]);
		any |= chosen[id];
	}
	return any ? take(chosen) : NULL;
}

void rename_profiles(struct machine *machine, struct profile *profiles, size_t count)
{
	cleanup(profile_deinit) struct profile draft;
	autofree VEC(struct renaming) renamings = {};

	profile_init(&draft);
	for (struct profile *profile = profiles; profile < profiles + count; profile++) {
		autofree bool *chosen = choose_dsos(machine, profile);

		if (chosen && (!renamings.count || profile_arch(profile) == profile_arch(&draft)))
			vec_push(&renamings, renaming_begin(&draft, profile, chosen));
	}
	if (renamings.count)
		symbolize(machine, &draft, &(struct symbolize_options){ .saved = true });
	vec_for_each(renaming, &renamings)
		renaming_end(renaming, &draft);
	for (size_t i = 0; i < count; i++)
		warn_of_missing_names(machine, &profiles[i]);
	machine_expire(machine, 0);
}
