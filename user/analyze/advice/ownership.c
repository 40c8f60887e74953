#include "analyze/advice/ownership.h"

#include <string.h>

#include "base/text.h"

#define MAX_LEVELS 64

static const char *const library_folders[] = {
	"/usr/include/",   "/usr/local/include/",
	"/usr/lib/",	   "/usr/local/go/",
	"/usr/share/go",   "/usr/src/rustc",
	"/usr/src/debug/", "/rustc/",
	"/.rustup/",	   "/.cargo/",
	"/pkg/mod/",	   "/vendor/",
	"/third_party/",
};

/* For what is linked into the program, and has no file that would tell. */
static const char *const library_names[] = {
	"std::",	"core::",   "alloc::",	"hashbrown::", "crossbeam",	 "tokio::",
	"rayon_core::", "runtime.", "runtime/", "sync.",       "struct malloc_", "main_arena",
};

char *without_arguments(const char *name)
{
	char *plain = xstrdup(name), *end = plain;

	/* Rust starts a trait's method with "<Type as Trait>". */
	name += *name == '<';
	for (int depth = 0; *name; name++) {
		depth += *name == '<';
		if (!depth)
			*end++ = *name;
		depth -= depth && *name == '>';
	}
	*end = '\0';
	return plain;
}

static bool is_library_file(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(library_folders); i++)
		if (strstr(path, library_folders[i]))
			return true;
	return false;
}

static bool is_library_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(library_names); i++)
		if (starts_with(name, library_names[i]))
			return true;
	return false;
}

static bool is_system_library(const struct profile *profile, uint32_t dso)
{
	const char *path = profile_text(profile, profile->dsos.rows[dso].path);

	return (starts_with(path, "/lib") || starts_with(path, "/usr/lib")) && strstr(path, ".so");
}

bool is_library_finding(const struct profile *profile, const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses)
		if (!is_system_library(profile, profile->codes.rows[placed->row->code].dso))
			return false;
	return finding->accesses.count;
}

/* The length of the "tokio::" or "net/http." that a name starts with; 0 if it has none. */
static size_t package_length(const char *name)
{
	size_t end = strcspn(name, ":<[("), start = end;

	if (name[end] == ':')
		return end + 1;
	while (start && name[start - 1] != '/')
		start--;
	start += strcspn(name + start, ".");
	return start < end ? start + 1 : 0;
}

/* Rust and Go do not say where a type is declared, but they do for its package's functions. */
static bool has_library_package(const struct profile *profile, const char *name, uint32_t code)
{
	size_t length = package_length(name);

	for (uint32_t id = profile->codes.rows[code].frame; id && length;
	     id = profile->frames.rows[id].outer) {
		const struct frame *frame = &profile->frames.rows[id];
		const char *function = profile_text(profile, frame->function);

		if (!strncmp(function + (*function == '<'), name, length) &&
		    is_library_file(profile_text(profile, frame->file)))
			return true;
	}
	return false;
}

static bool is_library_type(const struct profile *profile, const struct part *part, uint32_t code)
{
	const char *type = profile_text(profile, part->type);
	bool names_type = part->kind == PART_OBJECT || part->kind == PART_ELEMENT;
	string_id file = profile->records.rows[part->record].file ?: names_type ? part->file : 0;

	/* Nobody declares a Rust tuple, slice or closure. */
	if ((*type && strchr("(&*[", *type)) || strstr(type, "::{closure"))
		return true;
	return is_library_name(type) || (file ? is_library_file(profile_text(profile, file))
					      : has_library_package(profile, type, code));
}

/* Such as std::_Sp_counted_base, which no program names. */
static bool is_reserved_type(const struct profile *profile, const struct part *part)
{
	autofree char *type = without_arguments(profile_text(profile, part->type));
	const char *last = strrchr(type, ':');

	/* The program's std::atomic may be known only as its base. */
	return is_library_name(type) && last && last[1] == '_' && !strstr(last, "atomic");
}

static bool is_library_variable(const struct profile *profile, const struct part *part,
				uint32_t field)
{
	return is_library_name(profile_text(profile, part->name)) ||
	       is_library_file(profile_text(profile, part->file)) ||
	       is_system_library(profile,
				 profile->lines.rows[profile->fields.rows[field].line].dso);
}

/*
 * Inside a library's type, the author chose only what they gave it as a type argument, or as the
 * elements of its array.
 */
static bool is_chosen(const struct profile *profile, const struct level *level,
		      const struct level *holder)
{
	const struct level *outer = level - 1;

	if (outer->owner == OWNER_DECLARES)
		return true;
	if (outer->owner == OWNER_CHOOSES && level->part->kind == PART_ELEMENT)
		return true;
	return holder && level->part->flags & PART_RECORD && level->part->type &&
	       strstr(profile_text(profile, holder->part->type),
		      profile_text(profile, level->part->type));
}

level_list field_levels(const struct profile *profile, uint32_t field, uint32_t code,
			bool in_library)
{
	const struct part *parts = profile->parts.rows;
	const struct level *holder = NULL;
	level_list levels = {};

	for (uint32_t id = profile->fields.rows[field].part; id; id = parts[id].outer)
		vec_push(&levels, (struct level){});
	if (levels.count > MAX_LEVELS)
		levels.count = 0;
	for (uint32_t id = profile->fields.rows[field].part, i = levels.count; i;
	     id = parts[id].outer)
		levels.items[--i] = (struct level){ .id = id, .part = &parts[id] };
	vec_for_each(level, &levels) {
		const struct part *part = level->part;
		bool own = part->flags & PART_RECORD && !is_library_type(profile, part, code);

		if (part->flags & PART_INTERNAL)
			continue;
		if (level > levels.items) {
			if (!is_chosen(profile, level, holder))
				continue;
		} else if (part->kind == PART_VARIABLE
				   ? is_library_variable(profile, part, field)
				   : is_reserved_type(profile, part) ||
					     (part->flags & PART_RECORD && (!own || in_library))) {
			continue;
		}
		level->owner = own ? OWNER_DECLARES : OWNER_CHOOSES;
		holder = own ? NULL : level;
	}
	return levels;
}
