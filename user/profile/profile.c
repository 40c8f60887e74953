#include "profile/profile.h"

#include <uthash.h>

#include "base/text.h"
#include "profile/schema.h"

struct string {
	char *text;
	string_id id;
	UT_hash_handle hh;
};

struct strings {
	struct string *by_text;
	VEC(struct string *) by_id; /* from id 1 */
};

static size_t key_size(const struct section *section)
{
	size_t size = 0;

	for (const struct column *column = section->columns; column->name; column++)
		if (column->rule == RULE_KEY)
			size += column->width;
	return size;
}

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ .strings = xcalloc(1, sizeof(*profile->strings)) };
	for (const struct section *const *section = profile_sections; *section; section++)
		table_init(section_table(*section, profile), (*section)->row_size,
			   key_size(*section));
}

void profile_deinit(struct profile *profile)
{
	autofree struct strings *strings = take(profile->strings);

	if (!strings)
		return;
	HASH_CLEAR(hh, strings->by_text);
	vec_for_each(string, &strings->by_id) {
		free((*string)->text);
		free(*string);
	}
	vec_free(&strings->by_id);
	for (const struct section *const *section = profile_sections; *section; section++)
		table_deinit(section_table(*section, profile));
}

string_id profile_string(struct profile *profile, const char *text)
{
	struct strings *strings = profile->strings;
	struct string *string;

	if (!text || !*text)
		return 0;

	autofree char *printable = text_printable(text);
	size_t length = strlen(printable);
	unsigned int hash = hash_bytes(printable, length);

	HASH_FIND_BYHASHVALUE(hh, strings->by_text, printable, length, hash, string);
	if (!string) {
		string = xcalloc(1, sizeof(*string));
		string->text = take(printable);
		vec_push(&strings->by_id, string);
		string->id = strings->by_id.count;
		HASH_ADD_KEYPTR_BYHASHVALUE(hh, strings->by_text, string->text, length, hash,
					    string);
	}
	return string->id;
}

const char *profile_text(const struct profile *profile, string_id id)
{
	return id ? profile->strings->by_id.items[id - 1]->text : "";
}

void profile_set_arch(struct profile *profile, const char *name)
{
	if (name && arch_from_name(name) != profile_arch(profile))
		profile->info.architecture = profile_string(profile, name);
}

uint32_t profile_string_count(const struct profile *profile)
{
	return profile->strings->by_id.count;
}

void profile_add_caveat(struct profile *profile, const char *kind, bool blind, const char *text)
{
	struct caveat caveat = {
		.kind = profile_string(profile, kind),
		.text = profile_string(profile, text),
		.blind = blind,
	};

	section_add(&caveats_section, profile, &caveat);
}

uint64_t profile_samples(const struct profile *profile)
{
	uint64_t total = 0;

	for (int fate = 0; fate < FATE_COUNT; fate++)
		total += profile->info.fates[fate];
	return total;
}

uint64_t profile_leading_fate(const struct profile *profile, enum fate fate)
{
	const struct profile_info *info = &profile->info;

	return info->fates[fate] - MIN(info->fates[fate], info->hardware_fates[fate]);
}

uint64_t profile_leading_samples(const struct profile *profile)
{
	uint64_t total = 0;

	for (enum fate fate = 0; fate < FATE_COUNT; fate++)
		total += fate == FATE_CODE ? 0 : profile_leading_fate(profile, fate);
	return total;
}

uint64_t profile_skipped(const struct profile *profile)
{
	uint64_t total = 0;

	for (int fate = 0; fate < FATE_COUNT; fate++)
		total += profile->info.skipped[fate];
	return total;
}

uint64_t profile_hardware_samples(const struct profile *profile)
{
	return profile_samples(profile) - profile->info.fates[FATE_CODE] -
	       profile_leading_samples(profile);
}

string_id code_real_function(const struct profile *profile, const struct code *code)
{
	const struct frame *frame = &profile->frames.rows[code->frame];

	while (frame->outer)
		frame = &profile->frames.rows[frame->outer];
	return frame->function ?: code->symbol;
}

const struct part *outermost_part(const struct profile *profile, uint32_t part)
{
	while (profile->parts.rows[part].outer)
		part = profile->parts.rows[part].outer;
	return &profile->parts.rows[part];
}
