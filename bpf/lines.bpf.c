/* Cachelines, for every engine: identity, handoffs, admission, and the rows that count them. */
#include "vma.h"

/* An access this close to the stack pointer is to the thread's own frames. */
#define RED_ZONE 128
#define NEAR_STACK 4096

/* An admission lasts for this many ticks of about a second after the last sign of sharing. */
#define TICK_SHIFT 30
#define ADMITTED_TICKS 30
#define TICK_MASK 0xffffULL

#define SEEN(evidence) (1U << SEEN_##evidence)
/* Beside those bits: the line had a recent sample, from whichever thread. */
#define REVISIT (1U << SEEN_COUNT)

ARRAY_MAP(slots, struct padded_slot, 1);
/* Admitted lines and sites: a hash, with the tick of the last sign in its low bits. */
ARRAY_MAP(tags, __u64, 1);
ROW_MAPS(accesses, struct access_key, struct access_value);
ROW_MAPS(sites, struct site_key, struct site_value);

struct place {
	__u64 object, position;
	__u8 space;
	bool readable; /* a probe can do no harm */
};

/* False if no mapping is known to hold the address, which then counts as private. */
__noinline int find_place(const struct sample *sample, __u64 address, struct place *place)
{
	struct vma vma = {};

	if (!sample || !place)
		return false;
	*place = (struct place){ .position = address & ~(LINE_SIZE - 1ULL) };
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

static __always_inline __u64 distance(__u64 a, __u64 b)
{
	return a > b ? a - b : b - a;
}

/* Compares a sample with the line's last one, and takes its slot. */
__noinline __u32 take_slot(const struct slot *now, __u64 changed)
{
	__u32 index = now ? now->line & settings.slot_mask : 0, seen = REVISIT;
	struct slot *slot = bpf_map_lookup_elem(&slots, &index);

	if (!now || !slot)
		return 0;

	struct slot last = *slot;
	__u64 gap = distance(now->time, last.time);

	/* A late sample must not displace a newer one. */
	if (now->time > last.time)
		*slot = *now;
	if (last.line != now->line || gap > HANDOFF_PERIODS * settings.period_ns)
		return 0;
	/* Where each was in its own frames, a stack has moved to another thread. */
	if (last.tid == now->tid || last.cpu == now->cpu || (last.own_stack && now->own_stack))
		return seen;

	__u32 cpu = now->cpu, other_cpu = last.cpu;
	const struct cpu_state *own = bpf_map_lookup_elem(&cpu_states, &cpu);
	const struct cpu_state *other = bpf_map_lookup_elem(&cpu_states, &other_cpu);

	/* If the other CPU has stopped running the target, the work has only moved. */
	if (!own || !other || other->last_sample + 2 * settings.period_ns < now->time)
		return seen;

	seen |= SEEN(HANDOFFS);
	if (gap <= settings.period_ns)
		seen |= SEEN(SIMULTANEOUS);
	if (last.bytes & now->bytes && (last.kind | now->kind) & ACCESS_STORE)
		seen |= SEEN(OVERLAPS);
	if (own->core == other->core)
		seen |= SEEN(SIBLINGS);
	if (now->content && now->content != last.content && !changed)
		seen |= SEEN(TURNS);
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
			 const struct place *place, __u32 seen, __u64 changed)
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

/* Fills in what a probe adds to the slot, and gives the bytes that changed. */
static __always_inline __u64 probe_into(struct slot *now, __u64 address)
{
	struct probe probe = {};

	if (!probe_line(address, &probe))
		return 0;
	now->content = probe.content;
	return probe.changed;
}

__noinline int count_touch(const struct sample *sample, const struct touch *touch)
{
	struct place place = {};

	if (!sample || !touch)
		return FATE_DROPPED;

	bool by_timer = !touch->mem_class;

	if (!find_place(sample, touch->address, &place) && by_timer)
		return FATE_ADDRESS_LOST;

	__u64 time = sample->origin.time, changed = 0;
	struct slot now = {
		.line = hash_mix(hash_mix(0, place.object), place.position | place.space),
		.time = time,
		.bytes = byte_mask(touch->address % LINE_SIZE, touch->size ?: 1),
		.tid = sample->tid,
		.cpu = sample->cpu,
		.kind = touch->kind,
		.own_stack = touch->address - (sample->sp - RED_ZONE) < RED_ZONE + NEAR_STACK,
	};

	if (by_timer && place.readable)
		changed = probe_into(&now, touch->address);

	__u32 seen = take_slot(&now, changed);

	if (now.content)
		seen |= SEEN(PROBES);
	if (changed)
		seen |= changed & now.bytes ? SEEN(WRITES) | SEEN(OWN_WRITES) : SEEN(WRITES);

	bool sign = seen & (SEEN(HANDOFFS) | SEEN(WRITES)) || touch->mem_class & MEM_CONTENDED;

	if (by_timer && admit(hash_mix(1, touch->ip), time, sign))
		count_site(sample, touch, seen);
	if (!admit(now.line, time, sign) && !touch->admit)
		return FATE_PRIVATE;
	return count_row(sample, touch, &place, seen, changed);
}
