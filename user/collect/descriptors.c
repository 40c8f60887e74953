#include "collect/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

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

static void fill_to(struct reserve *reserve, size_t count)
{
	for (int fd; reserve->count < count && (fd = open("/", O_PATH | O_CLOEXEC)) >= 0;)
		reserve->fds[reserve->count++] = fd;
}

void descriptors_check(void)
{
	struct reserve trial = {};

	fill_to(&trial, NEEDED_FOR_A_PROCESS);
	if (trial.count < NEEDED_FOR_A_PROCESS)
		warning_once(
			"file descriptors have run out. Sampling goes on, but new code and data may have no names. Raise the limit with `ulimit -n`.");
	reserve_release(&trial);
}

void reserve_fill(struct reserve *reserve)
{
	fill_to(reserve, RESERVED_DESCRIPTORS);
}

void reserve_release(struct reserve *reserve)
{
	while (reserve->count)
		close(reserve->fds[--reserve->count]);
}
