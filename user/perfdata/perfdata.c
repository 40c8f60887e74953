/* Joins the stages: feed.h gives records in order of time, and aggregator.h counts them. */
#include "perfdata/perfdata.h"

#include "base/diag.h"
#include "perfdata/aggregator.h"
#include "perfdata/chains.h"
#include "perfdata/format/feed.h"
#include "profile/merge.h"

/* Mappings, forks and execs. Their count must fit 32 bits. */
#define MAX_CHANGES (1U << 28)

struct file_reading {
	struct recording recording;
	struct aggregator agg;
	bool has_trace;
};

static void reading_deinit(struct file_reading *reading)
{
	aggregator_deinit(&reading->agg);
	recording_deinit(&reading->recording);
}

static bool route_record(void *context, const struct record *record)
{
	struct file_reading *reading = context;

	if (record->header.type < RECORD_ATTR)
		aggregator_record(&reading->agg, record);
	else if (record->header.type == RECORD_AUXTRACE)
		reading->has_trace = true;
	else
		recording_describe(&reading->recording, record);
	if (record->header.type == RECORD_FEATURE)
		machine_set_arch(reading->agg.threads.machine, reading->recording.host->arch);
	if (reading->agg.threads.clock < MAX_CHANGES &&
	    reading->agg.threads.all.count < MAX_FILE_ROWS)
		return true;
	source_damage(&reading->recording.source, record->offset,
		      "it has more threads or mappings than the limit");
	return false;
}

static const char *trace_remedy(const struct file_reading *reading)
{
	if (reading->recording.host->arch->traces_memory)
		return "`perf inject --itrace=M -i FILE -o NEW` makes a sample of each load and store in an SPE trace.";
	return "`perf inject --itrace` makes samples of a trace.";
}

static int check_usable(const struct file_reading *reading)
{
	const struct file_source *source = &reading->recording.source;
	const struct aggregator *agg = &reading->agg;

	if (!agg->samples_read && source->is_damaged)
		return fail("no sample of %s could be read. Copy or record it again.",
			    source->name);
	if (!reading->recording.events.list.count)
		return fail("%s ends before it names any event. Copy or record it again.",
			    source->name);
	if (!agg->samples_read && reading->has_trace)
		return fail("%s holds a hardware trace and no samples. %s", source->name,
			    trace_remedy(reading));
	if (!agg->samples_read)
		return 0;
	if (agg->options->filter.cpus && !(agg->fields_seen & PERF_SAMPLE_CPU))
		return fail(
			"-C cannot be used: %s does not say on which CPU a sample was taken. Record it with `perf record --sample-cpu`.",
			source->name);
	if (agg->options->filter.cgroup && !(agg->fields_seen & PERF_SAMPLE_CGROUP))
		return fail(
			"-G cannot be used: %s does not say in which cgroup a sample was taken. Record it with `perf record --all-cgroups`.",
			source->name);
	return 0;
}

/* A recording with no samples holds what its events would have given. */
static unsigned int held_contents(const struct file_reading *reading)
{
	unsigned int held = reading->agg.contents_seen;

	if (!reading->agg.samples_read)
		vec_for_each(event, &reading->recording.events.list)
			held |= event_contents(&event->attr);
	return held;
}

static void describe_events(const struct file_reading *reading, struct profile *profile)
{
	const struct aggregator *agg = &reading->agg;
	struct profile_info *info = &profile->info;
	bool lost_counted_twice = false;

	vec_for_each(event, &reading->recording.events.list) {
		/* perf then ends with the totals of what the kernel had reported bit by bit. */
		lost_counted_twice |= event->attr.read_format & PERF_FORMAT_LOST;
		if (!profile->events.rows[event->row].samples)
			continue;
		info->period_ns = info->period_ns ?: event->period_ns;
		if (records_branches(&event->attr))
			info->branch_filter |= event->attr.branch_sample_type;
	}
	info->lost = lost_counted_twice ? MAX(agg->lost_records, agg->lost_samples)
					: agg->lost_records + agg->lost_samples;
}

static void describe_run(const struct file_reading *reading, struct profile *profile)
{
	const struct recorded_host *host = reading->recording.host;
	const struct aggregator *agg = &reading->agg;
	struct profile_info *info = &profile->info;
	uint64_t start_ns = agg->first_time + host->clock_offset_ns;

	info->engine = profile_string(profile, "perf.data");
	info->host = profile_string(profile, host->name);
	profile_set_arch(profile, host->architecture);
	info->duration_ns = info->sampled_ns = agg->last_time - agg->first_time;
	if (host->has_clock && agg->first_time && start_ns <= INT64_MAX)
		info->start_ns = start_ns;
	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (cpulist_has(&host->cpus, cpu) || cpulist_has(&agg->sampled_cpus, cpu))
			table_id(&profile->cpus, .number = cpu, .node = host->node_of[cpu]);
}

static void add_caveats(const struct file_reading *reading, struct profile *profile)
{
	if (reading->recording.source.is_damaged)
		profile_add_caveat(
			profile, "cut-file", true,
			"Only part of the recording could be read. Copy or record it again.");
	if (reading->has_trace) {
		autofree char *text = xasprintf(
			"The recording also holds a hardware trace, which is not used. %s",
			trace_remedy(reading));

		profile_add_caveat(profile, "unused-trace", false, text);
	}
}

static void warn_of_unused(const struct file_reading *reading, unsigned int wanted)
{
	const char *name = reading->recording.source.name;

	if (reading->has_trace)
		warning("%s also holds a hardware trace, which is not used. %s", name,
			trace_remedy(reading));
	if (wanted & CONTENT_CALLERS && reading->agg.fields_seen & PERF_SAMPLE_STACK_USER &&
	    !reading->recording.host->arch->unwind_rule)
		warning("%s holds copies of user stacks, which are not unwound for its architecture, so it shows no callers in user code. Record with `--call-graph fp` or `--call-graph lbr`.",
			name);
}

/* Gives whether the profile has rows that nothing needs, or that need a new index. */
static bool finish(struct file_reading *reading, struct profile *profile, unsigned int held)
{
	struct profile_info *info = &profile->info;
	unsigned int wanted = reading->agg.options->contents;

	aggregator_finish(&reading->agg);
	describe_run(reading, profile);
	describe_events(reading, profile);
	add_caveats(reading, profile);
	info->contents = held & wanted;
	if (info->contents & CONTENT_CACHELINES && reading->recording.host->arch->has_costs)
		info->contents |= CONTENT_COSTS;
	if (!(info->contents & CONTENT_CACHELINES)) {
		info->fates[FATE_CODE] += take_or(info->fates[FATE_NO_ACCESS], 0);
		memset(info->totals, 0, sizeof(info->totals));
	}
	if (info->contents & ~CONTENT_CALLERS)
		warn_of_unused(reading, wanted);
	return threads_apply_late_build_ids(&reading->agg.threads) ||
	       (info->contents & CONTENT_CACHELINES &&
		(profile->stacks.count || profile->paths.count));
}

int perfdata_read(FILE *file, const char *name, const struct perfdata_options *options,
		  struct machine *machine, struct profile *profile, unsigned int *held)
{
	bool needs_pruning;

	/* The scope frees the reader's tables before pruning copies the profile. */
	{
		cleanup(reading_deinit) struct file_reading reading = {};
		struct recording *recording = &reading.recording;

		recording_init(recording, file, name);
		aggregator_init(&reading.agg, recording, options, machine, profile);
		if (recording_read_header(recording))
			return -1;
		machine_set_arch(machine, recording->host->arch);
		feed_records(recording, route_record, &reading);
		if (check_usable(&reading))
			return -1;
		*held = held_contents(&reading);
		needs_pruning = finish(&reading, profile, *held);
	}
	if (needs_pruning)
		profile_prune(profile, UINT32_MAX);
	return 0;
}
