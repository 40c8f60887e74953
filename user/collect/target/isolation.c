#include "collect/target/isolation.h"

#include <sched.h>

#include "base/file.h"

/* Events a second on a busy CPU. They are guesses, and set only how often samples come. */
#define CYCLES_PER_S 2000000000U
#define COMMON_EVENTS_PER_S 200000000U
#define SLOW_LOADS_PER_S 4000000U
#define SOFTWARE_EVENTS_PER_S 10000U
/* IBS takes a multiple of 16, from this one up. */
#define LEAST_IBS_PERIOD 0x90

/* Where the kernel has no such CPUs, the file is missing, empty or says "(null)". */
static void add_listed(struct cpulist *cpus, const char *name)
{
	autofree char *text = file_text("/sys/devices/system/cpu/%s", name);

	cpulist_add_text(cpus, text);
}

void isolated_cpus(struct cpulist *cpus)
{
	*cpus = (struct cpulist){};
	add_listed(cpus, "isolated");
	add_listed(cpus, "nohz_full");
	cgroup_isolated_cpus(cpus);
}

static void add_affinities(struct cpulist *cpus, const struct target *target)
{
	autofree stat_list tree = {};
	autofree pid_list pids = {};
	autofree pid_list tids = {};
	struct cpulist allowed;

	if (target->pids.count)
		process_tree(&target->pids, false, &tree);
	else
		target_processes(target, &pids);
	vec_for_each(process, &tree)
		vec_push(&pids, process->pid);
	vec_for_each(pid, &pids)
		list_threads(*pid, &tids);
	vec_for_each(tid, &tids)
		if (!sched_getaffinity(*tid, sizeof(allowed), (cpu_set_t *)&allowed))
			cpulist_add(cpus, &allowed);
}

void spared_cpus_update(struct spared_cpus *spared, const struct cpulist *isolated,
			const struct target *target)
{
	spared->cpus = *isolated;
	if (target->some_cpus)
		spared->named = target->cpus;
	cpulist_remove(&spared->cpus, &spared->named);
	if (target->some_cpus || target->scope == SCOPE_CPUS || !cpulist_count(&spared->cpus))
		return;
	add_affinities(&spared->named, target);
	cpulist_remove(&spared->cpus, &spared->named);
}

void spared_cpus_add_caveat(const struct spared_cpus *spared, const struct target *target,
			    struct profile *profile)
{
	if (target->some_cpus || target->scope != SCOPE_CPUS || !cpulist_count(&spared->cpus))
		return;

	autofree char *list = cpulist_text(&spared->cpus);
	autofree char *text = xasprintf(
		"The isolated CPUs (%s) were not sampled. To sample them, name them with -C.",
		list);

	profile_add_caveat(profile, "isolated-cpus", false, text);
}

static bool is_ibs(const struct perf_event_attr *attr)
{
	autofree char *type = file_text("/sys/bus/event_source/devices/ibs_op/type");

	return type && (attr->precise_ip || attr->type == strtoul(type, NULL, 10));
}

static uint64_t events_per_second(const struct perf_event_attr *attr)
{
	uint32_t event = attr->config;

	if (attr->type == PERF_TYPE_SOFTWARE)
		return SOFTWARE_EVENTS_PER_S;
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (event <= PERF_COUNT_HW_INSTRUCTIONS || event == PERF_COUNT_HW_REF_CPU_CYCLES))
		return CYCLES_PER_S;
	/* It holds the latency below which loads are not counted. */
	return attr->config1 ? SLOW_LOADS_PER_S : COMMON_EVENTS_PER_S;
}

bool keep_ticks_stopped(struct perf_event_attr *attr)
{
	/* The kernel itself turns the frequency of a clock into a period. */
	bool clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	struct cpulist tickless = {};

	if (!attr->freq || clock)
		return false;
	add_listed(&tickless, "nohz_full");
	if (!cpulist_count(&tickless))
		return false;
	attr->freq = false;
	/* Where it may be odd, it is, so that it does not fall into step with a loop. */
	attr->sample_period =
		is_ibs(attr) ? MAX(CYCLES_PER_S / attr->sample_freq, LEAST_IBS_PERIOD) & ~15ULL
			     : events_per_second(attr) / attr->sample_freq | 1;
	return true;
}
