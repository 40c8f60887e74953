#include "profile/storage/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/diag.h"

#define FILE_MODE 0600
#define DRAFT_PREFIX ".bpfc2c-"

static int cannot_write(const struct replacement *replacement)
{
	return fail("cannot write %s: %s. %s", replacement->path, strerror(errno),
		    errno == ENOSPC || errno == EDQUOT ? "Make room, or choose another place."
						       : "Choose another place.");
}

/* Opens the directory, and decides from what is at the path how to write it. */
static int inspect(struct replacement *replacement, const char *path)
{
	const char *slash = strrchr(path, '/');
	autofree char *directory = slash ? xstrndup(path, slash + 1 - path) : xstrdup(".");
	struct stat old;

	*replacement = (struct replacement){
		.path = path,
		.name = slash ? slash + 1 : path,
		.directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC),
	};
	if (replacement->directory < 0)
		return cannot_write(replacement);
	if (fstatat(replacement->directory, replacement->name, &old,
		    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return errno == ENOENT ? 0 : cannot_write(replacement);
	if (S_ISLNK(old.st_mode))
		return fail("will not write %s: it is a symbolic link. Name the file itself.",
			    path);
	if (S_ISDIR(old.st_mode))
		return fail("cannot write %s: it is a directory. Name a file in it.", path);
	/* Another user's pipe would hand them what the file's mode keeps from them. */
	replacement->is_stream =
		S_ISCHR(old.st_mode) || (S_ISFIFO(old.st_mode) && old.st_uid == geteuid());
	if (!replacement->is_stream && !S_ISREG(old.st_mode))
		return fail("will not write %s: it is not a regular file. Choose another name.",
			    path);
	return 0;
}

static char *draft_name(void)
{
	return xasprintf(DRAFT_PREFIX "%d-%llx.tmp", getpid(), (unsigned long long)now_ns());
}

bool replacement_is_abandoned(const char *name)
{
	if (fnmatch(DRAFT_PREFIX "[1-9]*-[0-9a-f]*.tmp", name, 0))
		return false;
	return kill(strtol(name + strlen(DRAFT_PREFIX), NULL, 10), 0) && errno == ESRCH;
}

static int open_new(struct replacement *replacement)
{
	int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY;

	if (replacement->is_stream)
		return openat(replacement->directory, replacement->name, flags);

	int fd = openat(replacement->directory, ".", flags | O_TMPFILE, FILE_MODE);

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;

	/* NFS and FAT have no nameless files. */
	autofree char *draft = draft_name();

	fd = openat(replacement->directory, draft, flags | O_CREAT | O_EXCL, FILE_MODE);
	if (fd >= 0)
		replacement->draft = take(draft);
	return fd;
}

static int open_file(struct replacement *replacement)
{
	autoclose int fd = open_new(replacement);

	if (fd >= 0)
		replacement->file = fdopen(fd, "w");
	if (!replacement->file)
		return cannot_write(replacement);
	take_fd(fd);
	return 0;
}

int replacement_init(struct replacement *replacement, const char *path)
{
	return inspect(replacement, path) ?: open_file(replacement);
}

static int link_as(const struct replacement *replacement, const char *name)
{
	autofree char *nameless = xasprintf("/proc/self/fd/%d", fileno(replacement->file));

	return linkat(AT_FDCWD, nameless, replacement->directory, name, AT_SYMLINK_FOLLOW);
}

/* A link cannot replace a file, so over an old one it takes a second name and a rename. */
static int give_final_name(struct replacement *replacement)
{
	if (!replacement->draft) {
		autofree char *draft = draft_name();

		if (!link_as(replacement, replacement->name))
			return 0;
		if (errno != EEXIST || link_as(replacement, draft))
			return -1;
		replacement->draft = take(draft);
	}
	if (renameat(replacement->directory, replacement->draft, replacement->directory,
		     replacement->name))
		return -1;
	free(take(replacement->draft));
	return 0;
}

int replacement_commit(struct replacement *replacement)
{
	if (fflush(replacement->file) || ferror(replacement->file))
		return cannot_write(replacement);
	if (!replacement->is_stream &&
	    (fsync(fileno(replacement->file)) || give_final_name(replacement)))
		return cannot_write(replacement);
	return 0;
}

void replacement_deinit(struct replacement *replacement)
{
	if (replacement->draft)
		unlinkat(replacement->directory, replacement->draft, 0);
	free(replacement->draft);
	fclose_indirect(&replacement->file);
	close_indirect(&replacement->directory);
}
