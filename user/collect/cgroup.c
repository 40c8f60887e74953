#include "collect/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/diag.h"
#include "base/file.h"

#define OWN_PREFIX "/bpfc2c-command-"
#define FILEID_KERNFS 0xfe

/* Where a type of cgroup file system is mounted, with `option` if that is not NULL. */
static char *find_mount(const char *type, const char *option)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *folder = NULL;

	if (!mounts)
		return NULL;
	for (struct mntent *entry; !folder && (entry = getmntent(mounts));)
		if (!strcmp(entry->mnt_type, type) && (!option || hasmntopt(entry, option)))
			folder = xstrdup(entry->mnt_dir);
	endmntent(mounts);
	return folder;
}

/* The perf_event controller is in version 2 unless a version 1 hierarchy has claimed it. */
static const char *hierarchy(void)
{
	/* A host with many containers has thousands of mounts, so they are searched only once. */
	static char *folder;

	folder = folder ?: find_mount("cgroup", "perf_event") ?: find_mount("cgroup2", NULL);
	return folder;
}

static bool is_cgroup(const char *folder)
{
	autofree char *procs = xasprintf("%s/cgroup.procs", folder);
	struct statfs fs;

	return !statfs(procs, &fs) &&
	       (fs.f_type == CGROUP2_SUPER_MAGIC || fs.f_type == CGROUP_SUPER_MAGIC);
}

char *cgroup_folder(const char *name)
{
	const char *root = hierarchy();

	if (!root) {
		(void)fail("-G needs a cgroup file system, and none is mounted. Use -p instead.");
		return NULL;
	}

	/* As pasted from /proc/PID/cgroup. */
	const char *bare = strncmp(name, "0::", 3) ? name : name + 3;
	autofree char *inside = xasprintf("%s/%s", root, bare);
	autofree char *folder = realpath(is_cgroup(inside) ? inside : name, NULL);

	if (folder && !strncmp(folder, root, strlen(root)) && is_cgroup(folder))
		return take(folder);
	(void)fail("there is no cgroup %s under %s. `cat /proc/PID/cgroup` shows a process's.",
		   name, root);
	return NULL;
}

char *cgroup_of(pid_t pid)
{
	autofree char *text = file_text("/proc/%d/cgroup", pid);
	const char *root = hierarchy();
	const char *name = NULL;

	for (char *rest = text, *line; root && (line = strsep(&rest, "\n"));) {
		const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");

		if (line && (strstr(controllers, "perf_event") || (!name && !strcmp(number, "0"))))
			name = line;
	}
	/* A name with ".." lies outside our cgroup namespace. */
	if (!name || !strncmp(name, "/..", 3))
		return NULL;
	return xasprintf("%s%s", root, strcmp(name, "/") ? name : "");
}

bool cgroup_is_root(const char *folder)
{
	const char *root = hierarchy();

	return root && !strcmp(root, folder);
}

bool cgroup_is_version_2(const char *folder)
{
	struct statfs fs;

	return !statfs(folder, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC;
}

bool cgroup_has_lost(const char *folder, pid_t pid)
{
	autofree char *now = cgroup_of(pid);
	size_t length = strlen(folder);

	/* Version 1 shows the root for any process that is exiting. */
	return now && !cgroup_is_root(now) &&
	       (strncmp(now, folder, length) != 0 || (now[length] && now[length] != '/'));
}

/* Calls `visit` for the folder and those below it, deepest first. */
static void walk(const char *folder, void (*visit)(const char *folder, void *context),
		 void *context)
{
	FTS *tree = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_DP)
			visit(entry->fts_path, context);
	fts_close(tree);
}

static void add_processes(const char *folder, void *pids)
{
	autofree char *text = file_text("%s/cgroup.procs", folder);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			vec_push((pid_list *)pids, strtol(line, NULL, 10));
}

void cgroup_processes(const char *folder, pid_list *pids)
{
	walk(folder, add_processes, pids);
}

static bool move_process(const char *folder, pid_t pid)
{
	autofree char *path = xasprintf("%s/cgroup.procs", folder);
	autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && dprintf(fd, "%d", pid) > 0;
}

static void dissolve(const char *folder, void *parent)
{
	/* A process may fork, or be half way through its exit, as we move it. */
	for (int tries = 0; tries < 200 && rmdir(folder) && errno == EBUSY; tries++) {
		autofree pid_list pids = {};

		add_processes(folder, &pids);
		vec_for_each(pid, &pids)
			move_process(parent, *pid);
		usleep(tries * 100);
	}
}

static void __attribute__((noreturn)) run_janitor(const char *folder, char *parent, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	walk(folder, dissolve, parent);
	_exit(0);
}

bool own_cgroup_init(struct own_cgroup *own, pid_t pid)
{
	autofree char *parent = cgroup_of(getpid());
	int ends[2];

	if (!parent || pipe2(ends, O_CLOEXEC))
		return false;
	own->folder = xasprintf("%s" OWN_PREFIX "%d", parent, pid);
	own->lifeline = ends[1];
	own->janitor = fork();
	if (!own->janitor)
		run_janitor(own->folder, parent, ends[0]);
	close(ends[0]);
	if (own->janitor > 0 && !mkdir(own->folder, 0755) && move_process(own->folder, pid))
		return true;
	own_cgroup_deinit(own);
	return false;
}

void own_cgroup_deinit(struct own_cgroup *own)
{
	if (!own->folder)
		return;
	free(take(own->folder));
	close(own->lifeline);
	if (own->janitor > 0)
		waitpid(own->janitor, NULL, 0);
}

char *cgroup_name(uint64_t id)
{
	autofree char *root = find_mount("cgroup2", NULL);
	autoclose int mount = root ? open(root, O_RDONLY | O_CLOEXEC) : -1;
	autofree struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(id));

	if (mount < 0)
		return NULL;
	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	autoclose int fd = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
	autofree char *link = xasprintf("/proc/self/fd/%d", fd);
	autofree char *folder = realpath(link, NULL);

	if (!folder || strncmp(folder, root, strlen(root)) != 0)
		return NULL;

	char *name = folder + strlen(root), *own = strstr(name, OWN_PREFIX);

	if (own) {
		const char *rest = strchrnul(own + 1, '/');

		memmove(own, rest, strlen(rest) + 1);
	}
	return xstrdup(*name ? name : "/");
}
