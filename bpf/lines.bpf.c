/* Cachelines, for every engine: identity, handoffs, admission, and the rows that count them. */
#include "lines.h"

#include "runtime.h"

/* An access this far above the stack pointer, or in the red zone, is to the thread's own frames. */
#define NEAR_STACK 4096

ARRAY_MAP(slots, struct line_slot, 1);
ARRAY_MAP(tags, __u64, 1);
ROW_MAPS(accesses, struct access_key, struct access_value);
ROW_MAPS(sites, struct site_key, struct site_value);

/* Both are for tools/replay, which enlarges the queue. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE);
} exports SEC(".maps");

__u64 unexported;

/* Older kernels give a whole chain of calls only 512 bytes of stack. Late samples use the second.
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct sighting);
} sightings SEC(".maps");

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

	__u32 cpu = now->access.cpu, other_cpu = slot->state.cpu;
	const struct cpu_state *own = bpf_map_lookup_elem(&cpu_states, &cpu);
	const struct cpu_state *other = bpf_map_lookup_elem(&cpu_states, &other_cpu);

	return own && other ? observe_slot(slot, line, now, &own->facts, &other->facts) : 0;
}

/* Whether a line or a site is counted in detail. */
__noinline int track(__u64 hash, __u64 time, bool sign)
{
	__u32 index = hash & settings.tag_mask;
	__u64 *tag = bpf_map_lookup_elem(&tags, &index);

	return tag && is_tracked(tag, hash, time, sign);
}

static __always_inline void add_evidence(__u32 *counts, __u32 count, __u32 seen)
{
	for (__u32 i = 0; i < count; i++) {
		__u32 rest = seen >> i;

		/* Hidden from the verifier, which would follow each pattern of bits by itself. */
		barrier_var(rest);
		if (rest & 1)
			ADD(counts[i], 1);
	}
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
	add_evidence(row->seen, SEEN_NEARBY, seen);
	ADD(row->revisits, seen / REVISIT & 1);
	return 0;
}

static __always_inline void fill_key(struct access_key *key, const struct sample *sample,
				     const struct sighting *sighting)
{
	const struct touch *touch = &sighting->touch;
	const struct line_place *place = &sighting->place;

	*key = (struct access_key){
		.object = place->object,
		.position = place->position,
		.ip = touch->ip,
		.caller = touch->caller,
		.pid = sample->pid,
		.tid = sample->tid,
		.stack = sample->stack,
		.mem_class = touch->mem_class,
		.cpu = sample->cpu,
		.space = place->space,
		.offset = touch->address % LINE_SIZE,
		.size = touch->size,
		.kind = touch->kind,
		.epoch = place->epoch,
	};
}

static __always_inline struct exported *begin_export(const struct sample *sample)
{
	struct exported *record = bpf_ringbuf_reserve(&exports, sizeof(*record), 0);

	if (!record) {
		ADD(unexported, 1);
		return NULL;
	}
	record->key = (struct access_key){ .cpu = sample->cpu };
	record->origin = sample->origin;
	record->generation = sample->generation;
	return record;
}

__noinline int export_sample(const struct sample *sample)
{
	struct exported *record = settings.exporting && sample ? begin_export(sample) : NULL;

	if (record)
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

__noinline int export_observation(const struct sample *sample, const struct sighting *sighting,
				  __u32 seen, __u32 row_tid)
{
	if (!settings.exporting || !sample || !sighting)
		return 0;

	struct exported *record = begin_export(sample);

	if (!record)
		return 0;
	fill_key(&record->key, sample, sighting);
	record->key.tid = row_tid;
	record->observation = sighting->observation;
	record->address = sighting->touch.address;
	record->period = sample->period;
	record->seen = seen;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* A slower read was held up by something else than a transfer. */
#define SLOWEST_TRANSFER_NS 1000
#define RETIME_EVERY 8

__noinline int add_probe_sums(const struct sample *sample, struct sighting *sighting, __u32 seen)
{
	if (!sample || !sighting)
		return 0;

	const struct observation *now = &sighting->observation;
	__u32 *sums = sighting->sums;

	if (now->timed && now->delay_ns >= LEAST_TRANSFER_NS &&
	    now->delay_ns < SLOWEST_TRANSFER_NS) {
		sums[SUM_TRANSFERS] = 1;
		sums[SUM_TRANSFER_NS] = now->delay_ns;
		sums[SUM_RETIMED] = bpf_get_prandom_u32() % RETIME_EVERY == 0;
		sums[SUM_RETAKEN] = sums[SUM_RETIMED] && is_soon_retaken(sighting->touch.address);
	}
	sums[SUM_NEARBY_BEHIND] = sample->storing && seen & SEEN(NEARBY_TAKEN);
	sums[SUM_WATCH_BEHIND] = sample->storing && seen & SEEN(WATCH_TAKEN);

	bool on_store = seen & SEEN(SAMPLES) && sighting->touch.kind == ACCESS_STORE;

	sums[SUM_FENCED] = on_store && !sample->store_spacing;
	if (on_store || sums[SUM_NEARBY_BEHIND] || sums[SUM_WATCH_BEHIND])
		sums[SUM_STORE_SPACING] = sample->store_spacing;
	return 0;
}

__noinline int count_row(const struct sample *sample, struct sighting *sighting, __u32 seen)
{
	if (!sample || !sighting)
		return FATE_DROPPED;

	const struct touch *touch = &sighting->touch;
	struct access_key key;

	fill_key(&key, sample, sighting);

	void *map = ROWS_OF(accesses, sample);
	struct access_value *row = bpf_map_lookup_elem(map, &key);

	if (!row) {
		key.tid = sample_row_tid(sample);
		row = key.tid ? NULL : bpf_map_lookup_elem(map, &key);
	}
	if (settings.exporting && (seen || sighting->observation.changed))
		export_observation(sample, sighting, seen, key.tid);
	if (!row) {
		static const struct access_value empty;

		row = row_add(map, &key, &empty);
		if (!row)
			return FATE_DROPPED;
		row->origin = sample->origin;
		row->address = touch->address;
		COUNT(sample, rows, 1);
	}
	add_evidence(row->seen, SEEN_COUNT, seen);
	add_probe_sums(sample, sighting, seen);
#pragma unroll
	for (__u32 i = 0; i < SUM_COUNT; i++)
		row->sums[i] += sighting->sums[i];
	add_routines(&row->routines, (struct routines){ sighting->routine, sighting->routine });
	if (!(seen & SEEN(SAMPLES))) {
		row->watched |= sighting->observation.changed;
		return FATE_SHARED;
	}
	ADD(row->period, sample->period);
	row->latency += touch->latency;
	row->changed |= sighting->observation.changed;
	if (touch->physical && touch->physical != row->physical) {
		row->physical = touch->physical;
		row->page_changes++;
	}
	return FATE_SHARED;
}

static __always_inline void begin_observation(struct observation *now, const struct sample *sample,
					      const struct touch *touch)
{
	*now = (struct observation){
		.access = {
			.time = sample->origin.time,
			.tid = sample->tid,
			.cpu = sample->cpu,
			.offset = touch->address % LINE_SIZE,
			.size = touch->size,
			.kind = touch->kind,
			.own_stack = touch->address - (sample->sp - RED_ZONE) < RED_ZONE + NEAR_STACK,
		},
		.period_ns = settings.period_ns,
		.recent_ns = HANDOFF_PERIODS * settings.period_ns,
		.mem_class = touch->mem_class,
		.occasion = touch->nearby ? AT_NEARBY_STORE : AT_SAMPLE,
	};
}

/*
 * An access that has just run left its line in the cache, so the first read shows whether it was
 * taken while the interrupt was being delivered. For any other, the probe must fetch it first.
 * It is inline, as older kernels count each call as 32 of the 512 bytes of stack.
 */
static __always_inline void look_at_line(struct sighting *sighting, bool tracked)
{
	if (!sighting->place.readable || sighting->touch.mem_class)
		return;

	const struct touch *touch = &sighting->touch;

	struct observation *now = &sighting->observation;
	bool plain_store = touch->kind == ACCESS_STORE && !touch->nearby;

	if (touch->done && (tracked || plain_store))
		time_line(touch->address, now);
	if (tracked || !touch->nearby)
		probe_line(touch->address, now, !touch->done && (tracked || plain_store));
	if (tracked || now->changed || !now->timed)
		return;
	/*
	 * A plain store is sampled so seldom that one sample must be enough to track its line. The
	 * clock errs once in a few hundred times, so the line has to be found taken twice.
	 */
	if (was_taken(now))
		probe_line(touch->address, now, true);
	now->timed = was_taken(now);
}

__noinline int count_touch(const struct sample *sample, const struct touch *touch)
{
	__u32 level = sample && sample->late;
	struct sighting *sighting = bpf_map_lookup_elem(&sightings, &level);

	if (!sample || !touch || !sighting)
		return FATE_DROPPED;

	struct line_place *place = &sighting->place;
	bool by_timer = !touch->mem_class;

	/* A computed address outside every mapping is wrong, unless its process has ended since. */
	if (!find_place(sample, touch->address, place) && by_timer && !sample->late)
		return FATE_ADDRESS_LOST;

	__u64 time = sample->origin.time;
	__u64 of_timer = line_hash(place->object, place->position, place->space);
	/* Hardware has a state and a tag of its own, so the timer sees what it would by itself. */
	__u64 line = of_timer ^ (by_timer ? 0 : 2);

	sighting->touch = *touch;
	__builtin_memset(sighting->sums, 0, sizeof(sighting->sums));
	begin_observation(&sighting->observation, sample, touch);
	look_at_line(sighting, track(line, time, false));

	__u32 seen = observe_line(line ^ touch->nearby, &sighting->observation);
	bool sign = seen & SIGN_OF_SHARING;

	if (by_timer && !touch->nearby && track(site_hash(touch->ip), time, sign))
		count_site(sample, touch, seen);
	if (!track(line, time, sign) && !touch->admit &&
	    (by_timer || !track(of_timer, time, false))) {
		if (settings.exporting)
			export_observation(sample, sighting, seen, sample->tid);
		return FATE_PRIVATE;
	}
	place->epoch = any_runtime ? take_snapshot(sample, touch) : 0;
	sighting->routine = any_runtime ? read_routine(sample) : 0;
	if (by_timer && !touch->nearby && place->readable)
		watch_line(sample, sighting);
	return count_row(sample, sighting, seen);
}

__noinline int last_line_was_taken(const struct sample *sample)
{
	__u32 level = sample && sample->late;
	const struct sighting *sighting = bpf_map_lookup_elem(&sightings, &level);

	return sighting && was_taken(&sighting->observation);
}
