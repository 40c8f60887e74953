/* The start and the end of every sample: whose it is, and what became of it. */
#include "cgroups.h"
#include "runtime.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define OWNER_SLOTS 4096
#define MOST_ANCESTORS 8

const volatile struct settings settings = {};
const volatile bool samples_guests = false;

/* The loader writes these, and seldom. */
volatile __u32 generation;
volatile __u32 pid_level; /* the depth of the loader's pid namespace */
volatile __u64 pid_namespace;
volatile __u64 run_start;
volatile bool events_overlap;

/* Updating a map of maps waits for every running program: so a drain knows that they have left. */
struct fence_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} fence_inner SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct fence_map);
} fence SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} target_cgroup SEC(".maps");

HASH_MAP(target_pids, __u32, __u8, BPF_F_NO_PREALLOC);

struct event_owner {
	__u64 thread;
	void *event;
};

ARRAY_MAP(owners, struct event_owner, OWNER_SLOTS);

struct upid___owned {
	int nr;
	struct pid_namespace *ns;
} __attribute__((preserve_access_index));

struct task_struct___placed {
	struct task_struct *real_parent;
	int nr_cpus_allowed;
} __attribute__((preserve_access_index));

/* A task's number at the depth of the loader's namespace; NULL if it has none so deep. */
static __always_inline struct upid___owned *number_of(struct task_struct *task)
{
	/* By a probe read: Linux 6.1 allows no such arithmetic on a typed pointer. */
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (BPF_CORE_READ(pid, level) < pid_level)
		return NULL;
	return (void *)pid->numbers + pid_level * bpf_core_type_size(struct upid);
}

/* 0 for a task outside the loader's namespace: another at the same depth uses the same numbers. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct upid___owned *number = number_of(task);

	return (__u64)BPF_CORE_READ(number, ns) == pid_namespace ? BPF_CORE_READ(number, nr) : 0;
}

/* The loader hears of a new process some milliseconds late. Until then it has its parent's role. */
static __always_inline enum process_role role_of(struct task_struct *task, __u32 pid)
{
	for (int depth = 0; depth < MOST_ANCESTORS; depth++) {
		__u8 *role = bpf_map_lookup_elem(&target_pids, &pid);

		if (role)
			return *role;
		if (BPF_CORE_READ(task, group_leader, start_time) < run_start)
			break;
		task = BPF_CORE_READ((struct task_struct___placed *)task, real_parent);
		pid = visible_id(BPF_CORE_READ(task, group_leader));
	}
	return settings.filter == FILTER_PIDS ? ROLE_STRANGER : ROLE_MEMBER;
}

static __always_inline bool is_target(const struct sample *sample, struct task_struct *task,
				      __u32 tag)
{
	if (settings.filter == FILTER_CGROUP)
		return bpf_current_task_under_cgroup(&target_cgroup, 0) == 1;
	if (settings.filter == FILTER_NONE || (settings.filter == FILTER_STRAYS && !events_overlap))
		return true;

	enum process_role role = role_of(task, sample->pid);

	/* A stray that has come back is sampled by both kinds of event. */
	return role == ROLE_MEMBER || (role == ROLE_STRAY && !(tag & TAG_CGROUP));
}

/*
 * A thread that started while we were attaching may have both inherited an event and been given
 * one. The first to fire counts, and the other is ignored. Events with different tags are never
 * duplicates: they count different things, or on different CPUs, or one has replaced the other.
 */
static __always_inline bool is_duplicate(const struct sample *sample, struct task_struct *task,
					 struct perf_event___kernel *event, __u64 tag)
{
	__u64 thread = hash_mix(hash_mix(task->start_time, sample->tid), tag);
	void *root = BPF_CORE_READ(event, parent) ?: event;
	__u32 index = thread % OWNER_SLOTS;
	struct event_owner *owner = bpf_map_lookup_elem(&owners, &index);

	if (!owner)
		return false;
	if (owner->thread != thread)
		*owner = (struct event_owner){ thread, root };
	return owner->event != root;
}

/* A program can jump to a kernel address, and be interrupted before the jump faults. */
static __always_inline __u64 sampled_ip(const struct bpf_perf_event_data *ctx)
{
	bool in_kernel = regs_in_kernel(&ctx->regs);
	__u64 ip = ctx->regs.REGS_IP;

	if (is_kernel_address(ip) == in_kernel)
		return ip;
	return in_kernel ? -1ULL : 0;
}

__noinline int sample_begin(struct bpf_perf_event_data *ctx, struct sample *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_state *state = bpf_map_lookup_elem(&cpu_states, &cpu);

	if (!ctx || !sample || !state)
		return false;
	*sample = (struct sample){
		.origin.time = bpf_ktime_get_ns(),
		.ip = sampled_ip(ctx),
		.sp = ctx->regs.REGS_SP,
		.period = ctx->sample_period,
		.pid = pid_level ? visible_id(task->group_leader) : task->tgid,
		.tid = pid_level ? visible_id(task) : task->pid,
		.cpu = cpu,
		.generation = generation % GENERATIONS,
	};
	if (is_kernel_address(sample->ip) ? settings.exclude_kernel : settings.exclude_user)
		return false;

	__u64 tag = 0;

	if (settings.several_events || events_overlap) {
		struct kernel_context context;

		bpf_probe_read_kernel(&context, sizeof(context), ctx);

		struct perf_event___kernel *event = context.event;

		/* Unlike an attach cookie, an attribute reaches inherited events. */
		tag = BPF_CORE_READ(event, attr.sig_data);
		sample->event = (__u16)tag;
		if (events_overlap && !(tag & TAG_CGROUP) && is_duplicate(sample, task, event, tag))
			return false;
	}
	if (!is_target(sample, task, tag)) {
		COUNT(sample, foreign, 1);
		return false;
	}
	sample->address_space = own_mm_id(task->mm);
	sample->mm = (__u64)task->mm;
	sample_cgroup(sample);
	/* A plain load: the helper is slow. */
	__builtin_memcpy(sample->origin.comm, __builtin_assume_aligned(task->comm, 8), COMM_SIZE);
	if (any_runtime)
		sample->epoch = read_epoch(sample);
	state->facts.last_sample = sample->origin.time;
	if (settings.exporting)
		export_sample(sample);
	if (((struct task_struct___placed *)task)->nr_cpus_allowed == 1)
		COUNT(sample, confined, 1);
	return true;
}

__noinline int sample_end(const struct sample *sample, __u32 fate)
{
	struct counters *counters = sample ? counters_of(sample) : NULL;
	__u64 index = fate;

	barrier_var(index);
	if (!counters || index >= FATE_COUNT)
		return 0;
	ADD(counters->fates[index], 1);
	if (settings.measure_cost && !sample->late)
		ADD(counters->busy_ns, bpf_ktime_get_ns() - sample->origin.time);
	return 0;
}

__noinline __u32 sample_row_tid(const struct sample *sample)
{
	struct counters *counters = sample ? counters_of(sample) : NULL;

	if (!counters || counters->rows > settings.rows_per_cpu / 2)
		return 0;
	return sample->tid;
}

/* The loader runs this once, in its own context. */
SEC("raw_tp")
int learn_pid_level(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();

	pid_level = task->thread_pid->level;

	struct upid___owned *number = number_of(task);

	pid_namespace = (__u64)BPF_CORE_READ(number, ns);
	return 0;
}
