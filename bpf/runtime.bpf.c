/* Takes from a runtime what will have changed by the time that the loader could read it. */
#include "runtime.h"

#include "runtime_maps.h"
#include "vma.h"

#define SENT_SLOTS 4096
/* An access is sent again after 2^30 ns, since memory outside the heap changes its use unseen. */
#define RESEND_SHIFT 30

/* By pid. */
HASH_MAP(runtimes, __u32, struct runtime_facts, BPF_F_NO_PREALLOC);

struct snapshot_queue {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE);
} snapshot_queue_model SEC(".maps");

/* The loader adds the queue when it first needs one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct snapshot_queue);
} snapshots SEC(".maps");

/* Hashes of the accesses that were sent. */
ARRAY_MAP(sent_snapshots, __u64, SENT_SLOTS);

struct snapshot_scratch {
	struct snapshot snapshot;
	struct vma last;
	__u32 header_count;
};

/* Late samples use the second. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct snapshot_scratch);
} snapshot_scratch SEC(".maps");

volatile bool any_runtime;

struct {
	__u64 count;
} OWN_LINES dropped_snapshots;

/* NULL in kernel mode, where reading user memory can take a lock that the code holds. */
static __always_inline const struct runtime_facts *facts_of(const struct sample *sample)
{
	if (!sample || is_kernel_address(sample->ip))
		return NULL;

	__u32 pid = sample->pid;

	return bpf_map_lookup_elem(&runtimes, &pid);
}

static __always_inline bool read_ordinary(const struct sample *sample, void *into, __u32 size,
					  __u64 address, struct vma *last)
{
	return is_ordinary(sample, address, size, last) &&
	       !bpf_probe_read_user(into, size, (void *)address);
}

__noinline __u32 read_epoch(const struct sample *sample)
{
	const struct runtime_facts *facts = facts_of(sample);
	struct vma last = {};
	__u32 collections = 0;
	__u8 collecting = 0;

	if (!facts || !facts->collections ||
	    !read_ordinary(sample, &collections, sizeof(collections), facts->collections, &last) ||
	    !read_ordinary(sample, &collecting, sizeof(collecting), facts->collecting, &last))
		return 0;
	return collecting ? 0 : epoch_of(collections);
}

static __always_inline const bpf_user_pt_regs_t *user_registers(void)
{
	return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Assembly and C may use the register for anything, so the record must hold the stack in use. */
__noinline __u32 read_routine(const struct sample *sample)
{
	const struct runtime_facts *facts = facts_of(sample);
	struct vma last = {};
	__u64 record = 0, stack[2] = {};
	__u32 id = 0;

	if (!facts || !facts->routine_id || sample->late)
		return 0;
	bpf_probe_read_kernel(&record, sizeof(record), &user_registers()->REGS_ROUTINE);
	if (!read_ordinary(sample, stack, sizeof(stack), record, &last) || sample->sp < stack[0] ||
	    sample->sp >= stack[1] ||
	    !read_ordinary(sample, &id, sizeof(id), record + facts->routine_id, &last))
		return 0;
	return id;
}

__noinline int copy_line(const struct sample *sample, struct snapshot_scratch *scratch, __u32 index)
{
	__u64 at = (__u64)index * MAX_LINE_SIZE;

	barrier_var(at);
	if (!sample || !scratch || at > SNAPSHOT_WINDOW - MAX_LINE_SIZE)
		return 0;

	__u8 *into = scratch->snapshot.window + at;

	/* A read that fails leaves zeros. */
	if (!read_ordinary(sample, into, MAX_LINE_SIZE, window_start(&scratch->snapshot) + at,
			   &scratch->last))
		bpf_probe_read_kernel(into, MAX_LINE_SIZE, NULL);
	return 0;
}

__noinline int copy_header(const struct sample *sample, struct snapshot_scratch *scratch,
			   const struct runtime_facts *facts, __u64 value)
{
	if (!sample || !scratch || !facts)
		return 0;

	__u64 address = referent_of(facts, value), index = scratch->header_count;

	barrier_var(index);
	if (index >= SNAPSHOT_HEADERS || address < facts->heap_start || address % sizeof(__u64) ||
	    address >= window_start(&scratch->snapshot))
		return 0;

	struct far_header *header = &scratch->snapshot.headers[index];

	if (read_ordinary(sample, header->bytes, sizeof(header->bytes), address, &scratch->last)) {
		header->address = address;
		scratch->header_count++;
	}
	return 0;
}

/* The registers are only hints, so those of the interrupt serve for a hardware sample too. */
static __always_inline void copy_heap(const struct sample *sample, struct snapshot_scratch *scratch,
				      const struct runtime_facts *facts)
{
	struct snapshot *snapshot = &scratch->snapshot;

	bpf_probe_read_kernel(snapshot->registers, sizeof(snapshot->registers), user_registers());
	scratch->last = (struct vma){};
	scratch->header_count = 0;
	for (__u32 i = 0; i < SNAPSHOT_WINDOW / MAX_LINE_SIZE; i++)
		copy_line(sample, scratch, i);
	for (__u32 i = 0; i < SNAPSHOT_HEADERS; i++)
		snapshot->headers[i].address = 0;
	for (__u32 i = 0; i < SNAPSHOT_REGISTERS; i++)
		copy_header(sample, scratch, facts, snapshot->registers[i]);
}

__noinline __u32 take_snapshot(const struct sample *sample, const struct touch *touch)
{
	const struct runtime_facts *facts = touch ? facts_of(sample) : NULL;

	if (!facts || !facts->snapshots)
		return 0;

	bool moves = is_in_heap(facts, touch->address);
	__u16 epoch = moves ? sample->epoch : 0;
	__u64 hash = hash_mix(hash_mix(sample->address_space, touch->address), touch->ip);
	__u32 index = hash % SENT_SLOTS, zero = 0, level = sample->late;
	__u64 *sent = bpf_map_lookup_elem(&sent_snapshots, &index);
	struct snapshot_scratch *scratch = bpf_map_lookup_elem(&snapshot_scratch, &level);

	hash = hash_mix(hash_mix(hash, epoch), sample->origin.time >> RESEND_SHIFT);
	if (!sent || !scratch || *sent == hash || (moves && (sample->late || !epoch)))
		return epoch;

	struct snapshot *snapshot = &scratch->snapshot;

	snapshot->address_space = sample->address_space;
	snapshot->time = sample->origin.time;
	snapshot->address = touch->address;
	snapshot->ip = touch->ip;
	snapshot->caller = touch->caller;
	snapshot->pid = sample->pid;
	snapshot->epoch = epoch;
	snapshot->kind = touch->kind;
	if (moves)
		copy_heap(sample, scratch, facts);

	void *queue = bpf_map_lookup_elem(&snapshots, &zero);

	if (!queue ||
	    bpf_ringbuf_output(queue, snapshot, moves ? sizeof(*snapshot) : BRIEF_SNAPSHOT_SIZE,
			       BPF_RB_NO_WAKEUP))
		ADD(dropped_snapshots.count, 1);
	else
		*sent = hash;
	return epoch;
}
