#include "collect/host/process_tree.h"

#include <dirent.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/file.h"

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT,
	STAT_GROUP,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_IGNORED = 33,
};

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40

bool has_pid(const pid_list *pids, pid_t pid)
{
	vec_for_each(other, pids)
		if (*other == pid)
			return true;
	return false;
}

static void add_numbered_entries(const char *path, pid_list *ids)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t id = strtol(entry->d_name, NULL, 10);

		if (id > 0)
			vec_push(ids, id);
	}
	closedir(folder);
}

void list_processes(pid_list *pids)
{
	add_numbered_entries("/proc", pids);
}

void list_threads(pid_t pid, pid_list *tids)
{
	autofree char *path = xasprintf("/proc/%d/task", pid);

	add_numbered_entries(path, tids);
}

bool process_stat(pid_t pid, struct process_stat *stat)
{
	autofree char *text = file_text("/proc/%d/stat", pid);
	/* The name may hold any character, so it ends at the last parenthesis. */
	char *name = text ? strchr(text, '(') : NULL, *rest = name ? strrchr(name, ')') : NULL;
	uint64_t fields[STAT_IGNORED + 1] = {};
	char own_name[16] = {};

	if (!rest || strlen(rest) < strlen(") Z "))
		return false;
	*rest = '\0';
	fields[STAT_STATE] = (unsigned char)rest[2];
	rest += strlen(") Z");
	for (int i = STAT_PARENT; i <= STAT_IGNORED; i++)
		fields[i] = strtoull(rest, &rest, 10);
	prctl(PR_GET_NAME, own_name);
	*stat = (struct process_stat){
		.pid = pid,
		.parent = fields[STAT_PARENT],
		.group = fields[STAT_GROUP],
		.start = fields[STAT_START],
		.ignored = fields[STAT_IGNORED],
		.exiting = fields[STAT_FLAGS] & PF_EXITING,
		/* The state is the first thread's, which may exit before the others. */
		.dead = fields[STAT_STATE] == 'Z' && fields[STAT_THREADS] <= 1,
		.helper = fields[STAT_FLAGS] & PF_FORKNOEXEC && !strcmp(name + 1, own_name),
	};
	return true;
}

static void add_children(stat_list *tree, stat_list *others, pid_t parent)
{
	vec_for_each(other, others)
		if (other->parent == parent) {
			vec_push(tree, *other);
			other->parent = -1;
		}
}

static int compare_starts(const void *a, const void *b)
{
	const struct process_stat *x = a, *y = b;

	return COMPARE(x->start, y->start) ?: COMPARE(x->pid, y->pid);
}

static void add_descendants(stat_list *tree, stat_list *others)
{
	vec_sort(tree, compare_starts);
	for (size_t i = 0; i < tree->count; i++)
		add_children(tree, others, tree->items[i].pid);
}

static void list_living(stat_list *all)
{
	autofree pid_list pids = {};
	struct process_stat stat;

	list_processes(&pids);
	vec_for_each(pid, &pids)
		if (process_stat(*pid, &stat) && !stat.dead)
			vec_push(all, stat);
}

void process_tree(const pid_list *roots, bool adopted, stat_list *tree)
{
	autofree stat_list all = {}, others = {};
	struct process_stat self;

	if (!process_stat(getpid(), &self))
		return;
	list_living(&all);
	vec_for_each(stat, &all) {
		if (has_pid(roots, stat->pid) ||
		    (adopted && stat->parent == self.pid && !stat->helper))
			vec_push(tree, *stat);
		else if (stat->start >= self.start)
			vec_push(&others, *stat);
	}
	add_descendants(tree, &others);
}

void list_descendants(const pid_list *roots, pid_list *pids)
{
	autofree stat_list all = {}, tree = {}, others = {};

	list_living(&all);
	vec_for_each(stat, &all) {
		if (has_pid(roots, stat->pid))
			vec_push(&tree, *stat);
		else if (stat->pid != getpid())
			vec_push(&others, *stat);
	}

	size_t first = tree.count;

	add_descendants(&tree, &others);
	for (size_t i = first; i < tree.count; i++)
		vec_push(pids, tree.items[i].pid);
}
