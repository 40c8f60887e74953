/* How BPF tells the loader the names of the cgroups that it has sampled. */
#pragma once

#include <linux/types.h>

/* A level is read only if it starts within the first so many bytes. */
#define CGROUP_NAMES_SIZE 512
#define CGROUP_LEVEL_SIZE 256

/* While a cgroup is being sampled, BPF tells its path at least this often. */
#define CGROUP_RETELL_NS 1000000000ULL

/* The value of `cgroup_paths`, whose key is the cgroup's serial number. The root's is 0. */
struct cgroup_path {
	__u32 size;
	__u32 whole; /* the outermost levels are there too */
	/* Innermost first, each with a NUL, and without the root. */
	char names[CGROUP_NAMES_SIZE + CGROUP_LEVEL_SIZE];
};
