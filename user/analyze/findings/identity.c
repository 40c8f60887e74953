#include "analyze/findings/identity.h"

#include <string.h>

/* A name with a smaller part of the line's samples may not be sampled in every run. */
#define HOT_PART 10

struct weighed_name {
	char *name;
	uint64_t samples;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct weighed_name *)a)->name,
		      ((const struct weighed_name *)b)->name);
}

struct access_names names_of_access(const struct profile *profile, const struct access *access)
{
	const struct code *code = &profile->codes.rows[access->code];

	return (struct access_names){
		.dso = profile_text(profile, profile->dsos.rows[code->dso].name),
		.function = profile_text(profile, code_real_function(profile, code)),
		.field = profile_text(profile, profile->fields.rows[access->field].name),
	};
}

char *without_position(const char *name, bool ranges)
{
	char *plain = xstrdup(name), *end = plain;

	while (*name && strncmp(name, "+0x", 3) != 0) {
		*end++ = *name++;

		size_t index = strspn(name, ranges ? "0123456789." : "0123456789");

		if (end[-1] == '[' && name[index] == ']')
			name += index;
	}
	*end = '\0';
	return plain;
}

typedef char *naming(struct access_names names);

static char *field_name(struct access_names names)
{
	return without_position(names.field, true);
}

static char *program_name(struct access_names names)
{
	return xstrdup(names.dso);
}

/* Less a suffix such as ".constprop.0", which the compiler may choose anew in each build. */
static char *function_name(struct access_names names)
{
	const char *text = *names.function ? names.function : names.dso;
	static const char *const clones[] = { ".constprop", ".isra",	 ".part.", ".cold",
					      ".llvm.",	    ".lto_priv", " [clone" };
	size_t length = strlen(text);

	for (size_t i = 0; i < ARRAY_SIZE(clones); i++) {
		const char *suffix = strstr(text, clones[i]);

		if (suffix)
			length = MIN(length, (size_t)(suffix - text));
	}
	return xstrndup(text, length);
}

/* The first hot name in the alphabet, or "": the hottest of two alike would differ by chance. */
static char *first_hot_name(const struct profile *profile, const struct finding *finding,
			    naming *name_of)
{
	autofree VEC(struct weighed_name) names = {};
	uint64_t hottest = 0;
	char *first = NULL;

	vec_for_each(placed, &finding->accesses)
		vec_push(&names,
			 (struct weighed_name){ name_of(names_of_access(profile, placed->row)),
						placed->row->seen[SEEN_SAMPLES] });
	vec_sort(&names, compare_names);
	vec_for_each(name, &names) {
		if (name > names.items && !compare_names(name - 1, name))
			name->samples += name[-1].samples;
		hottest = MAX(hottest, name->samples);
	}
	vec_for_each(name, &names) {
		if (!first && *name->name && name->samples >= hottest / HOT_PART)
			first = take(name->name);
		free(name->name);
	}
	return first ?: xstrdup("");
}

struct finding_identity identify(const struct profile *profile, const struct finding *finding)
{
	const struct line *line = &profile->lines.rows[finding->line];
	const struct frame *innermost =
		&profile->frames.rows[profile->codes.rows[finding->code].frame];
	autofree char *function = first_hot_name(profile, finding, function_name);
	struct finding_identity identity = { .program = first_hot_name(profile, finding,
								       program_name) };

	if (finding->kind == FINDING_SITE) {
		identity.name =
			innermost->outer
				? xasprintf("%s in %s", profile_text(profile, innermost->function),
					    function)
				: xstrdup(function);
		identity.id = take(function);
		return identity;
	}

	autofree char *field = first_hot_name(profile, finding, field_name);

	identity.name = *field ? take(field)
			       : xasprintf("%s in %s", profile_text(profile, line->data), function);
	identity.id = xstrdup(profile_text(profile, line->id));
	return identity;
}

void identity_deinit(struct finding_identity *identity)
{
	free(identity->program);
	free(identity->name);
	free(identity->id);
}
