#include "collect/host/cgroup.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/diag.h"
#include "base/file.h"

static bool is_cgroup(const char *folder)
{
	autofree char *procs = xasprintf("%s/cgroup.procs", folder);
	struct statfs fs;

	return !statfs(procs, &fs) &&
	       (fs.f_type == CGROUP2_SUPER_MAGIC || fs.f_type == CGROUP_SUPER_MAGIC);
}

/* Where a type of cgroup file system is mounted, with `option` if that is not NULL. */
static char *find_mount(const char *type, const char *option)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *folder = NULL;

	if (!mounts)
		return NULL;
	for (struct mntent *entry; !folder && (entry = getmntent(mounts));)
		/* In a container, a volume may cover the runtime's own mount. */
		if (!strcmp(entry->mnt_type, type) && (!option || hasmntopt(entry, option)) &&
		    is_cgroup(entry->mnt_dir))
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

char *cgroup_folder(const char *name)
{
	const char *root = hierarchy();

	if (!root) {
		(void)fail(
			"-G needs cgroup v2, or v1 with its perf_event controller, and neither is mounted. Use -p instead.");
		return NULL;
	}

	/* As pasted from /proc/PID/cgroup: "0::/name" or "7:perf_event:/name". */
	const char *pasted = isdigit((unsigned char)*name) ? strstr(name, ":/") : NULL;
	autofree char *inside = xasprintf("%s/%s", root, pasted ? pasted + 1 : name);
	autofree char *folder = realpath(is_cgroup(inside) ? inside : name, NULL);

	if (folder && !strncmp(folder, root, strlen(root)) && is_cgroup(folder))
		return take(folder);
	(void)fail(
		"there is no cgroup %s under %s. %s", name, root,
		cgroup_is_version_2(root)
			? "`cat /proc/PID/cgroup` shows a process's."
			: "With cgroup v1, only those of the line perf_event in /proc/PID/cgroup can be sampled, and a systemd service has none. For that, use -p PID --with-children.");
	return NULL;
}

static void add_processes(const char *folder, void *pids)
{
	autofree char *text = file_text("%s/cgroup.procs", folder);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			vec_push((pid_list *)pids, strtol(line, NULL, 10));
}

static char *listed_folder(pid_t pid)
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

/*
 * /proc names cgroups from the root of our namespace. A container may have mounted another root,
 * such as the host's, and those names then lead to the wrong folders.
 */
static bool names_fit_mount(void)
{
	static bool checked, fit;

	if (!take_or(checked, true)) {
		autofree char *ours = listed_folder(getpid());
		autofree pid_list pids = {};

		if (ours)
			add_processes(ours, &pids);
		fit = has_pid(&pids, getpid());
	}
	return fit;
}

char *cgroup_of(pid_t pid)
{
	return names_fit_mount() ? listed_folder(pid) : NULL;
}

bool cgroup_is_root(const char *folder)
{
	const char *root = hierarchy();

	autofree char *events = xasprintf("%s/cgroup.events", folder);

	return root && !strcmp(root, folder) && access(events, F_OK);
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
	autofree char *listed = now ? NULL : file_text("/proc/%d/cgroup", pid);

	/* One that is listed but has no folder lies outside our cgroup namespace. */
	if (!now)
		return listed && *listed;
	return strncmp(now, folder, length) != 0 || (now[length] && now[length] != '/');
}

#define NO_NUMBER ULLONG_MAX
/* Some files write "no limit" as nearly the highest signed number. */
#define UNLIMITED (1ULL << 62)

/* A file sets a limit if it starts with a number other than `neutral`; "max" and "" set none. */
static const struct limit {
	const char *files;
	unsigned long long neutral;
	bool from_above; /* programs that size themselves by it also ask each ancestor */
} limits[] = {
	{ "@(cpu.max|memory.@(max|high|swap.max)|cpuset.@(cpus|mems))", NO_NUMBER, true },
	{ "@(*.max|*.high|cpu.cfs_quota_us|memory.limit_in_bytes)", NO_NUMBER, false },
	{ "memory.@(low|min)", 0, false },
	{ "cpu.weight", 100, false },
};

static bool sets_limit(const char *folder, const char *name, bool is_ancestor)
{
	for (const struct limit *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		if ((is_ancestor && !limit->from_above) ||
		    fnmatch(limit->files, name, FNM_EXTMATCH))
			continue;

		autofree char *text = file_text("%s/%s", folder, name);
		unsigned long long value = text && isdigit((unsigned char)*text)
						   ? strtoull(text, NULL, 10)
						   : NO_NUMBER;

		return value < UNLIMITED && value != limit->neutral;
	}
	return false;
}

static bool holds_limit(const char *path, bool is_ancestor)
{
	DIR *folder = opendir(path);
	bool limited = !folder;

	for (struct dirent *entry; !limited && (entry = readdir(folder));)
		limited = sets_limit(path, entry->d_name, is_ancestor);
	if (folder)
		closedir(folder);
	return limited;
}

bool cgroup_is_limited(const char *folder)
{
	autofree char *above = xstrdup(folder);
	bool limited = !cgroup_is_root(folder) && holds_limit(folder, false);

	while (!limited && strlen(above) > strlen(hierarchy())) {
		*strrchr(above, '/') = '\0';
		limited = !cgroup_is_root(above) && holds_limit(above, true);
	}
	return limited;
}

/* Before Linux 6.7 no file sums them up, and a partition's parent is a partition too. */
static void add_isolated_partitions(const char *root, struct cpulist *cpus)
{
	FTS *tree = fts_open((char *[]){ (char *)root, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || !entry->fts_level)
			continue;

		autofree char *kind = file_text("%s/cpuset.cpus.partition", entry->fts_path);

		if (!kind || !strcmp(kind, "member\n"))
			fts_set(tree, entry, FTS_SKIP);
		if (!kind || strcmp(kind, "isolated\n") != 0)
			continue;

		autofree char *text = file_text("%s/cpuset.cpus.effective", entry->fts_path);

		cpulist_add_text(cpus, text);
	}
	fts_close(tree);
}

void cgroup_isolated_cpus(struct cpulist *cpus)
{
	const char *root = hierarchy();
	autofree char *text = root ? file_text("%s/cpuset.cpus.isolated", root) : NULL;

	cpulist_add_text(cpus, text);
	if (root && !text)
		add_isolated_partitions(root, cpus);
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

void cgroup_processes(const char *folder, pid_list *pids)
{
	walk(folder, add_processes, pids);
}

struct affinity {
	pid_t tid;
	struct cpulist cpus;
};

static bool read_affinity(struct affinity *affinity, pid_t tid)
{
	*affinity = (struct affinity){ .tid = tid };
	return !sched_getaffinity(tid, sizeof(affinity->cpus), (cpu_set_t *)&affinity->cpus);
}

/* A move between cpusets can reset each thread's affinity to all CPUs, isolated ones included. */
static bool move_process(const char *folder, pid_t pid)
{
	autofree char *path = xasprintf("%s/cgroup.procs", folder);
	autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
	autofree VEC(struct affinity) before = {};
	autofree pid_list tids = {};
	struct affinity now;

	list_threads(pid, &tids);
	vec_for_each(tid, &tids)
		if (read_affinity(&now, *tid))
			vec_push(&before, now);
	if (fd < 0 || dprintf(fd, "%d", pid) <= 0)
		return false;
	vec_for_each(old, &before)
		if (read_affinity(&now, old->tid) &&
		    memcmp(&now.cpus, &old->cpus, sizeof(now.cpus)) != 0)
			sched_setaffinity(old->tid, sizeof(old->cpus), (cpu_set_t *)&old->cpus);
	return true;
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

static void __attribute__((noreturn))
run_janitor(const char *folder, const char *parent, int lifeline)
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
	walk(folder, dissolve, (char *)parent);
	_exit(0);
}

bool own_cgroup_init(struct own_cgroup *own, const char *parent, pid_t pid)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;
	own->folder = xasprintf("%s/" OWN_CGROUP_PREFIX "%d", parent, pid);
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
