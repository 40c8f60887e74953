/*
 * A command or -p means some processes and all that they start. A cgroup only stands in for that
 * set, so this keeps the set itself: BPF drops the samples of strangers in the cgroup, and a member
 * that leaves the cgroup gets events of its own.
 */
#pragma once

#include "base/pid_table.h"
#include "collect/target/events.h"
#include "collect/target/sideband.h"
#include "maps.h"

struct sampler;

/* Strangers are kept too: a process's exit may be read before its birth. */
struct target_member {
	uint32_t pid;
	enum process_role role;
	uint64_t tracked_since; /* all its records since then would have reached us; 0 if unsure */
	uint64_t exited;	/* when its first thread did, if we heard that */
	bool gone;
	UT_hash_handle hh;
};

/* All zeros keeps nothing, as for a target whose events need no help. */
struct members {
	const struct target *target;
	struct sampler *bpf;
	struct target_member *by_pid;
	uint64_t last_review;
	uint32_t missed;     /* one that left and ended unsampled, in this period */
	uint32_t unfollowed; /* one that left, and for which no event could be opened */
};

void members_init(struct members *members, const struct target *target, struct sampler *bpf);
void members_deinit(struct members *members);

void members_apply_change(struct members *members, const struct change *change);

void members_set_role(struct members *members, struct target_member *member,
		      enum process_role role);

/* Makes the process a member, if it was unknown or a stranger. */
struct target_member *members_admit(struct members *members, uint32_t pid);

/* BPF has counted a sample of this process, so it is a member even if we missed its birth. */
void members_meet(struct members *members, uint32_t pid);

/* The events of those that have left the cgroup were closed, so they must be followed anew. */
void members_lose_events(struct members *members);

/* Ends a period. */
void members_add_caveats(struct members *members, struct profile *profile);
