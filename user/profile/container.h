/* What the path of a cgroup says about containers. */
#pragma once

#include "profile/profile.h"

#define CONTAINER_ID_DIGITS 64
/* As the runtimes' own tools show an id. */
#define CONTAINER_SHORT_DIGITS 12

/*
 * Where the id of the outermost container starts in `path`, or NULL if it has none. Called on its
 * own result plus CONTAINER_ID_DIGITS, it gives the next container inwards.
 */
const char *container_id_in(const char *path);

/* The short id of the cgroup's outermost container, or 0. */
string_id container_short_id(struct profile *profile, string_id cgroup);
