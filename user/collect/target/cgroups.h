/* The cgroups that were sampled lately, by the serial numbers that BPF's rows hold. */
#pragma once

#include "cgroup_maps.h"
#include "profile/profile.h"

struct sampled_cgroup;

/* All zeros is empty. */
struct cgroups {
	struct sampled_cgroup *by_serial;
};

/* Takes a path that BPF has told, and looks up its container while the host still knows it. */
void cgroups_add(struct cgroups *cgroups, uint64_t serial, const struct cgroup_path *path);

/* Forgets those that no row can refer to any more. */
void cgroups_expire(struct cgroups *cgroups);
void cgroups_deinit(struct cgroups *cgroups);

/* A task with only its cgroup, container and pod set. */
struct task cgroups_place(const struct cgroups *cgroups, uint64_t serial, struct profile *profile);

/* "/outer/inner", without any cgroup of our own making. The caller frees it. */
char *cgroup_path_text(const struct cgroup_path *path);
