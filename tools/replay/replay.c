/* What count_touch() and the drain do, with a trace in place of the interrupts. */
#include "collect/sampler/drain.h"
#include "profile/copier.h"
#include "profile/merge.h"
#include "trace.h"

struct replay {
	const struct trace *trace;
	struct profile *profile;
	struct line_slot *slots;
	__u64 *tags;
	struct cpu_facts *cpus;
	uint64_t *last_shared; /* for each CPU: the time of the last sample that got a row */
	uint64_t shared;       /* samples */
};

void trace_init(struct trace *trace)
{
	*trace = (struct trace){};
	profile_init(&trace->names);
}

void trace_deinit(struct trace *trace)
{
	profile_deinit(&trace->names);
	vec_free(&trace->entries);
	vec_free(&trace->cores);
}

static struct observation observation_of(const struct trace *trace, const struct trace_entry *entry)
{
	const struct access *row = &trace->names.accesses.rows[entry->row];

	return (struct observation){
		.access = { .time = entry->time,
			    .content = entry->content,
			    .tid = entry->tid,
			    .cpu = entry->cpu,
			    .offset = row->offset,
			    .size = row->size,
			    .kind = row->kind,
			    .own_stack = entry->own_stack },
		.changed = entry->changed,
		.period_ns = trace->names.info.period_ns,
		.recent_ns = HANDOFF_PERIODS * trace->names.info.period_ns,
		.delay_ns = entry->delay_ns,
		.control_delay_ns = entry->control_delay_ns,
		.timed = entry->timed,
		.occasion = entry->occasion,
	};
}

static bool track(struct replay *replay, uint64_t hash, uint64_t time, bool sign)
{
	uint64_t count = (uint64_t)replay->trace->slot_count * TAGS_PER_SLOT;

	return is_tracked(&replay->tags[hash % count], hash, time, sign);
}

static void spread_bits(__u32 *counts, size_t count, uint32_t seen)
{
	for (size_t i = 0; i < count; i++)
		counts[i] = seen >> i & 1;
}

static void count_site(struct replay *replay, const struct access *row,
		       const struct trace_entry *entry, uint32_t seen)
{
	struct site_value value = { .revisits = (seen & REVISIT) != 0 };

	if (entry->occasion != AT_SAMPLE ||
	    !track(replay, site_hash(row->ip), entry->time, seen & SIGN_OF_SHARING))
		return;
	spread_bits(value.seen, ARRAY_SIZE(value.seen), seen);
	site_add_counts(table_get(&replay->profile->sites, .code = row->code, .ip = row->ip),
			row->kind, &value);
}

static void count_row(struct replay *replay, const struct trace_entry *entry, uint32_t seen)
{
	struct access_value value = { .watched = entry->changed };

	spread_bits(value.seen, ARRAY_SIZE(value.seen), seen);
	if (seen & SEEN(SAMPLES)) {
		value.period = entry->period;
		value.changed = entry->changed;
		replay->shared +=
			take_or(replay->last_shared[entry->cpu], entry->time) != entry->time;
	}
	access_add_counts(replay->profile, entry->row, &value);
}

/* No other thread used the line, so it adds only to its instruction's totals. */
static uint32_t observe_folded(const struct trace_entry *entry, const struct observation *now)
{
	struct line_state state = now->access;
	const struct cpu_facts unknown = {};

	state.time *= entry->revisit;
	state.taken = entry->taken_before;
	return observe(&state, now, &unknown, &unknown);
}

static void count_entry(struct replay *replay, const struct trace_entry *entry)
{
	const struct trace *trace = replay->trace;
	const struct access *row = &trace->names.accesses.rows[entry->row];
	const struct line *line = &trace->names.lines.rows[row->line];
	struct observation now = observation_of(trace, entry);

	if (row->line == trace->folded_line) {
		count_site(replay, row, entry, observe_folded(entry, &now));
		return;
	}
	if (now.occasion != AT_SAMPLE && now.occasion != AT_NEARBY_STORE) {
		count_row(replay, entry, probe_evidence(&now));
		return;
	}

	uint64_t hash = line_hash(line->object, line->position, line->space);
	uint64_t state_hash = hash ^ (now.occasion == AT_NEARBY_STORE);
	struct line_slot *slot = &replay->slots[state_hash % trace->slot_count];
	uint32_t seen = observe_slot(slot, state_hash, &now, &replay->cpus[entry->cpu],
				     &replay->cpus[slot->state.cpu]);

	count_site(replay, row, entry, seen);
	if (track(replay, hash, entry->time, seen & SIGN_OF_SHARING))
		count_row(replay, entry, seen);
}

static bool is_counted(const struct access *access)
{
	for (int i = 0; i < SEEN_COUNT; i++)
		if (access->seen[i])
			return true;
	return false;
}

/* Without the accesses that have no counts. Ids stay the same if `all`. */
static void copy_profile(struct profile *into, const struct profile *from, bool all)
{
	cleanup(copier_deinit) struct copier copier;

	copier_init(&copier, into, from);
	into->info = copier_info(&copier);
	for (int index = 0; profile_sections[index]; index++)
		table_for_each(id, section_table(profile_sections[index], from))
			if (all || profile_sections[index] != &accesses_section ||
			    is_counted(&from->accesses.rows[id]))
				copier_copy(&copier, index, id);
}

void trace_replay(const struct trace *trace, struct profile *profile)
{
	cleanup(profile_deinit) struct profile counted;
	autofree char *slots = xcalloc(trace->slot_count + 1UL, sizeof(struct line_slot));
	autofree __u64 *tags = xcalloc(trace->slot_count, TAGS_PER_SLOT * sizeof(*tags));
	autofree struct cpu_facts *cpus = xcalloc(trace->cores.count, sizeof(*cpus));
	autofree uint64_t *last_shared = xcalloc(trace->cores.count, sizeof(*last_shared));
	struct replay replay = {
		.trace = trace,
		.profile = &counted,
		.slots = (void *)(slots + -(uintptr_t)slots % _Alignof(struct line_slot)),
		.tags = tags,
		.cpus = cpus,
		.last_shared = last_shared,
	};

	profile_init(&counted);
	copy_profile(&counted, &trace->names, true);
	for (size_t cpu = 0; cpu < trace->cores.count; cpu++)
		cpus[cpu].core = trace->cores.items[cpu];
	vec_for_each(entry, &trace->entries) {
		if (entry->row)
			count_entry(&replay, entry);
		else
			cpus[entry->cpu].last_sample = entry->time;
	}

	uint64_t *fates = counted.info.fates, placed = fates[FATE_SHARED] + fates[FATE_PRIVATE];

	fates[FATE_SHARED] = MIN(replay.shared, placed);
	fates[FATE_PRIVATE] = placed - fates[FATE_SHARED];
	copy_profile(profile, &counted, false);
	profile_prune(profile, MOST_ACCESS_ROWS);
}
