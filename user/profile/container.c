#include "profile/container.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define SCOPE ".scope"

/*
 * With cgroupfs, a container's level is its id, or "RUNTIME-ID". With systemd it is
 * "RUNTIME-ID.scope", or "SLICE:RUNTIME:ID". That of conmon, which only watches it, has its id too.
 */
static const char *id_of_level(const char *level, size_t length)
{
	if (length > strlen(SCOPE) && starts_with(level + length - strlen(SCOPE), SCOPE))
		length -= strlen(SCOPE);
	if (length < CONTAINER_ID_DIGITS || memmem(level, length, "conmon", strlen("conmon")))
		return NULL;

	const char *id = level + length - CONTAINER_ID_DIGITS;

	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_DIGITS)
		return NULL;
	return id == level || id[-1] == '-' || id[-1] == ':' ? id : NULL;
}

const char *container_id_in(const char *path)
{
	/* Podman's bare ids are those of its pods. */
	bool podman = starts_with(path, "/libpod_parent/");

	for (const char *level = path; *level; level += strspn(level, "/")) {
		size_t length = strcspn(level, "/");
		const char *id = id_of_level(level, length);

		if (id && !(podman && id == level))
			return id;
		level += length;
	}
	return NULL;
}

string_id container_short_id(struct profile *profile, string_id cgroup)
{
	const char *id = container_id_in(profile_text(profile, cgroup));
	autofree char *digits = id ? xstrndup(id, CONTAINER_SHORT_DIGITS) : NULL;

	return profile_string(profile, digits);
}
