#include "symbols/proc/procmaps.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/pid.h"

/* The kernel writes a newline in a path as \012, and escapes nothing else. */
static void restore_newlines(char *path)
{
	char *to = path;

	for (const char *from = path; *from && *from != '\n';) {
		bool escaped = !strncmp(from, "\\012", 4);

		*to++ = escaped ? '\n' : *from;
		from += escaped ? 4 : 1;
	}
	*to = '\0';
}

bool procmaps_parse(char *line, struct mapping *mapping)
{
	char rights[5] = "";
	int path_at = 0;

	*mapping = (struct mapping){};
	if (sscanf(line,
		   "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n",
		   &mapping->start, &mapping->end, rights, &mapping->offset, &mapping->major,
		   &mapping->minor, &mapping->inode, &path_at) != 7 ||
	    strlen(rights) != 4 || mapping->start >= mapping->end)
		return false;
	mapping->prot = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
			(rights[2] == 'x' ? PROT_EXEC : 0);
	mapping->shared = rights[3] == 's';
	restore_newlines(line + path_at);
	mapping->path = line + path_at;
	return true;
}

static int open_if_running(const char *name)
{
	autofree char *path = xasprintf("/proc/%s", name);
	autoclose int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char first;

	if (fd < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	return readlinkat(fd, "root", &first, 1) < 0 && errno == ENOENT ? -ENOENT : take_fd(fd);
}

int proc_open(uint32_t pid)
{
	autofree char *name = xasprintf("%" PRIu32, pid);
	int fd = open_if_running(name);

	/* With hidepid, /proc denies that other users' processes exist. */
	if (fd == -ESRCH && pid_exists((pid_t)pid))
		return -EACCES;
	if (fd != -ENOENT)
		return fd;

	autofree char *path = xasprintf("/proc/%s/task", name);
	DIR *threads = opendir(path);

	if (!threads)
		return -ESRCH;
	for (struct dirent *thread; fd < 0 && (thread = readdir(threads));)
		if (thread->d_name[0] != '.')
			fd = open_if_running(thread->d_name);
	closedir(threads);
	return fd < 0 ? -ESRCH : fd;
}
