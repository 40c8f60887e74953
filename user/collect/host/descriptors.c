#include "collect/host/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/diag.h"

/* Its folder in /proc, its root, its list of mappings, and a file that it maps. */
#define NEEDED_FOR_A_PROCESS 4

void descriptors_allow_all(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static void hold(int *fds, size_t *count, size_t wanted)
{
	for (int fd; *count < wanted && (fd = open("/", O_PATH | O_CLOEXEC)) >= 0;)
		fds[(*count)++] = fd;
}

static void let_go(const int *fds, size_t *count)
{
	while (*count)
		close(fds[--*count]);
}

bool descriptors_available(size_t wanted)
{
	autofree int *fds = xcalloc(wanted, sizeof(*fds));
	size_t count = 0;

	hold(fds, &count, wanted);

	bool enough = count == wanted;

	let_go(fds, &count);
	return enough;
}

void descriptors_check(struct profile *profile)
{
	if (descriptors_available(NEEDED_FOR_A_PROCESS))
		return;
	warning_once(
		"file descriptors have run out. Sampling goes on, but new code and data may have no names. Raise the limit with `ulimit -n`.");
	/* Without them, neither a new process's code nor its cgroup can be read. */
	profile_add_caveat(
		profile, "no-descriptors", true,
		"File descriptors ran out, so new processes and code could not be looked into. Raise the limit with `ulimit -n`.");
}

void reserve_fill(struct reserve *reserve)
{
	hold(reserve->fds, &reserve->count, RESERVED_DESCRIPTORS);
}

void reserve_release(struct reserve *reserve)
{
	let_go(reserve->fds, &reserve->count);
}
