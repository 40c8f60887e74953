#include "collect/target/members.h"

#include <bpf/bpf.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/pid.h"
#include "collect/target/processes.h"
#include "maps.h"
#include "sampler.skel.h"

#define REVIEW_NS (25 * NS_PER_MS)
/* A process that never stops forking is covered by inheritance after this many passes. */
#define MOST_PASSES 4
/* Asking so many processes for their cgroup costs about as much as listing the cgroup. */
#define FEW_PROCESSES 4

/* Strangers are kept too: a process's exit may be read before its birth. */
struct member {
	uint32_t pid;
	enum role role;
	uint64_t heard_since; /* all its records since then would have reached us; 0 if unsure */
	uint64_t exited;      /* when its first thread did, if we heard that */
	bool gone;
	UT_hash_handle hh;
};

static struct member *find(const struct members *members, uint32_t pid)
{
	struct member *member;

	HASH_FIND(hh, members->by_pid, &pid, sizeof(pid), member);
	return member;
}

static struct member *find_or_add(struct members *members, uint32_t pid)
{
	struct member *member = find(members, pid);

	if (member)
		return member;
	member = xcalloc(1, sizeof(*member));
	member->pid = pid;
	HASH_ADD(hh, members->by_pid, pid, sizeof(pid), member);
	return member;
}

/* Should the map be full, BPF goes by the process's ancestors. */
static void set_role(struct members *members, struct member *member, enum role role)
{
	int map = bpf_map__fd(members->bpf->maps.target_pids);

	if (role == member->role)
		return;
	member->role = role;
	if (role == ROLE_STRANGER)
		bpf_map_delete_elem(map, &member->pid);
	else
		bpf_map_update_elem(map, &member->pid, &(uint8_t){ role }, BPF_ANY);
}

static struct member *admit(struct members *members, uint32_t pid)
{
	struct member *member = find_or_add(members, pid);

	if (member->role == ROLE_STRANGER)
		set_role(members, member, ROLE_MEMBER);
	return member;
}

void members_init(struct members *members, const struct target *target, struct sampler *bpf)
{
	enum task_filter filter = bpf->rodata->settings.filter;
	autofree pid_list pids = {};

	if (filter != FILTER_PIDS && filter != FILTER_STRAYS)
		return;
	*members = (struct members){ .target = target, .bpf = bpf };
	bpf->bss->run_start = target->start;
	target_processes(target, &pids);
	vec_for_each(pid, &pids)
		admit(members, *pid)->heard_since = now_ns();
}

void members_deinit(struct members *members)
{
	struct member *member = members->by_pid;

	HASH_CLEAR(hh, members->by_pid);
	while (member) {
		struct member *next = member->hh.next;

		free(member);
		member = next;
	}
}

void members_hear(struct members *members, const struct change *change)
{
	if (!members->target || change->kind == CHANGE_MMAP)
		return;

	struct member *member = find_or_add(members, change->pid);

	if (change->kind == CHANGE_EXIT)
		member->exited = change->time;
	else if (change->time > member->exited)
		member->exited = 0;
	if (change->kind == CHANGE_FORK) {
		const struct member *parent = find(members, change->parent);

		set_role(members, member, parent ? parent->role : ROLE_STRANGER);
		member->heard_since = change->time;
	}
	if (!target_has_strangers(members->target))
		admit(members, change->pid);
}

void members_meet(struct members *members, uint32_t pid)
{
	if (members->target)
		admit(members, pid);
}

void members_lose_events(struct members *members)
{
	for (struct member *member = members->by_pid; member; member = member->hh.next)
		if (member->role == ROLE_STRAY)
			set_role(members, member, ROLE_MEMBER);
}

static bool can_leave(const struct members *members, const struct member *member)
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
	vec_sort(&inside, compare_pids);
	for (struct member *member = members->by_pid; member; member = member->hh.next) {
		pid_t pid = member->pid;

		if (inside.count &&
		    bsearch(&pid, inside.items, inside.count, sizeof(pid), compare_pids))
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
	struct member *member, *next;
	bool any = false;

	HASH_ITER(hh, members->by_pid, member, next) {
		if (!member->gone)
			continue;
		if (can_leave(members, member) && !member->exited &&
		    member->heard_since > sideband->last_gap) {
			members->missed = member->pid;
			any = true;
		}
		set_role(members, member, ROLE_STRANGER);
		HASH_DEL(members->by_pid, member);
		free(member);
	}
	return any;
}

static void list_role(const struct members *members, enum role role, pid_list *pids)
{
	for (const struct member *member = members->by_pid; member; member = member->hh.next)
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
		    admit(members, process->pid)->role == ROLE_MEMBER &&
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
		set_role(members, find(members, *pid), ROLE_STRAY);
	vec_for_each(pid, &strays)
		processes_rescan(processes, *pid);
	return true;
}

void members_review(struct processes *processes, struct events *events,
		    const struct cpulist *online)
{
	struct members *members = &processes->members;
	struct sideband *sideband = &processes->sideband;
	uint64_t previous = members->last_review;
	autofree pid_list roots = {};
	autofree pid_list strays = {};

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

void members_add_caveats(struct members *members, struct profile *profile)
{
	uint32_t pid = members->unfollowed ?: members->missed;

	if (!pid)
		return;

	autofree char *text = xasprintf(
		"Process %u moved to another cgroup, and %s. Sample that cgroup with -G.", pid,
		members->unfollowed ? "no event could be opened to follow it"
				    : "ended before it could be followed");

	profile_add_caveat(profile, "left-cgroup", true, text);
	members->missed = 0;
}
