#include "symbols/rename.h"

#include "profile/kinds.h"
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
	bool has_file = row->kind == DSO_FILE || row->kind == DSO_KERNEL;
	struct binary *binary =
		wanting && has_file ? machine_binary_of(machine, profile, dso) : NULL;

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

/* Names as many of the profiles as share a kernel and an architecture. Gives their number. */
static size_t rename_alike(struct machine *machine, struct profile *profiles, size_t most)
{
	cleanup(profile_deinit) struct profile draft;
	autofree VEC(struct renaming) renamings = {};
	size_t count = 0;

	profile_init(&draft);
	machine_use_kernel_of(machine, profiles);
	do {
		autofree bool *chosen = choose_dsos(machine, &profiles[count]);

		if (chosen)
			vec_push(&renamings, renaming_begin(&draft, &profiles[count], chosen));
	} while (++count < most && profile_arch(&profiles[count]) == profile_arch(profiles) &&
		 machine_has_kernel_of(machine, &profiles[count]));

	table_for_each(id, &draft.lines) {
		struct line *line = &draft.lines.rows[id];

		if (line->space == SPACE_KERNEL)
			line->dso_address = machine_linked_kernel_line(machine, line->address);
	}
	if (renamings.count)
		symbolize(machine, &draft, &(struct symbolize_options){ .saved = true });
	vec_for_each(renaming, &renamings) {
		renaming_end(renaming, &draft);
		profile_correct_kinds(renaming->profile);
	}
	return count;
}

void rename_profiles(struct machine *machine, struct profile *profiles, size_t count)
{
	for (size_t done = 0; done < count;)
		done += rename_alike(machine, profiles + done, count - done);
	for (size_t i = 0; i < count; i++)
		warn_of_missing_names(machine, &profiles[i]);
	machine_expire(machine, 0);
}
