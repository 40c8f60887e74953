#include "analyze/findings/identity.h"

#include <string.h>

#include "analyze/findings/locks.h"
#include "analyze/findings/managed.h"

#define LOCKS_OF "locks taken by "
#define DATA_OF "data used by "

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

uint32_t lock_caller(const struct profile *profile, const struct access *access)
{
	const struct stack *stack = &profile->stacks.rows[access->stack];
	/* Without -g only small functions have a caller, so one that locks is itself the lock. */
	bool own_lock = !(profile->info.contents & CONTENT_CALLERS) &&
			profile->codes.rows[access->code].synchronization == SYNCHRONIZATION_LOCK;

	if (!access->stack || !(own_lock || is_lock_code(profile, access->code)))
		return 0;
	while (stack->caller && is_lock_code(profile, stack->code))
		stack = &profile->stacks.rows[stack->caller];
	return is_lock_code(profile, stack->code) ? 0 : stack->code;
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

typedef char *naming(const struct profile *profile, const struct access *access);

char *plain_field_name(const struct profile *profile, const struct access *access)
{
	return without_position(names_of_access(profile, access).field, true);
}

/* The name of a JIT's code has its pid in it. */
static char *program_name(const struct profile *profile, const struct access *access)
{
	const struct dso *dso = &profile->dsos.rows[profile->codes.rows[access->code].dso];

	return xstrdup(dso->kind == DSO_JIT ? "[jit]" : profile_text(profile, dso->name));
}

/* The length of the "(struct session)" that a field's name starts with, or 0. */
static size_t type_length(const char *name)
{
	size_t length = 0;

	for (int depth = 0; *name == '(' && name[length] && (depth || !length); length++)
		depth += (name[length] == '(') - (name[length] == ')');
	return length;
}

/* What a field has in common with those on other lines. A plain variable has no such thing. */
static char *table_name(const struct profile *profile, const struct access *access)
{
	const struct field *field = &profile->fields.rows[access->field];

	if (field_is_from_runtime(field))
		return xstrdup(profile_text(profile, outermost_part(profile, field->part)->name));

	const char *name = profile_text(profile, field->name);
	size_t type = type_length(name);
	const char *index = strchr(name + type, '['), *offset = strstr(name + type, "+0x");

	if (index)
		return xasprintf("%.*s[]", (int)(index - name), name);
	return xstrndup(name, type || !offset ? type : (size_t)(offset - name));
}

/* Less a suffix such as ".constprop.0", which the compiler may choose anew in each build. */
static char *function_name(const struct profile *profile, const struct access *access)
{
	const char *text = names_of_access(profile, access).function;
	static const char *const clones[] = { ".constprop", ".isra",	 ".part.", ".cold",
					      ".llvm.",	    ".lto_priv", " [clone" };
	size_t length = strlen(text);

	for (size_t i = 0; i < ARRAY_SIZE(clones); i++) {
		const char *suffix = strstr(text, clones[i]);

		if (suffix)
			length = MIN(length, (size_t)(suffix - text));
	}
	return *text ? xstrndup(text, length) : program_name(profile, access);
}

static char *caller_name(const struct profile *profile, const struct access *access)
{
	struct access call = { .code = lock_caller(profile, access) };

	return call.code ? function_name(profile, &call) : xstrdup("");
}

/* In the order of the alphabet, and less the empty name. */
static name_set hot_names(const struct profile *profile, const struct finding *finding,
			  naming *name_of)
{
	autofree VEC(struct weighed_name) names = {};
	uint64_t hottest = 0;
	name_set hot = {};

	vec_for_each(placed, &finding->accesses)
		vec_push(&names, (struct weighed_name){ name_of(profile, placed->row),
							access_sightings(placed->row) });
	vec_sort(&names, compare_names);
	vec_for_each(name, &names) {
		if (name > names.items && !compare_names(name - 1, name))
			name->samples += name[-1].samples;
		hottest = MAX(hottest, name->samples);
	}
	vec_for_each(name, &names) {
		if (*name->name && name->samples >= hottest / HOT_PART &&
		    (!hot.count || strcmp(hot.items[hot.count - 1], name->name) != 0))
			vec_push(&hot, take(name->name));
		free(name->name);
	}
	return hot;
}

void names_free(name_set *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

/* The first hot name in the alphabet, or "": the hottest of two alike would differ by chance. */
static char *first_hot_name(const struct profile *profile, const struct finding *finding,
			    naming *name_of)
{
	cleanup(names_free) name_set names = hot_names(profile, finding, name_of);

	return xstrdup(names.count ? names.items[0] : "");
}

char *group_data(const struct profile *profile, const struct finding *group)
{
	return first_hot_name(profile, group, table_name);
}

name_set cause_names(const struct profile *profile, const struct finding *finding)
{
	name_set names = hot_names(profile, finding, table_name);
	const char *words = LOCKS_OF;

	if (names.count ||
	    (finding->kind == FINDING_LINE && profile->lines.rows[finding->line].data))
		return names;
	names = hot_names(profile, finding, caller_name);
	if (!names.count) {
		words = DATA_OF;
		names = hot_names(profile, finding, function_name);
	}
	vec_for_each(name, &names) {
		autofree char *function = *name;

		*name = xasprintf("%s%s", words, function);
	}
	return names;
}

char *group_name(const struct profile *profile, const struct finding *group)
{
	cleanup(names_free) name_set names = cause_names(profile, group);

	return xstrdup(names.count ? names.items[0] : DATA_OF "unknown code");
}

const char *function_in_name(const char *name)
{
	if (!strncmp(name, LOCKS_OF, strlen(LOCKS_OF)))
		return name + strlen(LOCKS_OF);
	return strncmp(name, DATA_OF, strlen(DATA_OF)) ? NULL : name + strlen(DATA_OF);
}

char *finding_data_name(const struct profile *profile, const struct finding *finding)
{
	string_id data =
		finding->kind == FINDING_LINE ? profile->lines.rows[finding->line].data : 0;

	return data ? xstrdup(profile_text(profile, data)) : group_name(profile, finding);
}

void mark_repeats(const struct profile *profile, finding_list *findings)
{
	struct cause {
		uint64_t caller; /* a hash of its name: all mutexes on the heap have one id */
		string_id id;
		uint32_t verdict;
		/* End of key. */
		struct finding *hottest;
	};
	TABLE(struct cause) causes;

	table_init(&causes.table, sizeof(struct cause), offsetof(struct cause, hottest));
	vec_for_each(finding, findings) {
		const struct line *line = &profile->lines.rows[finding->line];

		/* An id that names neither data nor code says nothing of the cause. */
		if (finding->kind != FINDING_LINE || !line->id || is_managed(profile, finding) ||
		    has_unknown_tenants(line) ||
		    !(line->data || strchr(profile_text(profile, line->id), '@')))
			continue;

		autofree char *caller = first_hot_name(profile, finding, caller_name);
		struct finding *hottest = table_get(&causes, hash_bytes(caller, strlen(caller)),
						    line->id, finding->verdict, finding)
						  ->hottest;

		if (hottest != finding) {
			finding->repeats = hottest;
			hottest->repeat_count++;
		}
	}
	table_deinit(&causes.table);
	fold_managed(profile, findings);
}

struct finding_identity identify(const struct profile *profile, const struct finding *finding)
{
	const struct line *line = &profile->lines.rows[finding->line];
	const struct frame *innermost =
		&profile->frames.rows[profile->codes.rows[finding->code].frame];
	autofree char *function = first_hot_name(profile, finding, function_name);
	struct finding_identity identity = { .program = first_hot_name(profile, finding,
								       program_name) };

	if (is_group(finding)) {
		identity.name = group_name(profile, finding);
		identity.id = xstrdup(identity.name);
		return identity;
	}
	if (finding->kind == FINDING_SITE) {
		identity.name =
			innermost->outer
				? xasprintf("%s in %s", profile_text(profile, innermost->function),
					    function)
				: xstrdup(function);
		identity.id = take(function);
		return identity;
	}

	autofree char *field = first_hot_name(profile, finding, plain_field_name);

	if (*field)
		identity.name = take(field);
	else if (line->data)
		identity.name = xasprintf("%s in %s", profile_text(profile, line->data), function);
	else
		identity.name = xasprintf(DATA_OF "%s", function);
	identity.id = xstrdup(profile_text(profile, line->id));
	return identity;
}

void identity_deinit(struct finding_identity *identity)
{
	free(identity->program);
	free(identity->name);
	free(identity->id);
}
