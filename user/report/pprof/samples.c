/* --format pprof: the values and labels that each view gives its stacks. */
#include <string.h>

#include "analyze/branches/branch_filter.h"
#include "analyze/findings/identity.h"
#include "analyze/hotspots/hotspots.h"
#include "report/cachelines/properties.h"
#include "report/formats/traces.h"
#include "report/pprof/message.h"

#define MAX_VALUES 4
#define MAX_LABELS 10

struct value {
	const char *name, *unit;
	uint64_t (*of)(const struct trace *trace);
};

struct sampler {
	struct pprof pprof;
	struct value values[MAX_VALUES];
	size_t value_count, shown_value;
	VEC(Pprof__Sample *) samples;
};

static uint64_t samples_of(const struct trace *trace)
{
	return trace->samples;
}

static uint64_t weight_of(const struct trace *trace)
{
	return trace->weight;
}

static uint64_t handoffs_of(const struct trace *trace)
{
	return access_due(trace->access, trace->access->seen[SEEN_HANDOFFS]);
}

static uint64_t taken_of(const struct trace *trace)
{
	const uint64_t *seen = trace->access->seen;

	return access_due(trace->access,
			  MAX(seen[SEEN_TAKEN], seen[SEEN_WRITES]) + seen[SEEN_NEARBY_TAKEN]);
}

static uint64_t hitms_of(const struct trace *trace)
{
	return trace->access->mem_class & MEM_ANY_HITM ? trace->samples : 0;
}

static uint64_t mispredicted_of(const struct trace *trace)
{
	return trace->branch->mispredicted;
}

static uint64_t cycles_of(const struct trace *trace)
{
	return trace->branch->cycles;
}

static void add_value(struct sampler *sampler, struct value value)
{
	sampler->values[sampler->value_count++] = value;
}

static bool has_cycles(const struct profile *profile)
{
	table_for_each(id, &profile->branches)
		if (profile->branches.rows[id].cycles)
			return true;
	return false;
}

static int add_period(struct sampler *sampler, const struct report *report)
{
	uint32_t event;

	if (hotspots_event(report->profile, report->options->event, &event))
		return -1;

	const char *name = profile_text(report->profile, report->profile->events.rows[event].name);
	bool clock = !*name || strstr(name, "cpu-clock") || strstr(name, "task-clock");

	sampler->shown_value = sampler->value_count;
	add_value(sampler, (struct value){ clock ? "cpu" : name, clock ? "nanoseconds" : "count",
					   weight_of });
	return 0;
}

/* A value that was not measured is left out, because the format has no null. */
static int choose_values(struct sampler *sampler, const struct report *report)
{
	const struct profile *profile = report->profile;
	enum trace_source source = traces_source(report);

	add_value(sampler, (struct value){ source == TRACE_BRANCHES ? "branches" : "samples",
					   "count", samples_of });
	if (source == TRACE_HITS)
		return add_period(sampler, report);
	if (source == TRACE_ACCESSES && has_mem_classes(profile))
		add_value(sampler, (struct value){ "hitms", "count", hitms_of });
	if (source == TRACE_ACCESSES && !has_hardware_alone(profile))
		add_value(sampler, (struct value){ "handoffs", "count", handoffs_of });
	if (source == TRACE_ACCESSES && !has_hardware_alone(profile) &&
	    strcmp(profile_text(profile, profile->info.engine), "perf.data") != 0)
		add_value(sampler, (struct value){ "taken", "count", taken_of });
	if (source == TRACE_BRANCHES)
		add_value(sampler, (struct value){ "mispredicted", "count", mispredicted_of });
	if (source == TRACE_BRANCHES && has_cycles(profile))
		add_value(sampler, (struct value){ "cycles", "count", cycles_of });
	return 0;
}

/* An empty text and the number 0 make no label. */
static void add_label(struct pprof *pprof, Pprof__Sample *sample, const char *key, const char *text,
		      uint32_t number)
{
	if (!number && (!text || !*text))
		return;

	Pprof__Label *label = pprof_new(pprof, Label, LABEL);

	label->key = pprof_string(pprof, key);
	label->text = pprof_string(pprof, text);
	label->number = number;
	sample->labels[sample->n_labels++] = label;
}

static void add_labels(struct pprof *pprof, Pprof__Sample *sample, const struct trace *trace)
{
	const struct profile *profile = pprof->report->profile;
	const struct task *task = &profile->tasks.rows[trace->task];

	sample->labels = pprof_allocate(pprof, MAX_LABELS, sizeof(*sample->labels));
	add_label(pprof, sample, "comm", profile_text(profile, task->comm), 0);
	add_label(pprof, sample, "cgroup", profile_text(profile, task->cgroup), 0);
	add_label(pprof, sample, "container", profile_text(profile, task->container), 0);
	add_label(pprof, sample, "pod", profile_text(profile, task->pod), 0);
	add_label(pprof, sample, "pid", NULL, task->pid);
	add_label(pprof, sample, "tid", NULL, task->tid);
	if (trace->branch)
		add_label(pprof, sample, "type", branch_type_name(trace->branch->type), 0);
	if (trace->access) {
		const char *data = profile_text(profile, trace->data);
		autofree char *folded =
			is_group(trace->finding) ? without_position(data, true) : NULL;

		add_label(pprof, sample, "data", folded ?: data, 0);
		add_label(pprof, sample, "verdict", verdict_name(trace->finding->verdict), 0);
		add_label(pprof, sample, "access", access_kind_name(trace->access->kind), 0);
	}
}

/* The chain has one link for each instruction: its inline frames belong to the location. */
static void add_sample(const struct trace *trace, void *context)
{
	struct sampler *sampler = context;
	struct pprof *pprof = &sampler->pprof;
	Pprof__Sample *sample = *vec_push(&sampler->samples, pprof_new(pprof, Sample, SAMPLE));

	sample->locations = pprof_allocate(pprof, trace->chain->count, sizeof(*sample->locations));
	vec_for_each(link, trace->chain)
		sample->locations[sample->n_locations++] = pprof_location(pprof, link->code);
	sample->n_values = sampler->value_count;
	sample->values = pprof_allocate(pprof, sample->n_values, sizeof(*sample->values));
	for (size_t i = 0; i < sample->n_values; i++)
		sample->values[i] = MIN(sampler->values[i].of(trace), INT64_MAX);
	add_labels(pprof, sample, trace);
}

static void add_header(struct sampler *sampler)
{
	struct pprof *pprof = &sampler->pprof;
	const struct profile *profile = pprof->report->profile;
	Pprof__Profile *message = &pprof->message;
	autofree char *comment = xasprintf("bpfc2c %s, engine: %s", BPFC2C_VERSION,
					   profile_text(profile, profile->info.engine));

	message->value_types = pprof_allocate(pprof, MAX_VALUES, sizeof(*message->value_types));
	for (size_t i = 0; i < sampler->value_count; i++) {
		Pprof__ValueType *type = pprof_new(pprof, ValueType, VALUE_TYPE);

		type->name = pprof_string(pprof, sampler->values[i].name);
		type->unit = pprof_string(pprof, sampler->values[i].unit);
		message->value_types[message->n_value_types++] = type;
	}
	message->default_value_type = message->value_types[sampler->shown_value]->name;
	message->period_type = pprof_new(pprof, ValueType, VALUE_TYPE);
	message->period_type->name = pprof_string(pprof, "cpu");
	message->period_type->unit = pprof_string(pprof, "nanoseconds");
	message->period = profile->info.period_ns;
	message->start_ns = profile->info.start_ns;
	message->duration_ns = profile->info.duration_ns;
	message->comments = pprof_allocate(pprof, 1, sizeof(*message->comments));
	message->comments[message->n_comments++] = pprof_string(pprof, comment);
	message->samples = sampler->samples.items;
	message->n_samples = sampler->samples.count;
}

int render_pprof(FILE *out, const struct report *report)
{
	struct sampler sampler = {};
	int status = -1;

	pprof_init(&sampler.pprof, report);
	if (!choose_values(&sampler, report) && !traces_visit(report, true, add_sample, &sampler)) {
		add_header(&sampler);
		status = pprof_write(&sampler.pprof, out);
	}
	vec_free(&sampler.samples);
	pprof_deinit(&sampler.pprof);
	return status;
}
