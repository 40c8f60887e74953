/*
 * The cgroup of a sample, and its path. Only here can that always be read: the cgroup may be gone
 * by the next drain, and a loader in a container sees no cgroup but its own.
 */
#include "cgroups.h"

#include "cgroup_maps.h"

#define MOST_LEVELS 16
#define MOST_CGROUPS 1024 /* between two drains */

/* The target is a command, in a cgroup that the loader made for its events. */
volatile bool has_own_cgroup;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_CGROUPS);
	__type(key, __u64);
	__type(value, struct cgroup_path);
} cgroup_paths SEC(".maps");

struct teller {
	__u64 serial, time; /* of the last cgroup that this CPU told */
	struct cgroup_path path;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct teller);
} cgroup_tellers SEC(".maps");

/* Plain loads: helpers would take a tenth of a memory sample's time. NULL for the root. */
#define CGROUP_IN(set, controller)                                                        \
	({                                                                                \
		struct cgroup *found_ = NULL;                                             \
                                                                                          \
		if (bpf_core_enum_value_exists(enum cgroup_subsys_id, controller))        \
			found_ = (set)->subsys[bpf_core_enum_value(enum cgroup_subsys_id, \
								   controller)]           \
					 ->cgroup;                                        \
		found_ && found_->self.serial_nr ? found_ : NULL;                         \
	})

/*
 * With version 1, a task has a cgroup in each hierarchy. Container runtimes put it into one of
 * perf_event's. systemd does not, but uses that of version 2 if it is mounted, and that of pids.
 */
static __always_inline struct cgroup *current_cgroup(void)
{
	struct css_set *set = bpf_get_current_task_btf()->cgroups;
	struct cgroup *cgroup = has_own_cgroup ? NULL : CGROUP_IN(set, perf_event_cgrp_id);

	if (cgroup)
		return cgroup;
	cgroup = set->dfl_cgrp;
	return cgroup->self.serial_nr ? cgroup : CGROUP_IN(set, pids_cgrp_id);
}

static __always_inline void read_path(struct cgroup_path *path, struct cgroup *cgroup)
{
	path->size = 0;
	path->whole = false;
	for (int level = 0; level < MOST_LEVELS && !path->whole; level++) {
		/* From the map each time, so that the verifier sees few states. */
		__u64 size = *(volatile __u32 *)&path->size;

		if (size >= CGROUP_NAMES_SIZE)
			return;

		long length = bpf_probe_read_kernel_str(path->names + size, CGROUP_LEVEL_SIZE,
							BPF_CORE_READ(cgroup, kn, name));

		if (length <= 0)
			return;
		path->size = size + length;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
		path->whole = !BPF_CORE_READ(cgroup, self.serial_nr);
	}
}

__noinline int sample_cgroup(struct sample *sample)
{
	struct cgroup *cgroup = current_cgroup();

	if (!sample || !cgroup)
		return 0;

	__u32 zero = 0;
	__u64 serial = cgroup->self.serial_nr;
	struct teller *teller = bpf_map_lookup_elem(&cgroup_tellers, &zero);

	sample->origin.cgroup = serial;
	if (!teller ||
	    (teller->serial == serial && sample->origin.time - teller->time < CGROUP_RETELL_NS))
		return 0;
	if (!bpf_map_lookup_elem(&cgroup_paths, &serial)) {
		read_path(&teller->path, cgroup);
		if (bpf_map_update_elem(&cgroup_paths, &serial, &teller->path, BPF_NOEXIST))
			return 0;
	}
	teller->serial = serial;
	teller->time = sample->origin.time;
	return 0;
}
