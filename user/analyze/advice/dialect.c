#include "analyze/advice/dialect.h"

#include <string.h>

static const struct dialect unknown_dialect = {
	.uses_gaps = true,
	.part = "leave " APART_TEXT " bytes before",
	.pad = "align it to " APART_TEXT " bytes",
	.wrap = "align it to " APART_TEXT " bytes, and pad it to a multiple of that",
};

static const struct dialect *const dialects[] = {
	[LANGUAGE_UNKNOWN] = &unknown_dialect, [LANGUAGE_C] = &c_dialect,
	[LANGUAGE_CXX] = &cxx_dialect,	       [LANGUAGE_RUST] = &rust_dialect,
	[LANGUAGE_GO] = &go_dialect,	       [LANGUAGE_JAVA] = &java_dialect,
};

static const struct dialect *dialect_of_file(const char *path)
{
	const char *suffix = strrchr(path, '.');

	for (size_t i = 0; suffix && i < ARRAY_SIZE(dialects); i++)
		for (size_t j = 0; j < ARRAY_SIZE(dialects[i]->suffixes); j++)
			if (dialects[i]->suffixes[j] && !strcmp(suffix, dialects[i]->suffixes[j]))
				return dialects[i];
	return &unknown_dialect;
}

const struct dialect *dialect_of(const struct profile *profile, const struct use *use)
{
	uint32_t language = profile->fields.rows[use->field].language;
	const struct frame *frame = &profile->frames.rows[profile->codes.rows[use->code].frame];

	if (profile->lines.rows[use->line].space == SPACE_KERNEL)
		return &kernel_dialect;
	if (language && language < ARRAY_SIZE(dialects))
		return dialects[language];
	while (frame->outer)
		frame = &profile->frames.rows[frame->outer];
	return dialect_of_file(profile_text(profile, frame->file));
}

void declare_name(struct sentence *source, const struct profile *profile,
		  const struct declared_record *record)
{
	const char *name = profile_text(profile, record->name);

	sentence_add(source, "%.*s", (int)strcspn(name, "<["), name);
}

void declare_instance(struct sentence *source, const struct profile *profile,
		      const struct declared_record *record)
{
	const char *name = profile_text(profile, record->name);

	if (strpbrk(name, "<["))
		sentence_add(
			source,
			"// Keep your own type parameters: this has the types of one instance.\n");
}

void declare_users(struct sentence *source, const struct fix *fix, const struct member_group *group,
		   const struct arranged_member *member)
{
	const struct arranged_member *first = group->members.items;

	for (size_t i = group->members.count; i--;)
		if (group->members.items[i].used)
			first = &group->members.items[i];
	if (member == first && group->users && fix->groups.count > 1)
		sentence_add(source, "    // %s\n", group->users);
}

uint32_t own_alignment(const struct profile *profile, const struct fix *fix)
{
	uint32_t alignment = fix_record(profile, fix)->alignment;

	vec_for_each(group, &fix->groups)
		vec_for_each(member, &group->members)
			if (member->row.alignment >= alignment)
				return 0;
	return alignment;
}
