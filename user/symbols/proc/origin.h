/* Opening paths that a target chose: under its root, with its rights, and without ever blocking. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#define ORIGIN_GROUPS 32

/* The user and the group that own nothing. */
#define NOBODY 65534

/* A process's root directory. It keeps the mounts under it in place after the process has gone. */
struct root_folder;

/* The roots in use, so that processes share them. All zeros is empty. */
struct roots {
	struct root_folder *by_identity;
};

/* All zeros is this host's root, with our own rights. */
struct origin {
	struct root_folder *root;
	bool has_user;
	uid_t uid;
	gid_t gid;
	uint32_t group_count;
	gid_t groups[ORIGIN_GROUPS];
	pid_t inner_pid; /* as the process knows itself */
};

/* Replaces `origin` with that of the process whose /proc directory is open, if it still lives. */
bool origin_read(struct origin *origin, struct roots *roots, int proc_fd);

void origin_copy(struct origin *to, const struct origin *from);
void origin_deinit(struct origin *origin);

/* Where the process's user is not known, the owner of the file that it ran stands in. */
void origin_assume_owner(struct origin *origin, const struct stat *file);

/* Each opens a regular file for reading, and refuses any other kind. A negative errno if not. */
int origin_open(const struct origin *origin, const char *path);
/* Takes one of our own directories for the root: neither ".." nor a link leads out of it. */
int origin_open_in(const struct origin *origin, const char *directory, const char *path);
int open_regular(int directory_fd, const char *path);
