#include "replay.h"

#include "collect/sampler/drain.h"
#include "profile/copier.h"
#include "profile/merge.h"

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
	site_add_counts(table_get(&replay->trace->names.sites, .code = row->code, .ip = row->ip),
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
	access_add_counts(&replay->trace->names, entry->row, &value);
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

static void copy_counted(struct profile *into, const struct profile *from)
{
	cleanup(copier_deinit) struct copier copier;

	copier_init(&copier, into, from);
	into->info = copier_info(&copier);
	for (int index = 0; profile_sections[index]; index++)
		table_for_each(id, section_table(profile_sections[index], from))
			if (profile_sections[index] != &accesses_section ||
			    is_counted(&from->accesses.rows[id]))
				copier_copy(&copier, index, id);
}

void replay_init(struct replay *replay, struct trace *trace)
{
	char *memory = xcalloc(trace->slot_count + 1UL, sizeof(struct line_slot));

	*replay = (struct replay){
		.trace = trace,
		.slot_memory = memory,
		.slots = (void *)(memory + -(uintptr_t)memory % _Alignof(struct line_slot)),
		.tags = xcalloc(trace->slot_count, TAGS_PER_SLOT * sizeof(*replay->tags)),
		.cpus = xcalloc(trace->cores.count, sizeof(*replay->cpus)),
		.last_shared = xcalloc(trace->cores.count, sizeof(*replay->last_shared)),
	};
	for (size_t cpu = 0; cpu < trace->cores.count; cpu++)
		replay->cpus[cpu].core = trace->cores.items[cpu];
}

void replay_deinit(struct replay *replay)
{
	free(replay->slot_memory);
	free(replay->tags);
	free(replay->cpus);
	free(replay->last_shared);
}

void replay_add(struct replay *replay, const struct trace_entry *entry)
{
	if (entry->row)
		count_entry(replay, entry);
	else
		replay->cpus[entry->cpu].last_sample = entry->time;
}

bool replay_tracks(struct replay *replay, uint32_t line, uint64_t time)
{
	const struct line *row = &replay->trace->names.lines.rows[line];

	return track(replay, line_hash(row->object, row->position, row->space), time, false);
}

void replay_finish(struct replay *replay, struct profile *profile)
{
	uint64_t *fates = replay->trace->names.info.fates;
	uint64_t placed = fates[FATE_SHARED] + fates[FATE_PRIVATE];

	fates[FATE_SHARED] = MIN(replay->shared, placed);
	fates[FATE_PRIVATE] = placed - fates[FATE_SHARED];
	copy_counted(profile, &replay->trace->names);
	profile_prune(profile, MOST_ACCESS_ROWS);
}
