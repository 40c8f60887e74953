#include "collect/target/processes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/pid.h"
#include "base/pid_table.h"
#include "maps.h"
#include "sampler.skel.h"

/* Reading /proc/PID/maps takes the process's mmap lock, so it is not done more often than this. */
#define RESCAN_NS (250 * NS_PER_MS)
/* A process that has left the target exits unheard, so all are looked for this often. */
#define FULL_CHECK_NS (5 * NS_PER_S)

struct tracked_process {
	uint32_t pid;
	bool sampled;	    /* since the last review */
	bool leader_exited; /* its other threads may run on */
	uint64_t scanned;
	bool unreadable;
	UT_hash_handle hh;
};

static struct tracked_process *find_or_add(struct processes *processes, uint32_t pid)
{
	return pid_table_get(processes->by_pid, pid);
}

static void apply_mapping(struct processes *processes, struct tracked_process *process,
			  const struct mapping *mapping)
{
	const struct mapping *old =
		machine_find(processes->machine, process->pid, processes->time, mapping->start);

	if (old && old->prot & mapping->prot & PROT_EXEC && old->inode != mapping->inode)
		processes->code_replaced = true;
	machine_mmap(processes->machine, process->pid, processes->time, mapping);
}

static void apply_change(const struct change *change, void *context)
{
	struct processes *processes = context;
	struct tracked_process *process = find_or_add(processes, change->pid);

	members_apply_change(&processes->members, change);
	/* A record can be written on one CPU just after a later one was read from another. */
	processes->time = MAX(processes->time, change->time);
	if (change->kind == CHANGE_MMAP) {
		apply_mapping(processes, process, &change->mapping);
		return;
	}
	process->leader_exited = change->kind == CHANGE_EXIT;
	if (process->leader_exited && processes->target->pids.count)
		vec_push(&processes->exits, change->pid);
	if (change->kind == CHANGE_FORK)
		machine_fork(processes->machine, change->pid, change->parent, processes->time);
	else if (change->kind == CHANGE_EXEC)
		machine_exec(processes->machine, change->pid, processes->time);
}

void processes_update(struct processes *processes)
{
	if (!sideband_read(&processes->sideband, apply_change, processes))
		processes->records_lost = true;
}

void processes_follow_cpus(struct processes *processes, const struct cpu_change *change)
{
	processes_update(processes);
	sideband_follow_cpus(&processes->sideband, change);
	/* Nobody was listening on a CPU when it came online. */
	processes->records_lost = true;
}

static void scan(struct processes *processes, struct tracked_process *process)
{
	process->scanned = now_ns();
	processes->time = MAX(processes->time, process->scanned);

	int error = -machine_scan(processes->machine, process->pid, processes->time);

	process->unreadable = error == EACCES || error == EPERM;
	if (process->unreadable)
		warning_once(
			"cannot read the mappings of process %u, so its code has no names. Run it with sudo, or grant CAP_SYS_PTRACE.",
			process->pid);
}

void processes_scan(struct processes *processes)
{
	autofree pid_list pids = {};

	target_processes(processes->target, &pids);
	vec_for_each(pid, &pids) {
		processes_update(processes);
		scan(processes, find_or_add(processes, *pid));
	}
}

void processes_detach(struct processes *processes)
{
	processes_update(processes);
	sideband_detach(&processes->sideband);
}

/* The target's processes now: those that we knew, and all that they have started since. */
static void list_family(const struct processes *processes, pid_list *pids)
{
	const struct target *target = processes->target;
	autofree pid_list known = {};
	autofree stat_list tree = {};

	for (const struct tracked_process *process = processes->by_pid; process;
	     process = process->hh.next)
		vec_push(&known, process->pid);
	process_tree(&known, target->child.adopting && target->is_command, &tree);
	vec_for_each(process, &tree)
		if (process->pid != target->child.witness)
			vec_push(pids, process->pid);
}

int processes_attach(struct processes *processes, struct events *events,
		     const struct cpulist *online)
{
	const struct target *target = processes->target;
	autofree pid_list pids = {};

	if (target->scope == SCOPE_TASKS)
		list_family(processes, &pids);
	else
		cgroup_processes(target->cgroup, &pids);

	if (sideband_attach(&processes->sideband, &pids, online))
		processes->sideband.partial = true;

	int status = events_attach(events, &pids, online);

	processes->bpf->bss->events_overlap |= events->overlap;
	processes->sideband.last_gap = now_ns();
	members_lose_events(&processes->members);
	vec_for_each(pid, &pids)
		processes_rescan(processes, *pid);
	return status;
}

void processes_regain(struct processes *processes, struct events *events,
		      const struct cpulist *online)
{
	struct process_stat stat;
	bool any = false;

	vec_for_each(pid, &processes->exits) {
		struct tracked_process *process = pid_table_find(processes->by_pid, *pid);

		if (process && process->leader_exited && process_stat(*pid, &stat) && !stat.exiting)
			any |= take_or(process->leader_exited, false);
	}
	processes->exits.count = 0;
	if (!any || events->detached)
		return;
	events_detach(events);
	processes_detach(processes);
	processes_attach(processes, events, online);
	events_enable(events, events->enabled);
}

void processes_rescan(struct processes *processes, uint32_t pid)
{
	scan(processes, find_or_add(processes, pid));
}

void processes_meet(struct processes *processes, uint32_t pid, uint64_t time, uint64_t ip)
{
	if (!pid)
		return;

	struct tracked_process *process = find_or_add(processes, pid);

	if (!process->sampled)
		members_meet(&processes->members, pid);
	process->sampled = true;
	if (is_kernel_address(arch_host(), ip) || machine_find(processes->machine, pid, time, ip))
		return;
	processes_update(processes);
	if (!machine_find(processes->machine, pid, time, ip) &&
	    now_ns() - process->scanned > RESCAN_NS)
		scan(processes, process);
}

static void forget(struct processes *processes, struct tracked_process *process)
{
	machine_exit(processes->machine, process->pid, processes->time);
	HASH_DEL(processes->by_pid, process);
	free(process);
}

void processes_review(struct processes *processes)
{
	struct tracked_process *process, *next;

	processes_update(processes);

	bool records_missed =
		take_or(processes->records_lost, false) || processes->sideband.partial;
	bool full_check = records_missed || now_ns() - processes->last_full_check >= FULL_CHECK_NS;

	if (full_check) {
		processes->last_full_check = now_ns();
		cgroups_expire(&processes->cgroups);
	}
	HASH_ITER(hh, processes->by_pid, process, next) {
		if ((full_check || process->leader_exited) && process->pid &&
		    !pid_exists(process->pid)) {
			forget(processes, process);
			continue;
		}
		if ((records_missed &&
		     (process->sampled || processes->target->scope != SCOPE_CPUS)) ||
		    (full_check && process->sampled && processes->some_cpus_unwatched))
			scan(processes, process);
		if (process->sampled && process->unreadable)
			processes->unreadable = process->pid;
		process->sampled = false;
	}
}

int processes_init(struct processes *processes, const struct target *target,
		   const struct cpulist *online, struct machine *machine, struct sampler *bpf)
{
	*processes = (struct processes){ .machine = machine, .bpf = bpf, .target = target };
	bpf->bss->has_own_cgroup = target->own_cgroup.folder;
	if (sideband_init(&processes->sideband, target, online))
		return -1;
	members_init(&processes->members, target, bpf);
	return 0;
}

void processes_deinit(struct processes *processes)
{
	pid_table_free(processes->by_pid);
	vec_free(&processes->exits);
	cgroups_deinit(&processes->cgroups);
	members_deinit(&processes->members);
	sideband_deinit(&processes->sideband);
}
