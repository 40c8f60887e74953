#include "symbols/data/allocator.h"

#include <fnmatch.h>
#include <string.h>

/* Code without source lines has no types either, so its role does not matter. */
static const char *const allocator_sources[] = {
	"*/malloc/*",  "*/malloc.c",	  "*/dlmalloc.c", "*/jemalloc*/*", "*/*-jemalloc*/*",
	"*/tcmalloc*", "*/gperftools*/*", "*mimalloc*/*", "*/snmalloc*/*", "*/rpmalloc*",
};

static enum code_role role_of(const struct profile *profile, const struct code *code)
{
	const char *function = profile_text(profile, code_real_function(profile, code));

	if (code->kernel || strstr(function, "__lll_"))
		return CODE_OF_EITHER;
	for (uint32_t frame = code->frame; frame; frame = profile->frames.rows[frame].outer)
		for (size_t i = 0; i < ARRAY_SIZE(allocator_sources); i++)
			if (!fnmatch(allocator_sources[i],
				     profile_text(profile, profile->frames.rows[frame].file), 0))
				return CODE_OF_ALLOCATOR;
	return CODE_OF_PROGRAM;
}

enum code_role *code_roles(const struct profile *profile)
{
	enum code_role *roles = xcalloc(profile->codes.count + 1UL, sizeof(*roles));
	autofree bool *done = xcalloc(profile->codes.count + 1UL, sizeof(*done));

	table_for_each(id, &profile->accesses) {
		uint32_t code = profile->accesses.rows[id].code;

		if (!take_or(done[code], true))
			roles[code] = role_of(profile, &profile->codes.rows[code]);
	}
	return roles;
}
