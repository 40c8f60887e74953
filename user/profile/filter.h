/* Narrowing a profile to some of its tasks, CPUs or privilege levels. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

/* A row stays if it passes all of these. */
struct profile_filter {
	const pid_t *pids; /* ascending */
	size_t pid_count;
	const char *cpus;   /* a valid list; only accesses know their CPU */
	const char *cgroup; /* it, or one below it */
	bool exclude_user, exclude_kernel;
};

/*
 * Removes the other accesses, hits, branches and paths, and the sites with no access left. The
 * totals of events and branches follow; fates and memory totals cannot, as they count samples that
 * have no row. Returns whether any row was removed. Ids change.
 */
bool profile_filter(struct profile *profile, const struct profile_filter *filter);

/* Whether `path` is `cgroup`, as a user may write it, or lies below it. */
bool is_in_cgroup(const char *path, const char *cgroup);
