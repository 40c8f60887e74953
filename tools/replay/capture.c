#include "capture.h"

#include <bpf/libbpf.h>
#include <string.h>

#include "base/diag.h"
#include "base/text.h"

#include "cli/source.h"
#include "collect/host/topology.h"
#include "collect/sampler/drain.h"
#include "profile/copier.h"
#include "profile/merge.h"
#include "symbols/symbolize.h"

struct record {
	struct exported exported;
	uint32_t row; /* in the capture's profile; 0 for the start of a sample */
};

/* Static, as the collector's hook takes no context. */
static struct {
	struct ring_buffer *queue;
	VEC(struct record) records;
	size_t named;	     /* all records before this one have their rows */
	struct profile rows; /* an access for every observation, shared or not */
	uint32_t slot_count, cpu_count;
	uint64_t lost;
} capture;

static int keep_record(void *context, void *data, size_t size)
{
	(void)context;
	memcpy(&vec_push(&capture.records, (struct record){})->exported, data,
	       MIN(size, sizeof(struct exported)));
	return 0;
}

static bool lacks_row(const struct record *record)
{
	return record->exported.key.kind && !record->row;
}

/* Addresses get their meaning now, while the drain still knows the mappings and the stacks. */
static int read_exports(struct drain *live)
{
	struct sampler *bpf = live->loader->bpf;
	cleanup(drain_deinit) struct drain drain = *live;

	drain_init(&drain);
	drain.profile = &capture.rows;
	table_for_each(id, &live->stacks)
		table_intern(&drain.stacks.table, &live->stacks.rows[id]);
	if (!capture.queue)
		capture.queue =
			ring_buffer__new(bpf_map__fd(bpf->maps.exports), keep_record, NULL, NULL);
	if (!capture.queue || ring_buffer__consume(capture.queue) < 0)
		return fail("cannot read the queue of observations: %m. Check the memory limit.");
	for (size_t i = capture.named; i < capture.records.count; i++) {
		struct record *record = &capture.records.items[i];
		const struct exported *exported = &record->exported;

		if (lacks_row(record) && exported->generation == drain.generation)
			record->row = drain_access(&drain, &exported->key,
						   &(struct access_value){
							   .origin = exported->origin,
							   .address = exported->address,
						   });
		capture.named += capture.named == i && !lacks_row(record);
	}
	capture.slot_count = bpf->rodata->settings.slot_mask + 1;
	capture.cpu_count = live->loader->cpu_count;
	capture.lost = bpf->bss->unexported;
	return 0;
}

struct line_use {
	uint32_t tid;
	bool shared; /* by two threads, or else a probe saw a write */
};

static uint32_t slot_pair(const struct line *line)
{
	/* The line's nearby stores have the slot beside its own. */
	return line_hash(line->object, line->position, line->space) % capture.slot_count / 2;
}

/* For each line, whether it must stay itself: it is shared, or takes a shared line's slot. */
static bool *find_distinct_lines(void)
{
	const struct profile *rows = &capture.rows;
	autofree struct line_use *uses = xcalloc(rows->lines.count + 1UL, sizeof(*uses));
	autofree bool *wanted_slots = xcalloc(capture.slot_count, sizeof(*wanted_slots));
	bool *distinct = xcalloc(rows->lines.count + 1UL, sizeof(*distinct));

	vec_for_each(record, &capture.records) {
		const struct observation *seen = &record->exported.observation;
		struct line_use *use = &uses[rows->accesses.rows[record->row].line];

		if (!record->row)
			continue;
		use->tid = use->tid ?: seen->access.tid;
		use->shared |= use->tid != seen->access.tid || seen->changed ||
			       record->exported.seen & SIGN_OF_SHARING;
	}
	table_for_each(id, &rows->lines)
		wanted_slots[slot_pair(&rows->lines.rows[id])] |= uses[id].shared;
	table_for_each(id, &rows->lines)
		distinct[id] = wanted_slots[slot_pair(&rows->lines.rows[id])];
	return distinct;
}

/*
 * Moves the samples of all other lines to one line, where they still count for their instruction.
 * If that never touches a distinct line, they count for nothing, and lose their rows.
 */
static void fold_private_lines(void)
{
	struct profile *rows = &capture.rows;
	autofree bool *distinct = find_distinct_lines();
	autofree bool *sites = xcalloc(rows->codes.count + 1UL, sizeof(*sites));
	uint32_t folded = table_id(&rows->lines, .space = SPACE_PRIVATE);

	table_for_each(id, &rows->accesses)
		sites[rows->accesses.rows[id].code] |= distinct[rows->accesses.rows[id].line];
	vec_for_each(record, &capture.records) {
		struct access row = rows->accesses.rows[record->row];

		if (!record->row || distinct[row.line])
			continue;
		record->row = 0;
		if (!sites[row.code] || record->exported.observation.occasion != AT_SAMPLE)
			continue;
		record->exported.observation.access.tid = 0;
		record->row =
			table_id(&rows->accesses, .line = folded, .size = row.size,
				 .kind = row.kind, .code = row.code, .cpu = row.cpu, .ip = row.ip);
	}
}

/*
 * Prunes what no record uses, and names the rest. Both renumber rows, so each carries its old id in
 * `latency`, which the timer engine does not use. Names depend on the number of samples too.
 */
static void name_rows(struct machine *machine)
{
	vec_for_each(record, &capture.records) {
		struct access *row = &capture.rows.accesses.rows[record->row];

		if (!record->row)
			continue;
		row->latency = record->row;
		row->seen[SEEN_MEETINGS] = 1;
		row->seen[SEEN_SAMPLES] += record->exported.observation.occasion == AT_SAMPLE;
	}
	profile_prune(&capture.rows, UINT32_MAX);
	symbolize(machine, &capture.rows, &(struct symbolize_options){});
}

/* Of a path outside the system's own folders, only the last part is kept. */
static string_id portable_string(struct profile *profile, const char *text)
{
	static const char *const kept[] = { "/usr/", "/lib/", "/dev/", "/rustc/" };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (starts_with(text, kept[i]))
			return profile_string(profile, text);
	return profile_string(profile, *text == '/' ? strrchr(text, '/') : text);
}

static void start_portable_copy(struct copier *copier, struct profile *into,
				const struct profile *from)
{
	copier_init(copier, into, from);
	for (string_id id = 1; id <= profile_string_count(from); id++)
		if (*profile_text(from, id) == '/')
			copier->strings[id] = portable_string(into, profile_text(from, id));
}

static void copy_run_facts(struct profile *names, const struct profile *live)
{
	const struct section *caveats = profile_sections[section_index("caveats")];
	const struct section *const sections[] = { &cpus_section, &events_section, caveats };
	cleanup(copier_deinit) struct copier copier;
	struct profile anonymous = *live;

	anonymous.info.host = 0;
	copier_init(&copier, names, &anonymous);
	names->info = copier_info(&copier);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		table_for_each(id, section_table(sections[i], live))
			copier_copy(&copier, section_index(sections[i]->name), id);
}

static struct trace_entry entry_of(const struct exported *exported, uint32_t row, bool folded)
{
	const struct observation *seen = &exported->observation;

	if (!row)
		return (struct trace_entry){ .time = exported->origin.time,
					     .cpu = exported->key.cpu };
	return (struct trace_entry){
		.time = exported->origin.time,
		.changed = seen->changed,
		.period = exported->period,
		.row = row,
		.cpu = exported->key.cpu,
		.tid = seen->access.tid,
		.content = seen->access.content,
		.delay_ns = seen->delay_ns,
		.control_delay_ns = seen->control_delay_ns,
		.occasion = seen->occasion,
		.timed = seen->timed,
		.own_stack = seen->access.own_stack,
		.revisit = folded && exported->seen & REVISIT,
		.taken_before = folded && exported->seen & SEEN(REPEATS),
	};
}

/* Accesses are numbered in the order of their first use, which makes the file smaller. */
static void copy_entries(struct trace *trace, uint32_t old_row_count)
{
	const struct profile *rows = &capture.rows;
	struct profile *names = &trace->names;
	autofree uint32_t *named = xcalloc(old_row_count + 1UL, sizeof(*named));
	cleanup(copier_deinit) struct copier copier;
	int accesses = section_index(accesses_section.name);

	table_for_each(id, &rows->tasks) {
		struct task *task = &rows->tasks.rows[id];

		task->cgroup = task->container = task->pod = 0;
	}
	start_portable_copy(&copier, names, rows);
	for (int index = 0; index < accesses; index++)
		table_for_each(id, section_table(profile_sections[index], rows))
			copier_copy(&copier, index, id);
	trace->folded_line = table_find(&names->lines.table, &(struct line){});
	table_for_each(id, &rows->accesses)
		named[rows->accesses.rows[id].latency] = id;
	vec_for_each(record, &capture.records) {
		struct access row = {};

		if (record->row) {
			copier_translate(&copier, accesses, named[record->row], &row);
			row.latency = row.seen[SEEN_SAMPLES] = row.seen[SEEN_MEETINGS] = 0;
		}
		if (record->row || !record->exported.key.kind)
			vec_push(&trace->entries,
				 entry_of(&record->exported,
					  record->row ? table_intern(&names->accesses.table, &row)
						      : 0,
					  row.line == trace->folded_line));
	}
}

static int make_trace(struct source *source, struct trace *trace, struct profile *live)
{
	if (source_merge(source, live))
		return STATUS_FAILED;
	trace->slot_count = capture.slot_count;
	trace->lost = capture.lost;
	vec_for_each(record, &capture.records)
		trace->lost += lacks_row(record);
	for (uint32_t cpu = 0; cpu < capture.cpu_count; cpu++)
		vec_push(&trace->cores, cpu_core(cpu) + 1);
	fold_private_lines();

	uint32_t row_count = capture.rows.accesses.count;

	name_rows(source_machine(source));
	copy_entries(trace, row_count);
	copy_run_facts(&trace->names, live);
	return STATUS_OK;
}

int capture_run(struct options *options, struct trace *trace, struct profile *live)
{
	options->collect.engine = ENGINE_TIMER;
	options->collect.read_exports = read_exports;
	profile_init(&capture.rows);
	profile_set_arch(&capture.rows, arch_host()->name);

	struct source *source = source_open(options);
	int status = source ? source_close(source, make_trace(source, trace, live)) : STATUS_FAILED;

	ring_buffer__free(take(capture.queue));
	vec_free(&capture.records);
	profile_deinit(&capture.rows);
	return status;
}
