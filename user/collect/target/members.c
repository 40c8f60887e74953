#include "collect/target/members.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "sampler.skel.h"

/* Should the map be full, BPF goes by the process's ancestors. */
void members_set_role(struct members *members, struct target_member *member, enum process_role role)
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

struct target_member *members_admit(struct members *members, uint32_t pid)
{
	struct target_member *member = pid_table_get(members->by_pid, pid);

	if (member->role == ROLE_STRANGER)
		members_set_role(members, member, ROLE_MEMBER);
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
		members_admit(members, *pid)->tracked_since = now_ns();
}

void members_deinit(struct members *members)
{
	pid_table_free(members->by_pid);
}

void members_apply_change(struct members *members, const struct change *change)
{
	if (!members->target || change->kind == CHANGE_MMAP)
		return;

	struct target_member *member = pid_table_get(members->by_pid, change->pid);

	if (change->kind == CHANGE_EXIT)
		member->exited = change->time;
	else if (change->time > member->exited)
		member->exited = 0;
	if (change->kind == CHANGE_FORK) {
		const struct target_member *parent =
			pid_table_find(members->by_pid, change->parent);

		members_set_role(members, member, parent ? parent->role : ROLE_STRANGER);
		member->tracked_since = change->time;
	}
	if (!target_has_strangers(members->target))
		members_admit(members, change->pid);
}

void members_meet(struct members *members, uint32_t pid)
{
	if (members->target)
		members_admit(members, pid);
}

void members_lose_events(struct members *members)
{
	for (struct target_member *member = members->by_pid; member; member = member->hh.next)
		if (member->role == ROLE_STRAY)
			members_set_role(members, member, ROLE_MEMBER);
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
