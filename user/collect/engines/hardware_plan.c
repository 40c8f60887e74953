/* The sources that need a PMU: the pebs and ibs engines, and branch records. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "collect/engines/engines.h"
#include "collect/pmu/pmu_survey.h"
#include "collect/sampler/branch_drain.h"

/* The rest of the kernel's allowance is for its own part of the interrupt. */
#define OWN_PERCENT 80

/* Past this many rows in the profile, only lines that show contention get new ones. */
#define MOST_QUIET_ROWS 20000

/* Samples a second of one event, on all CPUs together. */
#define MOST_EVENT_RATE 256000

/* Of so many samples, some must have touched memory. */
#define ENOUGH_SAMPLES 1000

static void set_pace(struct sampler *bpf)
{
	bpf->bss->pace_budget_ns = interrupt_allowance_ns() * OWN_PERCENT / 100;
}

static void warn_of_trouble(const struct counters *counters)
{
	uint64_t blind = counters->hardware_fates[FATE_NO_ACCESS] +
			 counters->hardware_fates[FATE_ADDRESS_LOST];

	if (counters->shed)
		warning_once(
			"samples take so long that the kernel would lower this host's sample rate limit, so some are dropped and counted. Leave out -g and --branch-history, or raise kernel.perf_cpu_time_max_percent.");
	if (counters->bad_stacks)
		warning_once(
			"a branch stack was corrupt, or past the limit of %d entries. All such stacks are counted and skipped.",
			MAX_BRANCHES);
	if (counters->totals[MEM_RECORDS] >= ENOUGH_SAMPLES &&
	    blind >= counters->totals[MEM_RECORDS])
		warning_once("the hardware's samples carry no addresses. Use --engine timer.");
}

/* Runs at each drain. */
static int steer(struct drain *drain)
{
	set_pace(drain->loader->bpf);
	drain->loader->bpf->bss->memory_selective =
		drain->profile->accesses.count > MOST_QUIET_ROWS;
	return 0;
}

void plan_pace(struct plan *plan, struct sampler *bpf)
{
	if (!plan->watch)
		vec_push(&plan->drains, steer);
	plan->watch = warn_of_trouble;
	set_pace(bpf);
}

/* A CPU runs only the events of its own kind of core. */
static bool runs_beside_first(const struct pmu_plan *pmu, size_t index)
{
	return !memcmp(&pmu->events[index].cpus, &pmu->events[0].cpus, sizeof(struct cpulist));
}

/* One thread drains the rows of all CPUs, so on a large host each samples less by default. */
static void suit_to_host(struct pmu_plan *pmu, const struct plan *plan,
			 const struct collect_options *options)
{
	for (size_t i = 0; i < pmu->count && !options->frequency; i++) {
		struct perf_event_attr *attr = &pmu->events[i].attr;

		if (attr->freq)
			attr->sample_freq =
				MIN(attr->sample_freq, MOST_EVENT_RATE / MAX(plan->cpu_count, 1));
	}
}

static void add_events(struct plan *plan, const struct pmu_plan *pmu, struct bpf_program *program,
		       struct sampler *bpf)
{
	unsigned int frequency =
		pmu->events[0].attr.freq ? pmu->events[0].attr.sample_freq : PMU_DEFAULT_FREQUENCY;

	if (!plan->events.count) {
		plan->engine = pmu->engine;
		plan->period_ns = NS_PER_S / frequency;
	}
	for (size_t i = 0; i < pmu->count; i++) {
		vec_push(&plan->events, pmu->events[i])->program = program;
		if (runs_beside_first(pmu, i))
			plan->rate += frequency;
	}
	plan_pace(plan, bpf);
}

static int refuse(const struct survey *survey, const char *alternative)
{
	const struct event_spec *event = &survey->plan.events[0];

	errno = survey->error;
	if (errno == EACCES || errno == EPERM || errno == EMFILE)
		return perf_open_failed(event->name, &event->attr);
	return fail("%s. %s%s", survey->problem, survey->remedy,
		    survey->bad_option ? "" : alternative);
}

/*
 * The timer's interrupts come out of the hardware's. Under --max-overhead each sample of the
 * hardware shortens the timer's bursts, so there it gets no more of them than the timer.
 */
static void add_timer_beside(struct plan *plan, struct pmu_plan *pmu,
			     const struct collect_options *options, struct sampler *bpf)
{
	unsigned int per_cpu = 0;

	plan_timer(plan, options, bpf);
	plan->memory_event = plan->events.count;
	plan->engine = pmu->engine;
	plan->contents |= CONTENT_BOTH_SOURCES;
	for (size_t i = 0; i < pmu->count; i++)
		per_cpu += runs_beside_first(pmu, i);
	for (size_t i = 0; i < pmu->count && !options->frequency; i++) {
		struct perf_event_attr *attr = &pmu->events[i].attr;
		uint64_t timer = MAX(plan->rate / MAX(per_cpu, 1), 1);

		attr->sample_freq = options->max_overhead > 0 || attr->sample_freq < 2 * timer
					    ? timer
					    : attr->sample_freq - timer;
	}
}

int plan_memory(struct plan *plan, const struct collect_options *options, struct sampler *bpf)
{
	const char *wanted = options->engine == ENGINE_IBS ? "ibs" : "pebs";
	struct survey survey;

	if (!survey_memory(&survey, options)) {
		if (options->engine != ENGINE_AUTO || survey.bad_option)
			return refuse(&survey, " Without --engine, the timer engine works here.");
		snprintf(plan->reason, sizeof(plan->reason), "%s", survey.problem);
		return 0;
	}
	if (options->engine == ENGINE_AUTO) {
		snprintf(plan->reason, sizeof(plan->reason), "this CPU samples memory accesses");
		add_timer_beside(plan, &survey.plan, options, bpf);
	} else if (strcmp(wanted, survey.plan.engine) != 0) {
		return fail("this CPU has no %s. Use --engine %s.", wanted, survey.plan.engine);
	}

	suit_to_host(&survey.plan, plan, options);
	add_events(plan, &survey.plan, bpf->progs.on_memory, bpf);
	plan->contents |= CONTENT_MEM_CLASSES;
	if (!options->map_entries)
		plan->map_entries *= HARDWARE_ROWS_FACTOR;
	memory_nodes_init(&plan->nodes, NODE_SYSFS);
	return 0;
}

int plan_branches(struct plan *plan, const struct collect_options *options, struct sampler *bpf)
{
	struct survey survey;

	if (!survey_branches(&survey, options))
		return refuse(
			&survey,
			" `bpfc2c profile` and `bpfc2c annotate` show hot code here, and -g adds its callers.");
	suit_to_host(&survey.plan, plan, options);
	add_events(plan, &survey.plan, bpf->progs.on_branches, bpf);
	plan->branch_filter = options->branch_filter;
	vec_push(&plan->drains, drain_branches);
	return 0;
}
