/* The sources that need no PMU: the timer engine, and events counted by instruction. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/suggest.h"
#include "base/text.h"
#include "collect/engines/engines.h"
#include "collect/host/features.h"
#include "collect/pmu/pmu_plan.h"
#include "collect/target/isolation.h"
#include "sampler.skel.h"

/* Off the round numbers, so as not to fall into step with a program's own timers. */
#define DEFAULT_FREQUENCY 999
#define MOST_EVENTS 64
#define IBS_PRECISION 2

#define SOFTWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id \
	}
#define HARDWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id \
	}
#define CACHE(name, id, result)                                                              \
	{                                                                                    \
		name, PERF_TYPE_HW_CACHE,                                                    \
			PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_RESULT_##result << 16 \
	}

static const struct named_event {
	const char *name;
	uint32_t type;
	uint64_t config;
} named_events[] = {
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	CACHE("L1-dcache-loads", L1D, ACCESS),
	CACHE("L1-dcache-load-misses", L1D, MISS),
	CACHE("L1-icache-load-misses", L1I, MISS),
	CACHE("LLC-loads", LL, ACCESS),
	CACHE("LLC-load-misses", LL, MISS),
	CACHE("dTLB-load-misses", DTLB, MISS),
	CACHE("iTLB-load-misses", ITLB, MISS),
};

static struct event_spec *add_event(struct plan *plan, const struct collect_options *options,
				    const struct named_event *event, struct sampler *bpf)
{
	bool clock = event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
	unsigned int frequency =
		options->frequency ?: MIN(DEFAULT_FREQUENCY, highest_sample_rate());
	struct event_spec spec = {
		.program = clock ? bpf->progs.on_timer : bpf->progs.on_event,
		.attr = {
			.type = event->type,
			.config = event->config,
			.disabled = true,
			.freq = true,
			.sample_freq = frequency,
			.exclude_user = options->exclude_user,
			.exclude_kernel = options->exclude_kernel,
			.exclude_idle = clock,
			.exclude_guest = true,
		},
	};

	snprintf(spec.name, sizeof(spec.name), "%s", event->name);
	plan->period_ns = plan->period_ns ?: NS_PER_S / frequency;
	plan->rate += frequency;
	if (event->type != PERF_TYPE_SOFTWARE) {
		spec.program = bpf->progs.on_counter;
		plan_pace(plan, bpf);
	}
	return vec_push(&plan->events, spec);
}

void plan_timer(struct plan *plan, const struct collect_options *options, struct sampler *bpf)
{
	add_event(plan, options, &named_events[0], bpf);
	bpf->rodata->settings.timer_lines = true;
}

static int apply_modifiers(struct perf_event_attr *attr, const char *modifiers, const char *name)
{
	if (modifiers[strspn(modifiers, "ukp")])
		return fail("the event %s has a modifier that is not u, k or p. Leave it out.",
			    name);
	attr->exclude_user |= strchr(modifiers, 'k') && !strchr(modifiers, 'u');
	attr->exclude_kernel |= strchr(modifiers, 'u') && !strchr(modifiers, 'k');
	if (attr->exclude_user && attr->exclude_kernel)
		return fail(
			"the event %s asks for the code that -u or -k leaves out. Give one of them.",
			name);
	for (const char *at = modifiers; *at; at++)
		attr->precise_ip +=
			*at == 'p' && attr->precise_ip < 3 && attr->type != PERF_TYPE_SOFTWARE;
	/* Large PEBS would hide nearly every sample from BPF. */
	attr->wakeup_events = attr->precise_ip != 0;
	return 0;
}

static int find_event(struct named_event *event, const char *name)
{
	char *end;
	uint64_t raw = strtoull(name + 1, &end, 16);

	if (name[0] == 'r' && isxdigit((unsigned char)name[1]) && !*end) {
		*event = (struct named_event){ name, PERF_TYPE_RAW, raw };
		return 0;
	}

	if (starts_with(name, "ldlat-") || starts_with(name, "mem-"))
		return fail(
			"-e takes no memory event such as %s: they are chosen for you. Leave it out.",
			name);

	int index = words_choose(WORDS_OF(named_events, name), name, "-e", "event");

	if (index < 0)
		return -1;
	*event = named_events[index];
	return 0;
}

/* AMD's core PMU hands a precise event to IBS, which refuses what the core would take. */
static int suit_to_ibs(struct event_spec *spec, const struct collect_options *options)
{
	struct perf_event_attr *attr = &spec->attr;
	struct pmu ibs;

	if (!attr->precise_ip || !pmu_find(&ibs, PMU_SYSFS, "ibs_op"))
		return 0;
	/* BPF does the excluding, and alike for all events. */
	if (attr->exclude_user != options->exclude_user ||
	    attr->exclude_kernel != options->exclude_kernel)
		return fail("on AMD, the precise event %s takes no u or k. Give -u or -k instead.",
			    spec->name);
	attr->exclude_user = attr->exclude_kernel = attr->exclude_guest = false;
	attr->precise_ip = MIN(+attr->precise_ip, IBS_PRECISION);

	struct perf_event_attr tried = *attr;

	keep_ticks_stopped(&tried);

	autoclose int trial = perf_open(NULL, tried, gettid(), -1, -1);

	spec->whole_cpu_only = trial < 0 && errno == EINVAL;
	return 0;
}

/* A hybrid CPU has a PMU for each kind of core, and a plain event would count on only one. */
static void spread_over_cores(struct plan *plan)
{
	struct event_spec spec = plan->events.items[plan->events.count - 1];
	struct pmu cores[MAX_CORE_PMUS];
	size_t count = spec.attr.type == PERF_TYPE_SOFTWARE ? 0 : pmu_find_cores(cores, PMU_SYSFS);

	plan->events.count -= count > 1;
	for (size_t i = 0; count > 1 && i < count; i++) {
		struct event_spec *copy = vec_push(&plan->events, spec);

		copy->some_cpus = true;
		copy->cpus = cores[i].cpus;
		if (spec.attr.type == PERF_TYPE_RAW)
			copy->attr.type = cores[i].type;
		else
			copy->attr.config |= (uint64_t)cores[i].type << PERF_PMU_TYPE_SHIFT;
	}
}

static int add_named(struct plan *plan, const struct collect_options *options, const char *name,
		     struct sampler *bpf)
{
	const char *modifiers = strchrnul(name, ':');
	autofree char *bare = xstrndup(name, modifiers - name);
	struct named_event event;

	if (find_event(&event, bare))
		return -1;
	vec_for_each(spec, &plan->events)
		if (!strcmp(spec->name, name))
			return 0;
	if (plan->events.count >= MOST_EVENTS)
		return fail("more than %d events were given. Give fewer.", MOST_EVENTS);
	event.name = name;

	struct event_spec *added = add_event(plan, options, &event, bpf);
	struct perf_event_attr *attr = &added->attr;

	if (apply_modifiers(attr, modifiers + !!*modifiers, name) || suit_to_ibs(added, options))
		return -1;
	if (attr->precise_ip && options->contents & CONTENT_CALLERS)
		pmu_allow_callers(attr);
	spread_over_cores(plan);
	return 0;
}

/* Cuts the next name off the list of -e. Each event samples by itself, so braces change nothing. */
static char *next_event(char **list)
{
	return strtok_r(*list, "{}, \t", list);
}

int plan_check_events(const char *events)
{
	autofree char *list = xstrdup(events);
	struct named_event event;

	for (char *rest = list, *word; (word = next_event(&rest));) {
		*strchrnul(word, ':') = '\0';
		if (*word && find_event(&event, word))
			return -1;
	}
	return 0;
}

int plan_hits(struct plan *plan, const struct collect_options *options, struct sampler *bpf)
{
	autofree char *list = xstrdup(options->events ?: "cpu-clock");
	const char *group_modifiers = "";
	char *close = strstr(list, "}:");

	bpf->rodata->settings.timer_hits = true;
	if (close && !strchr(close, ',')) {
		group_modifiers = close + 1;
		*close = '\0';
	}
	for (char *rest = list, *word; (word = next_event(&rest));) {
		autofree char *name =
			xasprintf("%s%s", word, strchr(word, ':') ? "" : group_modifiers);

		if (add_named(plan, options, name, bpf))
			return -1;
	}
	return plan->events.count ? 0 : fail("-e names no event. Try -e cpu-clock,page-faults.");
}
