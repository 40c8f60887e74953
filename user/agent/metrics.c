#include "agent/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "agent/labels.h"
#include "base/clock.h"
#include "report/envelope.h"

/* A series is dropped after the longer of these. */
#define IDLE_NS (3600 * NS_PER_S)
#define IDLE_INTERVALS 3

void metrics_init(struct metrics *metrics, unsigned int max_series, uint64_t interval_ns)
{
	uint64_t idle_ns = MAX(IDLE_NS, IDLE_INTERVALS * interval_ns);

	*metrics = (struct metrics){
		.contended = { max_series, idle_ns, .overflow_labels = OVERFLOW_LABELS },
		.lost_cpu = { max_series, idle_ns,
			      .overflow_labels = OVERFLOW_FINDING OVERFLOW_TASK },
		.interval_ns = interval_ns,
	};
}

void metrics_deinit(struct metrics *metrics)
{
	series_deinit(&metrics->contended);
	series_deinit(&metrics->lost_cpu);
}

struct counting {
	struct series_set *series;
	const struct profile *profile;
	uint64_t now;
};

static void count_access(const struct finding *finding, const struct access *access, void *context)
{
	const struct counting *counting = context;
	autofree char *labels = labels_of(counting->profile, access, finding->verdict);

	/* A store that only probes confirmed gets a series too, although it adds nothing. */
	series_add(counting->series, labels,
		   (struct series_counts){ { access->seen[SEEN_SAMPLES] } }, counting->now);
}

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

/* Where several programs meet on a finding, each has the part in which it was seen. */
static void count_cost(struct metrics *metrics, const struct profile *profile,
		       const struct finding *finding, double cpu_seconds, uint64_t now)
{
	struct task_part {
		uint32_t task;
		/* End of key. */
		uint64_t sightings;
	};
	TABLE(struct task_part) parts;
	const struct cost *cost = &finding->cost;
	autofree char *own = finding_labels(profile, finding);
	uint64_t all = 0;

	table_init(&parts.table, sizeof(struct task_part), sizeof(uint32_t));
	vec_for_each(placed, &finding->accesses) {
		uint64_t sightings = MAX(access_sightings(placed->row), 1);

		table_get(&parts, .task = placed->row->task)->sightings += sightings;
		all += sightings;
	}
	table_for_each(id, &parts) {
		autofree char *task =
			task_labels(profile, &profile->tasks.rows[parts.rows[id].task]);
		autofree char *labels = xasprintf("%s,%s", own, task);
		double scale = cpu_seconds / 100 * parts.rows[id].sightings / all;

		series_add(&metrics->lost_cpu, labels,
			   (struct series_counts){ { scale * cost->estimate, scale * cost->low,
						     scale * cost->high } },
			   now);
	}
	table_deinit(&parts.table);
}

/* The bursts stand for their whole interval, and for the intervals before it that had none. */
static void count_costs(struct metrics *metrics, const struct findings *findings, uint64_t now)
{
	const struct profile_info *info = &findings->profile->info;

	series_expire(&metrics->lost_cpu, now);
	metrics->unsampled_ns += info->duration_ns;
	if (!info->sampled_ns)
		return;

	double cpu_seconds = findings->cores * seconds(take_or(metrics->unsampled_ns, 0));

	if (findings->cost.reason || !cpu_seconds)
		return;
	metrics->target_cpu += cpu_seconds;
	vec_for_each(finding, &findings->all)
		if (!finding->redundant && !finding->cost.reason)
			count_cost(metrics, findings->profile, finding, cpu_seconds, now);
}

void metrics_add(struct metrics *metrics, const struct findings *findings, uint64_t now)
{
	const struct profile *profile = findings->profile;
	const struct profile_info *info = &profile->info;

	series_expire(&metrics->contended, now);
	/* Findings come costliest first, so where room is short the cheapest overflow. */
	findings_visit(findings, SIZE_MAX, count_access,
		       &(struct counting){ &metrics->contended, profile, now });
	count_costs(metrics, findings, now);
	memset(metrics->findings, 0, sizeof(metrics->findings));
	vec_for_each(finding, &findings->all)
		metrics->findings[finding->verdict] += !finding->redundant && !finding->repeats;
	for (int fate = 0; fate < FATE_COUNT; fate++)
		metrics->fates[fate] += info->fates[fate];
	metrics->lost += info->lost;
	metrics->intervals++;
	metrics->duration_ns += info->duration_ns;
	metrics->sampled_ns += info->sampled_ns;
	metrics->last_report_ns = info->start_ns + info->duration_ns;
	snprintf(metrics->engine, sizeof(metrics->engine), "%s",
		 profile_text(profile, info->engine));
}

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_unlabelled(FILE *out, const struct metrics *m)
{
	const struct {
		const char *name, *type;
		double value;
		const char *help;
	} all[] = {
		{ "bpfc2c_target_cpu_seconds_total", "counter", m->target_cpu,
		  "Estimated CPU time of the target, in the intervals that have a cost." },
		{ "bpfc2c_lost_samples_total", "counter", m->lost,
		  "Samples that never reached the agent, so they have no fate." },
		{ "bpfc2c_reports_total", "counter", m->intervals, "Intervals finished." },
		{ "bpfc2c_observed_seconds_total", "counter", seconds(m->duration_ns),
		  "Length of the finished intervals." },
		{ "bpfc2c_sampled_seconds_total", "counter", seconds(m->sampled_ns),
		  "The part of the observed time in which sampling was on." },
		{ "bpfc2c_cost_seconds_total", "counter", seconds(m->cost_ns),
		  "CPU time taken by sampling interrupts, the agent and its worker." },
		{ "bpfc2c_overhead_budget_ratio", "gauge", m->budget,
		  "The share of each CPU that --max-overhead allows." },
		{ "bpfc2c_cpus", "gauge", m->cpu_count, "CPUs that are sampled." },
		{ "bpfc2c_map_bytes", "gauge", m->map_bytes, "Kernel memory in BPF maps." },
		{ "bpfc2c_interval_seconds", "gauge", seconds(m->interval_ns),
		  "Time between two reports." },
		{ "bpfc2c_last_report_timestamp_seconds", "gauge", seconds(m->last_report_ns),
		  "When the latest interval ended; 0 before the first." },
		{ "bpfc2c_series", "gauge", series_count(&m->contended),
		  "Series of contended samples that are exported." },
		{ "bpfc2c_series_limit", "gauge", m->contended.limit,
		  "The value of --max-series." },
		{ "bpfc2c_symbol_fallbacks_total", "counter", m->symbol_fallbacks,
		  "Files whose debug information could not be used, once for each interval." },
		{ "bpfc2c_history_failures_total", "counter", m->history_failures,
		  "Intervals that could not be saved." },
		{ "bpfc2c_history_bytes", "gauge", m->history_bytes,
		  "Disk space that the saved intervals take." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		describe(out, all[i].name, all[i].type, all[i].help);
		fprintf(out, "%s %.15g\n", all[i].name, all[i].value);
	}
}

static void print_lost_cpu(FILE *out, const struct series_set *set)
{
	static const struct {
		const char *name, *help;
	} ends[] = {
		{ "bpfc2c_lost_cpu_seconds_total",
		  "Estimated CPU time that each finding has cost." },
		{ "bpfc2c_lost_cpu_low_seconds_total",
		  "The low end of the range of that estimate." },
		{ "bpfc2c_lost_cpu_high_seconds_total",
		  "The high end of the range of that estimate." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		describe(out, ends[i].name, "counter", ends[i].help);
		series_print(out, ends[i].name, set, i);
	}
}

void metrics_print(FILE *out, const struct metrics *metrics)
{
	print_lost_cpu(out, &metrics->lost_cpu);
	describe(out, "bpfc2c_contended_samples_total", "counter",
		 "Samples on contended cachelines.");
	series_print(out, "bpfc2c_contended_samples_total", &metrics->contended, 0);
	describe(out, "bpfc2c_findings", "gauge", "Lines and groups that the latest report lists.");
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		fprintf(out, "bpfc2c_findings{verdict=\"%s\"} %" PRIu64 "\n", verdict_name(verdict),
			metrics->findings[verdict]);
	describe(out, "bpfc2c_samples_total", "counter", "All samples, by what became of them.");
	for (int fate = 0; fate < FATE_COUNT; fate++)
		fprintf(out, "bpfc2c_samples_total{fate=\"%s\"} %" PRIu64 "\n", fate_name(fate),
			metrics->fates[fate]);
	print_unlabelled(out, metrics);
	describe(out, "bpfc2c_info", "gauge", "The agent's version and engine.");
	fprintf(out, "bpfc2c_info{version=\"" BPFC2C_VERSION "\",engine=\"%s\"} 1\n",
		metrics->engine);
}
