/* Cachelines, for every engine: identity, handoffs, admission, and the rows that count them. */
#include "vma.h"

/* An access this far above the stack pointer, or in the red zone, is to the thread's own frames. */
#define NEAR_STACK 4096

/* An admission lasts for this many ticks of about a second after the last sign of sharing. */
#define TICK_SHIFT 30
#define ADMITTED_TICKS 30
#define TICK_MASK 0xffffULL

ARRAY_MAP(slots, struct line_slot, 1);
/* Admitted lines and sites: a hash, with the tick of the last sign in its low bits. */
ARRAY_MAP(tags, __u64, 1);
ROW_MAPS(accesses, struct access_key, struct access_value);
ROW_MAPS(sites, struct site_key, struct site_value);

struct line_place {
	__u64 object, position;
	__u8 space;
	bool readable; /* a probe can do no harm */
};

/* False if no mapping is known to hold the address, which then counts as private. */
__noinline int find_place(const struct sample *sample, __u64 address, struct line_place *place)
{
	struct vma vma = {};

	if (!sample || !place)
		return false;
	*place = (struct line_place){ .position = address & ~(LINE_SIZE - 1ULL) };
	if (is_kernel_address(address)) {
		place->space = SPACE_KERNEL;
		return true;
	}
	place->object = sample->address_space;
	if (!find_vma(sample, address, &vma))
		return false;
	/* In kernel mode, reading user memory can take a lock that the interrupted code holds. */
	place->readable = vma.ordinary && !is_kernel_address(sample->ip) && !sample->late;
	if (vma.object) {
		place->space = SPACE_SHARED;
		place->object = vma.object;
		place->position += vma.offset - vma.start;
	}
	return true;
}

/* Applies the rule to the line's slot. */
__noinline __u32 observe_line(__u64 line, const struct observation *now)
{
	__u32 index = line & settings.slot_mask;
	struct line_slot *slot = bpf_map_lookup_elem(&slots, &index);

	if (!now || !slot)
		return 0;

	bool same_line = slot->line == line;
	struct line_state state = slot->state;
	__u32 cpu = now->access.cpu, other_cpu = state.cpu;
	const struct cpu_state *own = bpf_map_lookup_elem(&cpu_states, &cpu);
	const struct cpu_state *other = bpf_map_lookup_elem(&cpu_states, &other_cpu);
	bool newest = now->access.time > state.time;

	if (!own || !other)
		return 0;
	if (!same_line)
		state.time = 0;

	__u32 seen = observe(&state, now, &own->facts, &other->facts);

	if (newest) {
		slot->line = line;
		slot->state = state;
	}
	return seen;
}

/* Whether a line or a site is admitted. A sign of sharing admits it, with one write a second. */
__noinline int admit(__u64 hash, __u64 time, bool sign)
{
	__u32 index = hash & settings.tag_mask;
	__u64 *tag = bpf_map_lookup_elem(&tags, &index);
	__u64 fresh = (hash & ~TICK_MASK) | (time >> TICK_SHIFT & TICK_MASK);

	if (!tag)
		return false;
	if (sign && *tag != fresh)
		*tag = fresh;
	return sign || (!((*tag ^ hash) & ~TICK_MASK) &&
			((fresh - *tag + 1) & TICK_MASK) <= ADMITTED_TICKS);
}

/* Without a branch for each bit, which the verifier would have to follow both ways. */
static __always_inline void add_evidence(__u32 *counts, __u32 seen)
{
	ADD(counts[SEEN_SAMPLES], 1);
	if (!(seen & ~(REVISIT | SEEN(SAMPLES))))
		return;
#pragma unroll
	for (int i = SEEN_SAMPLES + 1; i < SEEN_COUNT; i++)
		ADD(counts[i], seen >> i & 1);
}

__noinline int count_site(const struct sample *sample, const struct touch *touch, __u32 seen)
{
	if (!sample || !touch)
		return 0;

	struct site_key key = {
		.ip = touch->ip,
		.address_space = sample->address_space,
		.pid = sample->pid,
		.cpu = sample->cpu,
		.kind = touch->kind,
	};
	struct site_value first = { .time = sample->origin.time }, *row;
	void *map = ROWS_OF(sites, sample);

	row = bpf_map_lookup_elem(map, &key);
	if (!row) {
		row = row_add(map, &key, &first);
		COUNT(sample, rows, 1);
	}
	if (!row) {
		COUNT(sample, unplaced, 1);
		return 0;
	}
	add_evidence(row->seen, seen);
	ADD(row->revisits, seen / REVISIT & 1);
	return 0;
}

__noinline int count_row(const struct sample *sample, const struct touch *touch,
			 const struct line_place *place, __u32 seen, __u64 changed)
{
	if (!sample || !touch || !place)
		return FATE_DROPPED;

	struct access_key key = {
		.object = place->object,
		.position = place->position,
		.ip = touch->ip,
		.pid = sample->pid,
		.tid = sample->tid,
		.stack = sample->stack,
		.mem_class = touch->mem_class,
		.cpu = sample->cpu,
		.space = place->space,
		.offset = touch->address % LINE_SIZE,
		.size = touch->size,
		.kind = touch->kind,
	};
	void *map = ROWS_OF(accesses, sample);
	struct access_value *row = bpf_map_lookup_elem(map, &key);

	if (!row) {
		key.tid = sample_row_tid(sample);
		row = key.tid ? NULL : bpf_map_lookup_elem(map, &key);
	}
	if (!row) {
		struct access_value first = { .origin = sample->origin, .address = touch->address };

		row = row_add(map, &key, &first);
		if (!row)
			return FATE_DROPPED;
		COUNT(sample, rows, 1);
	}
	add_evidence(row->seen, seen);
	ADD(row->period, sample->period);
	row->latency += touch->latency;
	row->changed |= changed;
	if (touch->physical && touch->physical != row->physical) {
		row->physical = touch->physical;
		row->page_changes++;
	}
	return FATE_SHARED;
}

__noinline int count_touch(const struct sample *sample, const struct touch *touch)
{
	struct line_place place = {};

	if (!sample || !touch)
		return FATE_DROPPED;

	bool by_timer = !touch->mem_class;

	if (!find_place(sample, touch->address, &place) && by_timer)
		return FATE_ADDRESS_LOST;

	__u64 time = sample->origin.time;
	__u64 line = hash_mix(hash_mix(0, place.object), place.position | place.space);
	struct observation now = {
		.access = {
			.time = time,
			.tid = sample->tid,
			.cpu = sample->cpu,
			.offset = touch->address % LINE_SIZE,
			.size = touch->size,
			.kind = touch->kind,
			.own_stack = touch->address - (sample->sp - RED_ZONE) < RED_ZONE + NEAR_STACK,
		},
		.period_ns = settings.period_ns,
		.recent_ns = HANDOFF_PERIODS * settings.period_ns,
	};

	if (by_timer && place.readable)
		probe_line(touch->address, &now);

	__u32 seen = observe_line(line, &now);
	bool sign = seen & SIGNS_OF_SHARING || touch->mem_class & MEM_CONTENDED;

	if (by_timer && admit(hash_mix(1, touch->ip), time, sign))
		count_site(sample, touch, seen);
	if (!admit(line, time, sign) && !touch->admit)
		return FATE_PRIVATE;
	return count_row(sample, touch, &place, seen, now.changed);
}
