/* Branch records: counts of (from, to) pairs, and of whole stacks as paths. */
#include "callers.h"
#include "hardware.h"

/* In a table that is three quarters full, one new key in 10,000 then finds no room. */
#define PROBES 32

const volatile struct branch_settings branch_settings = {};

ARRAY_MAP(runner_rows, struct runner_row, 1);
ARRAY_MAP(pair_rows, struct pair_row, 1);
ARRAY_MAP(path_rows, struct path_row, 1);

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct branch_stack);
} branch_scratch SEC(".maps");

/* The index of a key's `probe`th choice of row. */
static __always_inline __u32 row_index(const struct sample *sample, __u32 rows, __u64 hash,
				       __u32 probe)
{
	return sample->generation * rows + ((hash_mix(hash, probe) >> 32) * rows >> 32);
}

static __always_inline bool claim(__u32 *row_owner, __u32 owner)
{
	return !*row_owner && !__sync_val_compare_and_swap(row_owner, 0, owner);
}

/* The owner of the sample's rows; 0 if there is no room. */
__noinline __u32 find_runner(const struct sample *sample, __u32 tid)
{
	if (!sample)
		return 0;

	__u64 hash =
		hash_mix(hash_mix(sample->address_space, tid), sample->pid << 13 ^ sample->cpu);
	__u32 owner = sample->cpu + 1;

	for (__u32 probe = 0; probe < PROBES; probe++) {
		__u32 index = row_index(sample, branch_settings.runners, hash, probe);
		struct runner_row *row = bpf_map_lookup_elem(&runner_rows, &index);

		if (!row)
			break;
		if (claim(&row->owner, owner)) {
			row->pid = sample->pid;
			row->tid = tid;
			row->address_space = sample->address_space;
			row->origin = sample->origin;
		}
		if (row->owner == owner && row->pid == sample->pid && row->tid == tid &&
		    row->address_space == sample->address_space)
			return index + 1;
	}
	return 0;
}

enum placing {
	UNPLACED,
	FOUND,
	ADDED
};

__noinline int count_pair(const struct sample *sample, const struct branch_entry *entry,
			  __u32 owner)
{
	if (!sample || !entry)
		return UNPLACED;

	__u64 hash = hash_mix(hash_mix(owner, entry->from), entry->to);
	__u32 flags = entry->flags & BRANCH_KEY_FLAGS;

	for (__u32 probe = 0; probe < PROBES; probe++) {
		__u32 index = row_index(sample, branch_settings.pairs, hash, probe);
		struct pair_row *row = bpf_map_lookup_elem(&pair_rows, &index);

		if (!row)
			break;
		if (claim(&row->owner, owner)) {
			row->from = entry->from;
			row->to = entry->to;
			row->flags = flags;
			row->time = sample->origin.time;
		}
		if (row->owner != owner || row->from != entry->from || row->to != entry->to ||
		    row->flags != flags)
			continue;
		row->mispredicted += entry->flags & BRANCH_MISPREDICTED;
		row->cycles += BRANCH_CYCLES(entry->flags);
		return row->count++ ? FOUND : ADDED;
	}
	return UNPLACED;
}

/* The constant bound is for the verifier. */
static __always_inline bool has_entry(const struct branch_stack *stack, __u32 i)
{
	return i < MAX_BRANCHES && i < stack->depth;
}

__noinline int count_pairs(const struct sample *sample, const struct branch_stack *stack,
			   __u32 owner)
{
	struct counters *counters = sample ? counters_of(sample) : NULL;
	__u32 added = 0;

	if (!counters || !stack)
		return 0;
	for (__u32 i = 0; has_entry(stack, i); i++) {
		const struct branch_entry *entry = &stack->entries[i];

		/* A slot that the hardware had not yet filled. */
		if (!(entry->from | entry->to))
			continue;

		int placing = count_pair(sample, entry, owner);

		counters->branches++;
		counters->mispredicted += entry->flags & BRANCH_MISPREDICTED;
		added += placing / (__u32)ADDED;
		if (placing == UNPLACED)
			ADD(counters->unplaced, 1);
	}
	ADD(counters->rows, (added + PAIRS_PER_ROW - 1) / PAIRS_PER_ROW);
	return 0;
}

/* Counts the path in this row, if that is free or already holds the very same path. */
__noinline int count_path_in(struct path_row *row, const struct path_key *key,
			     const struct branch_stack *stack, __u32 owner)
{
	if (!row || !key || !stack)
		return UNPLACED;
	if (claim(&row->owner, owner)) {
		row->key = *key;
		for (__u32 i = 0; has_entry(stack, i); i++) {
			row->steps[i].from = stack->entries[i].from;
			row->steps[i].to = stack->entries[i].to;
		}
		row->samples = 1;
		return ADDED;
	}
	if (row->owner != owner || row->key.ip != key->ip || row->key.address != key->address ||
	    row->key.stack != key->stack || row->key.depth != key->depth)
		return UNPLACED;
	for (__u32 i = 0; has_entry(stack, i); i++)
		if (row->steps[i].from != stack->entries[i].from ||
		    row->steps[i].to != stack->entries[i].to)
			return UNPLACED;
	row->samples++;
	return FOUND;
}

__noinline __u64 hash_stack(const struct branch_stack *stack, __u64 hash)
{
	if (stack)
		for (__u32 i = 0; has_entry(stack, i); i++)
			hash = hash_mix(hash + stack->entries[i].from, stack->entries[i].to << 16);
	return hash;
}

__noinline int count_path(const struct sample *sample, const struct branch_stack *stack,
			  __u32 owner, __u64 address)
{
	if (!sample || !stack)
		return 0;

	struct path_key key = { sample->ip, address, sample->stack, stack->depth };
	__u64 hash = hash_mix(hash_mix(hash_mix(owner, key.ip), address), key.stack);

	hash = hash_stack(stack, hash);
	for (__u32 probe = 0; probe < PROBES; probe++) {
		__u32 index = row_index(sample, branch_settings.paths, hash, probe);
		struct path_row *row = bpf_map_lookup_elem(&path_rows, &index);
		int placing = row ? count_path_in(row, &key, stack, owner) : UNPLACED;

		if (placing == ADDED && row) {
			row->time = sample->origin.time;
			COUNT(sample, rows, 1);
		}
		if (placing != UNPLACED)
			return 0;
	}
	COUNT(sample, unplaced, 1);
	return 0;
}

__noinline int is_corrupt(const struct branch_stack *stack)
{
	__u64 stray = 0;

	if (!stack || stack->depth > MAX_BRANCHES)
		return true;
	for (__u32 i = 0; has_entry(stack, i); i++)
		stray |= stray_address_bits(stack->entries[i].from) |
			 stray_address_bits(stack->entries[i].to);
	return stray;
}

__noinline int count_branches(const struct sample *sample, const struct branch_stack *stack,
			      __u64 address)
{
	if (!sample)
		return FATE_DROPPED;
	if (is_corrupt(stack)) {
		COUNT(sample, bad_stacks, 1);
		return FATE_CODE;
	}

	__u32 owner = find_runner(sample, sample_row_tid(sample));

	if (!owner)
		return FATE_DROPPED;
	/* Stacks that end in a contended access are no fair sample of all branches. */
	if (branch_settings.pairs && !address)
		count_pairs(sample, stack, owner);
	if (branch_settings.paths)
		count_path(sample, stack, owner, address);
	return FATE_CODE;
}

/* NULL if the event carries no branches. */
static __always_inline const struct branch_stack *read_stack(struct bpf_perf_event_data *ctx)
{
	__u32 zero = 0;
	struct branch_stack *stack = bpf_map_lookup_elem(&branch_scratch, &zero);
	long bytes = stack ? bpf_read_branch_records(ctx, stack->entries, sizeof(stack->entries), 0)
			   : -1;

	if (bytes < 0)
		return NULL;
	stack->depth = bytes / sizeof(struct branch_entry);
	return stack;
}

__noinline int count_access_path(struct bpf_perf_event_data *ctx, const struct sample *sample,
				 __u64 address)
{
	const struct branch_stack *stack = read_stack(ctx);

	if (sample && stack && count_branches(sample, stack, address) == FATE_DROPPED)
		COUNT(sample, unplaced, 1);
	return 0;
}

SEC("perf_event")
int on_branches(struct bpf_perf_event_data *ctx)
{
	struct sample sample = {};
	struct pace *pace = own_pace();
	int fate = FATE_DROPPED;

	if (!sample_begin(ctx, &sample))
		return 0;
	if (pace_admit(pace, &sample)) {
		sample_callers(ctx, &sample);

		const struct branch_stack *stack = read_stack(ctx);

		fate = stack ? count_branches(&sample, stack, 0) : FATE_CODE;
		pace_charge(pace, &sample);
	}
	sample_end(&sample, fate);
	return 0;
}
