#include "collect/target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/file.h"
#include "base/pid.h"
#include "collect/host/topology.h"

/* The kernel gives the first namespace of each kind a fixed inode number. */
#define HOST_PID_NAMESPACE 0xeffffffcU

int perf_open(const struct target *target, struct perf_event_attr attr, pid_t tid, int cpu,
	      int leader_fd)
{
	bool in_cgroup = target && target->scope == SCOPE_CGROUP && !tid;

	attr.size = sizeof(attr);
	attr.inherit = tid != 0;
	return syscall(SYS_perf_event_open, &attr, in_cgroup ? target->cgroup_fd : tid ?: -1, cpu,
		       leader_fd, PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

static int choose_cpus(struct target *target, const char *text)
{
	struct cpulist online;
	bool any = false;

	memset(&target->cpus, 0xff, sizeof(target->cpus));
	if (!text)
		return 0;
	target->some_cpus = true;
	online_cpus(&online);
	if (!cpulist_parse(&target->cpus, text))
		return fail("%s is not a list of CPUs. Write it like 0,2-5.", text);
	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpulist_has(&target->cpus, cpu) && !cpulist_has(&online, cpu))
			return fail("CPU %u is not online. `lscpu` lists those that are.", cpu);
		any |= cpulist_has(&target->cpus, cpu);
	}
	return any ? 0 : fail("the list of CPUs is empty. Write it like 0,2-5.");
}

static int watch_exit(struct target *target, pid_t pid)
{
	int fd = pidfd_open(pid, 0);

	if (fd < 0)
		return fail("cannot watch process %d: %m. %s", pid,
			    errno == EMFILE ? "Raise the limit with `ulimit -n`."
					    : "Check that it still runs.");
	vec_push(&target->pidfds, fd);
	return 0;
}

static int add_process(struct target *target, pid_t id, bool watch)
{
	autofree char *status = file_text("/proc/%d/status", id);
	const char *group = status ? strstr(status, "\nTgid:") : NULL;

	if (!group && errno == EMFILE)
		return fail("too few file descriptors. Raise the limit with `ulimit -n`.");
	if (!group && pid_exists(id))
		return fail("/proc hides process %d. Run it with sudo, or grant CAP_SYS_PTRACE.",
			    id);
	if (!group)
		return fail("there is no process with pid %d. Find it with `pgrep NAME`.", id);

	pid_t pid = strtol(group + strlen("\nTgid:"), NULL, 10);

	if (pid != id)
		note("%d is a thread; sampling its whole process, %d.", id, pid);
	if (has_pid(&target->pids, pid))
		return 0;
	vec_push(&target->pids, pid);
	return watch ? watch_exit(target, pid) : 0;
}

/* The cgroup of the given processes, if it holds no others but `waiting`, as a service's may. */
static char *exclusive_cgroup(const pid_list *pids, const pid_list *waiting)
{
	autofree char *folder = cgroup_of(pids->items[0]);
	autofree pid_list inside = {};
	size_t found = 0;

	if (!folder || cgroup_is_root(folder))
		return NULL;
	cgroup_processes(folder, &inside);
	vec_for_each(pid, &inside) {
		if (has_pid(pids, *pid))
			found++;
		else if (!has_pid(waiting, *pid))
			return NULL;
	}
	return found == pids->count ? take(folder) : NULL;
}

/* Runtimes size their heaps and thread pools by their cgroup's files, which a new one lacks. */
static char *cgroup_for_command(struct target *target)
{
	autofree char *ours = cgroup_of(getpid());
	autofree pid_list waiting = {};
	struct process_stat stat = { .parent = getpid() };

	if (ours && !cgroup_is_limited(ours) &&
	    own_cgroup_init(&target->own_cgroup, ours, target->child.pid))
		return xstrdup(target->own_cgroup.folder);
	/* We and our ancestors only wait for it. */
	vec_push(&waiting, target->child.witness);
	while (process_stat(stat.parent, &stat))
		vec_push(&waiting, stat.pid);
	return exclusive_cgroup(&target->pids, &waiting);
}

/* Until the root cgroup has passed on some controller, no cgroup below it can have events. */
static bool takes_events(const struct target *target)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
	};
	autoclose int fd = perf_open(target, attr, 0, sched_getcpu(), -1);

	return fd >= 0 || errno != ENOENT;
}

static int leave_cgroup(struct target *target)
{
	if (!target->pids.count)
		return fail(
			"the cgroup %s cannot have perf events until the root cgroup has a controller switched on. Run: echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control",
			target->cgroup);
	close(take_fd(target->cgroup_fd));
	free(take(target->cgroup));
	own_cgroup_deinit(&target->own_cgroup);
	target->scope = SCOPE_TASKS;
	return 0;
}

void target_earlier_children(const struct target *target, pid_list *pids)
{
	if (target->pids.count && !target->is_command)
		list_descendants(&target->pids, pids);
}

void target_add_children(struct target *target)
{
	if (target->with_children)
		target_earlier_children(target, &target->pids);
}

static void warn_of_hidden_processes(void)
{
	struct stat namespace;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != HOST_PID_NAMESPACE)
		warning("bpfc2c runs in a pid namespace, so the processes outside it have no names. Run it on the host, with Docker's --pid=host, or with Kubernetes' hostPID.");
}

static int choose_scope(struct target *target, const struct target_options *options)
{
	if (options->pid_count) {
		for (size_t i = 0; i < options->pid_count; i++)
			if (add_process(target, options->pids[i], !options->command))
				return -1;
		target_add_children(target);
		target->cgroup = exclusive_cgroup(&target->pids, &(pid_list){});
	} else if (options->cgroup) {
		target->cgroup = cgroup_folder(options->cgroup);
		if (!target->cgroup)
			return -1;
	} else if (options->command && !options->all && !options->cpus) {
		vec_push(&target->pids, target->child.pid);
		target->is_command = true;
		target->cgroup = cgroup_for_command(target);
	}
	target->scope = target->cgroup	     ? SCOPE_CGROUP
			: target->pids.count ? SCOPE_TASKS
					     : SCOPE_CPUS;
	if (!target->pids.count)
		warn_of_hidden_processes();
	if (!target->cgroup)
		return 0;
	target->cgroup_fd = open(target->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (target->cgroup_fd < 0)
		return fail("cannot open the cgroup %s: %m. Check that it exists, and `ulimit -n`.",
			    target->cgroup);
	return takes_events(target) ? 0 : leave_cgroup(target);
}

int target_init(struct target *target, const struct target_options *options)
{
	*target = (struct target){ .cgroup_fd = -1,
				   .with_children = options->with_children,
				   .start = now_ns() };
	if (choose_cpus(target, options->cpus))
		return -1;
	if (options->command && (child_init(&target->child, options->command, options->user) ||
				 watch_exit(target, target->child.pid)))
		return -1;
	return choose_scope(target, options);
}

void target_deinit(struct target *target)
{
	child_deinit(&target->child);
	close_indirect(&target->cgroup_fd);
	own_cgroup_deinit(&target->own_cgroup);
	vec_for_each(fd, &target->pidfds)
		close(*fd);
	vec_free(&target->pidfds);
	vec_free(&target->pids);
	free(target->cgroup);
}

void target_processes(const struct target *target, pid_list *pids)
{
	if (target->scope == SCOPE_CPUS)
		list_processes(pids);
	else if (!target->pids.count)
		cgroup_processes(target->cgroup, pids);
	else
		vec_for_each(pid, &target->pids)
			vec_push(pids, *pid);
}

bool target_has_strangers(const struct target *target)
{
	return target->cgroup && target->pids.count && !target->own_cgroup.folder;
}

/* A process that descends from the command, which has exited; or 0. */
static pid_t find_survivor(const struct target *target)
{
	/* One that forks and exits while /proc is read is missed, but its child is not missed
	 * twice. */
	for (int pass = 0; target->child.name && pass < 2; pass++) {
		autofree pid_list known = {};
		autofree stat_list tree = {};

		if (target->own_cgroup.folder)
			cgroup_processes(target->own_cgroup.folder, &known);
		process_tree(&known, target->child.adopting, &tree);
		vec_for_each(process, &tree)
			if (process->pid != target->child.witness)
				return process->pid;
	}
	return 0;
}

bool target_ended(struct target *target)
{
	if (!target->pidfds.count)
		return target->cgroup && faccessat(target->cgroup_fd, "cgroup.procs", F_OK, 0);
	vec_for_each(fd, &target->pidfds)
		if (poll(&(struct pollfd){ .fd = *fd, .events = POLLIN }, 1, 0) <= 0)
			return false;

	pid_t survivor = find_survivor(target);

	if (!survivor || !target->with_children) {
		target->survivor = target->is_command ? survivor : 0;
		return true;
	}

	/* It is watched in the command's place. If it has just exited, the next call looks again.
	 */
	int fd = pidfd_open(survivor, 0);

	if (fd < 0)
		return errno != ESRCH;
	close(take_or(target->pidfds.items[0], fd));
	return false;
}

void target_note_end(const struct target *target)
{
	if (!target->child.name)
		note("the target %s, so the run ends here.",
		     target->pidfds.count ? "has exited" : "cgroup has been removed");
}
