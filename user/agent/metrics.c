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
	*metrics = (struct metrics){
		.contended = { .limit = max_series,
			       .idle_ns = MAX(IDLE_NS, IDLE_INTERVALS * interval_ns) },
		.interval_ns = interval_ns,
	};
}

void metrics_deinit(struct metrics *metrics)
{
	series_deinit(&metrics->contended);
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
	series_add(counting->series, labels, access->seen[SEEN_SAMPLES], counting->now);
}

void metrics_add(struct metrics *metrics, const struct findings *findings, uint64_t now)
{
	const struct profile *profile = findings->profile;
	const struct profile_info *info = &profile->info;

	series_expire(&metrics->contended, now);
	/* Findings come hottest first, so where room is short the coolest overflow. */
	findings_visit(findings, SIZE_MAX, count_access,
		       &(struct counting){ &metrics->contended, profile, now });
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

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

static void print_unlabelled(FILE *out, const struct metrics *m)
{
	const struct {
		const char *name, *type;
		double value;
		const char *help;
	} all[] = {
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

void metrics_print(FILE *out, const struct metrics *metrics)
{
	describe(out, "bpfc2c_contended_samples_total", "counter",
		 "Samples on contended cachelines.");
	series_print(out, "bpfc2c_contended_samples_total", &metrics->contended);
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
