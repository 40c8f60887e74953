#include "collect/target/strays.h"

#include "base/clock.h"
#include "base/pid.h"
#include "base/sort.h"
#include "sampler.skel.h"

#define REVIEW_NS (25 * NS_PER_MS)
/* Asking so many processes for their cgroup costs about as much as listing the cgroup. */
#define FEW_PROCESSES 4
/* A process that never stops forking is covered by inheritance after this many passes. */
#define MOST_PASSES 4

static bool can_leave(const struct members *members, const struct target_member *member)
{
	return member->role == ROLE_MEMBER && members->target->cgroup &&
	       members->target->pids.count;
}

/* Marks those that are gone, and lists the members that live on outside the cgroup. */
static void look_for_absent(struct members *members, pid_list *leavers)
{
	const struct target *target = members->target;
	autofree pid_list inside = {};
	struct process_stat stat;

	if (target->cgroup && HASH_COUNT(members->by_pid) > FEW_PROCESSES)
		cgroup_processes(target->cgroup, &inside);
	vec_sort(&inside, compare_int);
	for (struct target_member *member = members->by_pid; member; member = member->hh.next) {
		pid_t pid = member->pid;

		if (inside.count &&
		    bsearch(&pid, inside.items, inside.count, sizeof(pid), compare_int))
			continue;
		member->gone = !pid_exists(pid);
		if (member->gone || !can_leave(members, member) ||
		    !cgroup_has_lost(target->cgroup, pid) || !process_stat(pid, &stat))
			continue;
		member->gone = stat.dead;
		if (!member->gone)
			vec_push(leavers, pid);
	}
}

/* The cgroup's events report each exit inside it. True if some member has ended elsewhere. */
static bool forget_the_gone(struct members *members, const struct sideband *sideband)
{
	struct target_member *member, *next;
	bool any = false;

	HASH_ITER(hh, members->by_pid, member, next) {
		if (!member->gone)
			continue;
		if (can_leave(members, member) && !member->exited &&
		    member->tracked_since > sideband->last_gap) {
			members->missed = member->pid;
			any = true;
		}
		members_set_role(members, member, ROLE_STRANGER);
		HASH_DEL(members->by_pid, member);
		free(member);
	}
	return any;
}

static void list_role(const struct members *members, enum process_role role, pid_list *pids)
{
	for (const struct target_member *member = members->by_pid; member; member = member->hh.next)
		if (member->role == role)
			vec_push(pids, member->pid);
}

/* Admits the descendants of `roots`, and follows those outside the cgroup. False if there are none.
 */
static bool follow(struct processes *processes, struct events *events, const struct cpulist *online,
		   const pid_list *roots)
{
	struct members *members = &processes->members;
	const struct target *target = members->target;
	autofree stat_list tree = {};
	autofree pid_list strays = {};

	/* Beside -p, a command's processes are no part of the target. */
	process_tree(roots, target->child.adopting && target->is_command, &tree);
	processes_update(processes);
	vec_for_each(process, &tree)
		if (process->pid != target->child.witness &&
		    members_admit(members, process->pid)->role == ROLE_MEMBER &&
		    cgroup_has_lost(target->cgroup, process->pid))
			vec_push(&strays, process->pid);
	if (!strays.count)
		return false;
	members->bpf->bss->events_overlap = true;
	/* Events come first: a child whose birth we hear of is taken to have inherited them. */
	if (members->unfollowed || events_add_strays(events, &strays, online))
		members->unfollowed = strays.items[0];
	sideband_add_strays(&processes->sideband, &strays);
	vec_for_each(pid, &strays)
		members_set_role(members, members_admit(members, *pid), ROLE_STRAY);
	vec_for_each(pid, &strays)
		processes_rescan(processes, *pid);
	return true;
}

void strays_review(struct processes *processes, struct events *events, const struct cpulist *online)
{
	struct members *members = &processes->members;
	struct sideband *sideband = &processes->sideband;
	uint64_t previous = members->last_review;
	autofree pid_list roots = {};
	autofree pid_list strays = {};

	processes_regain(processes, events, online);
	if (!members->target || events->detached ||
	    (events->enabled && now_ns() - previous < REVIEW_NS))
		return;
	members->last_review = now_ns();
	look_for_absent(members, &roots);
	/* The last records of those that are gone have been written by now. */
	processes_update(processes);

	bool orphans = forget_the_gone(members, sideband);

	if (!members->target->cgroup || !members->target->pids.count)
		return;
	/* Births may have gone unheard, as they have before the first review. */
	if (sideband->last_gap >= previous)
		list_role(members, ROLE_MEMBER, &roots);
	for (int pass = 0; (orphans || roots.count) && pass < MOST_PASSES; pass++)
		if (!follow(processes, events, online, &roots))
			break;
	list_role(members, ROLE_STRAY, &strays);
	if (!strays.count && !sideband->partial) {
		events_drop_strays(events);
		sideband_drop_strays(sideband);
		members->unfollowed = 0;
	}
}
