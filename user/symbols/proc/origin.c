#include "symbols/proc/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <uthash.h>

#include "base/alloc.h"

#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

struct root_folder {
	struct root_identity {
		uint64_t device, inode, mount_namespace;
	} identity;
	struct roots *owner;
	unsigned int references;
	int fd, namespace_fd;
	char *prefix; /* what /proc puts before the paths of a process in a chroot; or "" */
	UT_hash_handle hh;
};

static struct root_folder *root_get(struct roots *roots, int proc_fd)
{
	autoclose int fd = openat(proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	autoclose int namespace_fd = openat(proc_fd, "ns/mnt", O_RDONLY | O_CLOEXEC);
	struct stat directory, namespace = {};
	struct root_identity identity = {};
	char prefix[PATH_MAX];
	struct root_folder *root;

	if (fd < 0 || fstat(fd, &directory) ||
	    (namespace_fd >= 0 && fstat(namespace_fd, &namespace)))
		return NULL;
	identity = (struct root_identity){ directory.st_dev, directory.st_ino, namespace.st_ino };
	HASH_FIND(hh, roots->by_identity, &identity, sizeof(identity), root);
	if (!root) {
		ssize_t length = readlinkat(proc_fd, "root", prefix, sizeof(prefix));

		root = xcalloc(1, sizeof(*root));
		root->identity = identity;
		root->owner = roots;
		root->fd = take_fd(fd);
		root->namespace_fd = take_fd(namespace_fd);
		root->prefix = xstrndup(prefix, length > 1 ? length : 0);
		HASH_ADD(hh, roots->by_identity, identity, sizeof(identity), root);
	}
	root->references++;
	return root;
}

void origin_deinit(struct origin *origin)
{
	struct root_folder *root = origin->root;

	*origin = (struct origin){};
	if (!root || --root->references)
		return;
	HASH_DEL(root->owner->by_identity, root);
	close(root->fd);
	close_indirect(&root->namespace_fd);
	free(root->prefix);
	free(root);
}

void origin_copy(struct origin *to, const struct origin *from)
{
	struct origin copy = *from;

	if (copy.root)
		copy.root->references++;
	origin_deinit(to);
	*to = copy;
}

static void read_status_line(struct origin *origin, char *line)
{
	char *rest, *key = strtok_r(line, ":", &rest);

	/* Of several ids the last counts: the one for file access, or the innermost pid. */
	for (char *word; key && (word = strtok_r(NULL, " \t\n", &rest));) {
		unsigned long number = strtoul(word, NULL, 10);

		if (!strcmp(key, "Uid")) {
			origin->uid = number;
			origin->has_user = true;
		} else if (!strcmp(key, "Gid")) {
			origin->gid = number;
		} else if (!strcmp(key, "Tgid") || !strcmp(key, "NStgid")) {
			origin->inner_pid = number;
		} else if (!strcmp(key, "Groups") && origin->group_count < ORIGIN_GROUPS) {
			origin->groups[origin->group_count++] = number;
		}
	}
}

bool origin_read(struct origin *origin, struct roots *roots, int proc_fd)
{
	int fd = openat(proc_fd, "status", O_RDONLY | O_CLOEXEC);
	autofclose FILE *status = fd < 0 ? NULL : fdopen(fd, "r");
	autofree char *line = NULL;
	struct origin found = {};
	size_t capacity = 0;

	while (status && getline(&line, &capacity, status) > 0)
		read_status_line(&found, line);
	found.root = found.has_user ? root_get(roots, proc_fd) : NULL;
	if (!found.root)
		return false;
	origin_deinit(origin);
	*origin = found;
	return true;
}

void origin_assume_owner(struct origin *origin, const struct stat *file)
{
	if (geteuid() || (origin->has_user && origin->uid))
		return;
	origin->has_user = true;
	origin->uid = file->st_uid;
	origin->gid = file->st_gid;
	origin->group_count = 0;
}

static int open_with(int directory_fd, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags, .resolve = resolve };

	return resolve ? syscall(SYS_openat2, directory_fd, path, &how, sizeof(how))
		       : openat(directory_fd, path, flags);
}

/* These files look regular, but tell of the host, and to read one can act on it. */
static bool is_kernel_interface(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) || system.f_type == PROC_SUPER_MAGIC ||
	       system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
	       system.f_type == TRACEFS_MAGIC;
}

/* Opening a device can act on it, so the file is first looked at through a mere path descriptor. */
static int open_resolved(int directory_fd, const char *path, uint64_t resolve)
{
	autoclose int handle = open_with(directory_fd, path, O_PATH | O_CLOEXEC, resolve);
	struct stat status;
	int fd;

	if (handle < 0 || fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(handle))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENODEV;

	autofree char *again = xasprintf("/proc/self/fd/%d", handle);

	fd = open(again, READ_FLAGS);
	/* A recording may be read where /proc is not mounted. */
	if (fd < 0 && errno == ENOENT)
		fd = open_with(directory_fd, path, READ_FLAGS, resolve);
	return fd < 0 ? -errno : fd;
}

int open_regular(int directory_fd, const char *path)
{
	return open_resolved(directory_fd, path, 0);
}

static int open_under(const struct root_folder *root, const char *path)
{
	const uint64_t resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;

	if (!root)
		return open_regular(AT_FDCWD, path);

	size_t length = strlen(root->prefix);
	int fd = open_resolved(root->fd, path, resolve);

	if (fd == -ENOENT && length && !strncmp(path, root->prefix, length) && path[length] == '/')
		fd = open_resolved(root->fd, path + length, resolve);
	return fd;
}

/* For when we lack the privilege to take on the user's rights. */
static int open_if_mode_allows(const struct origin *origin, const char *path)
{
	autoclose int fd = open_under(origin->root, path);
	struct stat file;

	if (fd >= 0 &&
	    (fstat(fd, &file) || (file.st_uid != origin->uid && !(file.st_mode & S_IROTH))))
		return -EACCES;
	return take_fd(fd);
}

int origin_open(const struct origin *origin, const char *path)
{
	if (!origin->has_user || origin->uid == geteuid())
		return open_under(origin->root, path);

	int count = getgroups(0, NULL), fd;
	autofree gid_t *groups = xcalloc(count, sizeof(*groups));

	/* The bare system call changes this thread alone; glibc's would change them all. */
	if (geteuid() || getgroups(count, groups) != count ||
	    syscall(SYS_setgroups, origin->group_count, origin->groups))
		return open_if_mode_allows(origin, path);

	gid_t gid = setfsgid(origin->gid);
	uid_t uid = setfsuid(origin->uid);

	if ((uid_t)setfsuid(-1) == origin->uid)
		fd = open_under(origin->root, path);
	else
		fd = open_if_mode_allows(origin, path);
	setfsuid(uid);
	setfsgid(gid);
	syscall(SYS_setgroups, count, groups);
	return fd;
}

int origin_open_in(const struct origin *origin, const char *directory, const char *path)
{
	autoclose int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct root_folder root = { .fd = fd, .prefix = "" };
	struct origin moved = *origin;

	moved.root = &root;
	return fd < 0 ? -errno : origin_open(&moved, path);
}
