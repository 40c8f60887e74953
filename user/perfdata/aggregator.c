#include "perfdata/aggregator.h"

#include <inttypes.h>
#include <string.h>

#include "base/diag.h"
#include "base/sort.h"
#include "perfdata/chains.h"
#include "profile/filter.h"

#define MEMORY_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
#define MEMORY_CONTENTS (CONTENT_CACHELINES | CONTENT_MEM_CLASSES)

/* perf's own BPF filter left these samples out on purpose. */
#define MISC_LOST_SAMPLES_BPF (1 << 15)

/* Minutes of cycles between two samples. Sums of periods, and of losses, then fit 64 bits. */
#define MAX_COUNT (1ULL << 40)

void aggregator_init(struct aggregator *agg, struct recording *recording,
		     const struct perfdata_options *options, struct machine *machine,
		     struct profile *profile)
{
	*agg = (struct aggregator){ .recording = recording,
				    .options = options,
				    .profile = profile };
	threads_init(&agg->threads, machine, profile, recording->host);
	sharing_init(&agg->sharing, &agg->threads);
	table_init(&agg->counters.table, sizeof(struct counter), offsetof(struct counter, value));
	cpulist_parse(&agg->wanted_cpus, options->filter.cpus ?: "");
}

void aggregator_deinit(struct aggregator *agg)
{
	table_deinit(&agg->counters.table);
	sharing_deinit(&agg->sharing);
	threads_deinit(&agg->threads);
}

unsigned int event_contents(const struct perf_event_attr *attr)
{
	unsigned int contents = attr->sample_type & PERF_SAMPLE_IP ? CONTENT_HITS : 0;

	if ((attr->sample_type & MEMORY_FIELDS) == MEMORY_FIELDS)
		contents |= MEMORY_CONTENTS;
	if (records_branches(attr))
		contents |= CONTENT_BRANCHES | CONTENT_PATHS;
	else if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		contents |= CONTENT_CALLERS;
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		contents |= CONTENT_CALLERS;
	return contents;
}

/* A profile knows events by name, and a recording can have the same one twice. */
static __attribute__((noinline)) void add_event(struct aggregator *agg, struct file_event *event)
{
	const struct file_event *events = agg->recording->events.list.items;
	struct profile *profile = agg->profile;
	autofree char *name = event_name(event);
	struct event row = { .name = profile_string(profile, name),
			     .leader = events[event->leader].row };

	if (table_find(&profile->events.table, &row)) {
		autofree char *numbered = xasprintf("%s#%td", name, event - events + 1);

		row.name = profile_string(profile, numbered);
	}
	event->row = table_intern(&profile->events.table, &row);
}

/* Gives rows in the profile to the events that have none yet, in the order of the file. */
static __attribute__((noinline)) void add_events(struct aggregator *agg)
{
	struct file_events *events = &agg->recording->events;

	while (agg->events_with_rows < events->list.count) {
		struct file_event *event = &events->list.items[agg->events_with_rows++];

		if (!event_is_dummy(event))
			add_event(agg, event);
	}
}

static bool is_wanted(const struct aggregator *agg, const struct file_sample *fields)
{
	const struct profile_filter *filter = &agg->options->filter;

	if (fields->in_kernel ? filter->exclude_kernel : filter->exclude_user)
		return false;
	if (filter->cpus && !cpulist_has(&agg->wanted_cpus, fields->cpu))
		return false;
	if (filter->pid_count &&
	    !bsearch(&fields->pid, filter->pids, filter->pid_count, sizeof(pid_t), compare_int))
		return false;
	return !filter->cgroup ||
	       is_in_cgroup(profile_text(agg->profile,
					 threads_cgroup_path(&agg->threads, fields->cgroup)),
			    filter->cgroup);
}

static void note_when_and_where(struct aggregator *agg, const struct file_sample *fields)
{
	if (fields->time) {
		agg->first_time = MIN(agg->first_time ?: UINT64_MAX, fields->time);
		agg->last_time = MAX(agg->last_time, fields->time);
	}
	if (fields->cpu != CPU_UNKNOWN)
		agg->sampled_cpus.words[fields->cpu / 64] |= 1ULL << fields->cpu % 64;
}

static void count_hit(struct aggregator *agg, const struct placed_sample *sample,
		      struct file_event *event, uint64_t period)
{
	struct profile *profile = agg->profile;

	if (!event->row)
		add_events(agg);
	if (!event->row)
		add_event(agg, event);
	profile->events.rows[event->row].samples++;
	profile->events.rows[event->row].period += period;
	if (!(agg->options->contents & CONTENT_HITS))
		return;
	if (profile->hits.count == MAX_FILE_ROWS) {
		profile->info.unplaced++;
		return;
	}

	uint32_t code = threads_code(&agg->threads, sample->thread, sample->fields.ip);
	struct hit *hit = table_get(&profile->hits, .code = code, .stack = sample->stack,
				    .task = sample->task, .event = event->row);

	hit->samples++;
	hit->period += period;
}

/*
 * With leader sampling, one record reads every counter of the group. As in perf, each that has
 * moved is a sample, with the difference as its period. Gives how many there were. Counters are
 * followed through samples that a filter leaves out, which have no `thread`.
 */
static __attribute__((noinline)) uint64_t count_group(struct aggregator *agg,
						      const struct placed_sample *sample)
{
	const struct file_sample *fields = &sample->fields;
	uint64_t samples = 0;

	for (struct reader counts = fields->counts; counts.left;) {
		struct reader entry = read_part(&counts, fields->count_size);
		uint64_t value = read_u64(&entry);

		read_bytes(&entry, fields->count_id_at - sizeof(value));

		uint64_t id = read_u64(&entry);
		struct file_event *event = events_by_id(&agg->recording->events, id);

		if (!event || agg->counters.count == MAX_FILE_ROWS)
			continue;

		struct counter *counter = table_get(&agg->counters, .id = id,
						    .tid = sample->attr->inherit ? fields->tid : 0);
		/* A counter that runs backwards belongs to a new thread with an old id. */
		uint64_t period = value - (value >= counter->value ? counter->value : 0);

		counter->value = value;
		if (period && sample->thread) {
			count_hit(agg, sample, event, MIN(period, MAX_COUNT));
			samples++;
		}
	}
	return samples;
}

static void add_to_totals(struct aggregator *agg, struct cached_class *class)
{
	for (uint32_t bits = class->mem_class; bits; bits &= bits - 1)
		agg->profile->info.totals[__builtin_ctz(bits)] += class->samples;
	class->samples = 0;
}

static struct cached_class *class_of(struct aggregator *agg, const struct file_sample *fields)
{
	bool has_address = fields->address;
	struct cached_class *class =
		&agg->classes[cache_slot(fields->data_src, has_address, CLASS_CACHE_BITS)];

	if (class->data_src != fields->data_src || class->has_address != has_address ||
	    !class->mem_class) {
		add_to_totals(agg, class);
		class->data_src = fields->data_src;
		class->has_address = has_address;
		class->mem_class = mem_classify(fields->data_src, fields->address);
		class->kind = mem_access_kind(class->mem_class);
	}
	return class;
}

/* True if the sample was counted on a line. */
static bool count_memory(struct aggregator *agg, const struct placed_sample *sample,
			 const struct file_event *event)
{
	struct profile_info *info = &agg->profile->info;
	const struct file_sample *fields = &sample->fields;

	if (fields->is_cut) {
		info->fates[FATE_UNDECODED]++;
		return false;
	}
	if (!sample->kind || !fields->address) {
		info->fates[sample->kind ? FATE_ADDRESS_LOST : FATE_NO_ACCESS]++;
		return false;
	}
	if (sharing_add(&agg->sharing, sample, event->period_ns))
		return true;
	info->fates[FATE_DROPPED]++;
	return false;
}

static void count_sample(struct aggregator *agg, struct placed_sample *sample,
			 struct file_event *event, unsigned int wanted)
{
	struct threads *threads = &agg->threads;
	const struct file_sample *fields = &sample->fields;
	struct file_thread *thread = threads_get(threads, fields->pid, fields->tid);
	bool is_on_line = false;
	uint64_t hits = 1;

	sample->thread = thread;
	sample->task = threads_task(threads, thread, fields->cgroup);
	sample->stack = wanted & CONTENT_CALLERS ? chains_stack(threads, sample) : 0;
	note_when_and_where(agg, fields);
	if (fields->counts.left)
		hits = count_group(agg, sample);
	else
		count_hit(agg, sample, event, fields->period);
	if (wanted & CONTENT_CACHELINES) {
		is_on_line = count_memory(agg, sample, event);
		hits -= hits > 0;
	}
	agg->profile->info.fates[FATE_CODE] += hits;
	if (wanted & CONTENT_BRANCHES)
		chains_add_branches(threads, sample,
				    agg->options->pool_branches
					    ? table_id(&agg->profile->tasks, .comm = thread->comm)
					    : sample->task);
	if (wanted & CONTENT_PATHS)
		chains_add_path(threads, sample,
				is_on_line ? sharing_line(&agg->sharing, sample) : 0);
}

static void note_flaws(struct aggregator *agg, const struct file_sample *fields, uint64_t offset)
{
	struct file_source *source = &agg->recording->source;

	if (fields->has_bad_branches && !agg->profile->info.bad_stacks++)
		warning("%s has a branch stack at offset %" PRIu64
			" that is corrupt, or past the limit of %d entries. All such stacks are skipped.",
			source->name, offset, MAX_FILE_BRANCHES);
	if (fields->is_cut && !fields->has_bad_branches)
		source_damage(source, offset, "a sample is incomplete");
}

/*
 * Unless told otherwise, `perf inject` gives one record of a trace to each event that fits it, such
 * as l1d-access, tlb-access and memory, in the order of the events.
 */
static bool repeats_access(struct aggregator *agg, const struct file_sample *fields,
			   const struct file_event *event)
{
	struct traced_access access = { fields->time, fields->ip, fields->address, fields->tid };
	size_t index = event - agg->recording->events.list.items;
	bool repeats = index > agg->last_traced_event &&
		       !memcmp(&access, &agg->last_traced, sizeof(access));

	agg->last_traced = access;
	agg->last_traced_event = index;
	return repeats;
}

static void read_sample(struct aggregator *agg, const struct record *record)
{
	struct file_event *event = events_of_sample(&agg->recording->events, record);
	struct placed_sample sample;

	if (!event || !sample_parse(&sample.fields, agg->threads.host->arch, &event->attr,
				    &event->layout, record)) {
		source_damage(&agg->recording->source, record->offset,
			      event ? "a sample is incomplete" : "a sample belongs to no event");
		agg->profile->info.fates[FATE_UNDECODED]++;
		return;
	}

	if (!event->contents)
		event->contents = event_contents(&event->attr);

	unsigned int contents = event->contents;
	unsigned int wanted = contents & agg->options->contents;
	struct cached_class *class =
		contents & CONTENT_CACHELINES ? class_of(agg, &sample.fields) : NULL;

	sample.attr = &event->attr;
	sample.thread = NULL;
	sample.fields.period = MIN(sample.fields.period, MAX_COUNT);
	sample.mem_class = class ? class->mem_class : 0;
	sample.kind = class ? class->kind : 0;
	agg->samples_read++;
	agg->fields_seen |= event->attr.sample_type;
	/* `perf record -d` asks any event for a data source, and most have none to give. */
	agg->contents_seen |= contents & ~(sample.kind ? 0 : MEMORY_CONTENTS);
	note_flaws(agg, &sample.fields, record->offset);
	if (!is_wanted(agg, &sample.fields)) {
		count_group(agg, &sample);
		return;
	}
	if (class && agg->threads.host->arch->traces_memory &&
	    repeats_access(agg, &sample.fields, event))
		wanted &= ~CONTENT_CACHELINES;
	if (class && wanted & CONTENT_CACHELINES)
		class->samples++;
	count_sample(agg, &sample, event, wanted);
}

static void count_lost(uint64_t *total, struct reader body, size_t skipped)
{
	read_bytes(&body, skipped);

	uint64_t lost = read_u64(&body);

	*total += MIN(lost, MAX_COUNT);
}

/* Flattened, since the calls would cost a sample as much as the work. */
__attribute__((flatten)) void aggregator_record(struct aggregator *agg, const struct record *record)
{
	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		read_sample(agg, record);
		break;
	case PERF_RECORD_LOST:
		count_lost(&agg->lost_records, record->body, sizeof(uint64_t));
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->header.misc & MISC_LOST_SAMPLES_BPF))
			count_lost(&agg->lost_samples, record->body, 0);
		break;
	default:
		if (!threads_follow(&agg->threads, record))
			source_damage(&agg->recording->source, record->offset,
				      "a record is incomplete");
	}
}

void aggregator_finish(struct aggregator *agg)
{
	add_events(agg);
	for (size_t i = 0; i < ARRAY_SIZE(agg->classes); i++)
		add_to_totals(agg, &agg->classes[i]);
	sharing_emit(&agg->sharing);
}
