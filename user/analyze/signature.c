#include "analyze/signature.h"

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

/* "slots[3].hits" gives "slots[].hits", and "table+0x48" gives "table". */
static char *without_position(const char *name)
{
	char *plain = xstrdup(name), *end = plain;

	while (*name && strncmp(name, "+0x", 3) != 0) {
		*end++ = *name;
		if (*name++ == '[')
			name += strspn(name, "0123456789.");
	}
	*end = '\0';
	return plain;
}

static const char *program_of(const struct profile *profile, uint32_t code)
{
	return profile_text(profile, profile->dsos.rows[profile->codes.rows[code].dso].name);
}

/* Less a suffix such as ".constprop.0", which the compiler may choose anew in each build. */
static char *function_of(const struct profile *profile, uint32_t code)
{
	string_id name = code_real_function(profile, &profile->codes.rows[code]);
	const char *text = name ? profile_text(profile, name) : program_of(profile, code);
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

typedef char *naming(const struct profile *profile, const struct access *access);

static char *field_name(const struct profile *profile, const struct access *access)
{
	return without_position(profile_text(profile, profile->fields.rows[access->field].name));
}

static char *function_name(const struct profile *profile, const struct access *access)
{
	return function_of(profile, access->code);
}

static char *program_name(const struct profile *profile, const struct access *access)
{
	return xstrdup(program_of(profile, access->code));
}

/* The first hot name in the alphabet, or "": the hottest of two alike would differ by chance. */
static char *first_hot_name(const struct profile *profile, const struct judgement *judgement,
			    naming *name_of)
{
	autofree VEC(struct weighed_name) names = {};
	uint64_t hottest = 0;
	char *first = NULL;

	for (size_t i = 0; i < judgement->access_count; i++) {
		const struct access *access =
			&profile->accesses.rows[judgement->accesses[i].access];

		vec_push(&names, (struct weighed_name){ name_of(profile, access),
							access->seen[SEEN_SAMPLES] });
	}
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

struct signature line_signature(const struct profile *profile, const struct line_finding *line)
{
	const struct line *row = &profile->lines.rows[line->line];
	struct signature signature = {
		.program = first_hot_name(profile, &line->judgement, program_name),
		.name = first_hot_name(profile, &line->judgement, field_name),
		.fallback = xstrdup(profile_text(profile, row->id)),
	};

	if (!*signature.name) {
		autofree char *function = first_hot_name(profile, &line->judgement, function_name);

		free(signature.name);
		signature.name = xasprintf("%s in %s", profile_text(profile, row->data), function);
	}
	return signature;
}

struct signature site_signature(const struct profile *profile, const struct site_finding *site)
{
	const struct frame *frames = profile->frames.rows;
	struct signature signature = {
		.program = xstrdup(program_of(profile, site->code)),
		.name = function_of(profile, site->code),
		.fallback = function_of(profile, site->code),
	};
	const struct frame *innermost = &frames[profile->codes.rows[site->code].frame];

	if (innermost->outer) {
		autofree char *outer = signature.name;

		signature.name =
			xasprintf("%s in %s", profile_text(profile, innermost->function), outer);
	}
	return signature;
}
