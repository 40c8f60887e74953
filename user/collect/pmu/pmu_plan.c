#include "collect/pmu/pmu_plan.h"

#include "arch/arch.h"
#include "base/alloc.h"

#define MEMORY_FIELDS                                                                    \
	(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT | \
	 PERF_SAMPLE_PHYS_ADDR)

/* The range of IBS's latency filter, in cycles. */
#define IBS_MIN_LATENCY 128
#define IBS_MAX_LATENCY 2048

/* BRS takes only a fixed period, in taken branches. Busy code takes about this many a second. */
#define BRANCHES_PER_S 400000000U

static unsigned int frequency_of(const struct collect_options *options)
{
	return options->frequency ?: PMU_DEFAULT_FREQUENCY;
}

/* Starts the plan's next event, which counts only once the caller raises `count`. */
static struct event_spec *draft_event(struct pmu_plan *plan, const struct pmu *pmu,
				      const char *name, const struct collect_options *options)
{
	struct event_spec *event = &plan->events[plan->count];

	*event = (struct event_spec){ .some_cpus = pmu->some_cpus, .cpus = pmu->cpus };
	snprintf(event->name, sizeof(event->name), "%s/%s/", pmu->name, name);
	event->attr = (struct perf_event_attr){
		.size = sizeof(event->attr),
		.type = pmu->type,
		.disabled = 1,
		.freq = 1,
		.sample_freq = frequency_of(options),
		/* Else the kernel may batch PEBS records, and BPF sees one of each thousand. */
		.wakeup_events = 1,
	};
	return event;
}

/* For core PMUs only: IBS refuses every one of these bits. */
static void set_exclusions(struct perf_event_attr *attr, const struct collect_options *options)
{
	attr->exclude_user = options->exclude_user;
	attr->exclude_kernel = options->exclude_kernel;
	attr->exclude_guest = 1;
}

static void set_branch_stack(struct perf_event_attr *attr, const struct collect_options *options)
{
	uint64_t modifiers = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_TYPE_SAVE |
			     PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;

	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = options->branch_filter;
	if (!(options->branch_filter & ~modifiers))
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
}

/* The deepest stack of any core; 0 unless all of them record branches. */
static unsigned int branch_depth(const struct pmu *cores, size_t count)
{
	unsigned int deepest = 0;

	for (size_t i = 0; i < count; i++) {
		unsigned int depth = pmu_capability(&cores[i], "branches");

		if (!depth)
			return 0;
		deepest = MAX(deepest, depth);
	}
	return deepest;
}

/*
 * Only an event with call chains has its kernel stack unwound from registers that belong together,
 * and a precise one without them refuses the program. Only if it asks for registers does PEBS give
 * those of the access, not of the interrupt that followed.
 */
void pmu_allow_callers(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!attr->precise_ip)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr =
		1ULL << arch_host()->perf_registers.sp | 1ULL << arch_host()->perf_registers.fp;
}

static struct event_spec *add_pebs_event(struct pmu_plan *plan, const struct pmu *core,
					 const char *name, const struct collect_options *options)
{
	struct event_spec *event = draft_event(plan, core, name, options);

	if (!pmu_set_event(core, name, &event->attr))
		return NULL;
	event->attr.sample_type = MEMORY_FIELDS;
	/* 1 gives the next instruction; 3 needs a counter that Golden Cove denies to loads. */
	event->attr.precise_ip = 2;
	set_exclusions(&event->attr, options);
	if (options->contents & CONTENT_CALLERS)
		pmu_allow_callers(&event->attr);
	if (plan->depth)
		set_branch_stack(&event->attr, options);
	plan->count++;
	return event;
}

static enum pmu_plan_result add_pebs(struct pmu_plan *plan, const struct pmu *core,
				     const struct collect_options *options)
{
	unsigned int latency = options->load_latency ?: PMU_DEFAULT_LOAD_LATENCY;
	struct event_spec *loads = add_pebs_event(plan, core, "mem-loads", options);

	if (!loads)
		return PLAN_NO_FEATURE;
	if (!pmu_set_field(core, "ldlat", latency, &loads->attr))
		return PLAN_BAD_LATENCY;
	snprintf(loads->name, sizeof(loads->name), "%s/mem-loads,ldlat=%u/", core->name, latency);

	loads->leader = (struct perf_event_attr){ .size = sizeof(loads->leader), .disabled = 1 };
	loads->has_leader = pmu_set_event(core, "mem-loads-aux", &loads->leader);
	set_exclusions(&loads->leader, options);

	/* Nehalem and Westmere sample only loads. */
	add_pebs_event(plan, core, "mem-stores", options);
	return PLAN_READY;
}

static enum pmu_plan_result plan_ibs(struct pmu_plan *plan, const struct pmu *ibs,
				     const struct collect_options *options)
{
	struct event_spec *event = draft_event(plan, ibs, "", options);
	unsigned int latency = options->load_latency;

	plan->engine = "ibs";
	plan->count = 1;
	event->attr.sample_type = MEMORY_FIELDS;
	if (options->contents & CONTENT_CALLERS)
		pmu_allow_callers(&event->attr);
	/* The latency filter also drops every store, so it is on only by request. */
	if (!latency)
		return PLAN_READY;
	if (latency < IBS_MIN_LATENCY || latency > IBS_MAX_LATENCY ||
	    !pmu_set_field(ibs, "ldlat", latency, &event->attr))
		return PLAN_BAD_LATENCY;
	snprintf(event->name, sizeof(event->name), "%s/ldlat=%u/", ibs->name, latency);
	return PLAN_READY;
}

enum pmu_plan_result pmu_plan_memory(struct pmu_plan *plan, const char *root,
				     const struct collect_options *options)
{
	struct pmu ibs, cores[MAX_CORE_PMUS];
	size_t count = pmu_find_cores(cores, root);
	enum pmu_plan_result result = count ? PLAN_READY : PLAN_NO_PMU;

	*plan = (struct pmu_plan){ .engine = "pebs" };
	if (pmu_find(&ibs, root, "ibs_op"))
		return plan_ibs(plan, &ibs, options);
	if (options->contents & CONTENT_PATHS)
		plan->depth = branch_depth(cores, count);
	for (size_t i = 0; i < count && result == PLAN_READY; i++)
		result = add_pebs(plan, &cores[i], options);
	return result;
}

static enum pmu_plan_result add_branch_event(struct pmu_plan *plan, const struct pmu *core,
					     const struct collect_options *options)
{
	struct perf_event_attr brs = {};
	bool is_brs = pmu_set_event(core, "branch-brs", &brs);
	struct perf_event_attr *attr =
		&draft_event(plan, core, is_brs ? "branch-brs" : "cycles", options)->attr;

	plan->count++;
	attr->sample_type = PERF_SAMPLE_IP;
	set_exclusions(attr, options);
	set_branch_stack(attr, options);
	if (!is_brs) {
		attr->type = PERF_TYPE_HARDWARE;
		attr->config = PERF_COUNT_HW_CPU_CYCLES;
		if (core->some_cpus)
			attr->config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
		return PLAN_READY;
	}
	attr->config = brs.config;
	attr->freq = 0;
	/* Odd, so that it does not fall into step with a loop. */
	attr->sample_period = MAX(BRANCHES_PER_S / frequency_of(options), plan->depth + 1) | 1;
	if ((attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL) != PERF_SAMPLE_BRANCH_ANY)
		return PLAN_BAD_FILTER;
	return PLAN_READY;
}

enum pmu_plan_result pmu_plan_branches(struct pmu_plan *plan, const char *root,
				       const struct collect_options *options)
{
	struct pmu cores[MAX_CORE_PMUS];
	size_t count = pmu_find_cores(cores, root);
	enum pmu_plan_result result = PLAN_READY;

	*plan = (struct pmu_plan){ .engine = "lbr", .depth = branch_depth(cores, count) };
	if (!plan->depth)
		return count ? PLAN_NO_FEATURE : PLAN_NO_PMU;
	for (size_t i = 0; i < count && result == PLAN_READY; i++)
		result = add_branch_event(plan, &cores[i], options);
	return result;
}
