/* The PMUs of several CPU models: what they show in sysfs, and which events they refuse. */
#include <linux/device.h>
#include <linux/module.h>

#include "simpmu.h"

#define EVENT_MASK 0xffff
#define AUX_EVENT 0x8203
#define BRS_EVENT 0xc4
#define IBS_MIN_PERIOD 0x90

static char *model = "skylake";
module_param(model, charp, 0444);
MODULE_PARM_DESC(model, "skylake, sapphire, alder, gracemont, zen3 or zen4");

static unsigned int branches = 32;
module_param(branches, uint, 0444);
MODULE_PARM_DESC(branches, "the depth of the branch stack; 0 for none");

struct text_attribute {
	struct device_attribute attribute;
	const char *text;
};

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n",
			  container_of(attribute, struct text_attribute, attribute)->text);
}

#define TEXT(file, contents)                                                                      \
	(&(&(struct text_attribute){                                                              \
		   { .attr = { .name = (file), .mode = 0444 }, .show = show_text }, (contents) }) \
		  ->attribute.attr)
#define FOLDER(folder, ...)                                 \
	(&(const struct attribute_group){ .name = (folder), \
					  .attrs = (struct attribute *[]){ __VA_ARGS__, NULL } })
#define FOLDERS(...) ((const struct attribute_group *[]){ __VA_ARGS__, NULL })

static char depth[12];

#define CAPS FOLDER("caps", TEXT("max_precise", "3"), TEXT("branches", depth))
#define INTEL_FORMAT                                                                \
	FOLDER("format", TEXT("event", "config:0-7"), TEXT("umask", "config:8-15"), \
	       TEXT("ldlat", "config1:0-15"))
#define AMD_FORMAT FOLDER("format", TEXT("event", "config:0-7,32-35"), TEXT("umask", "config:8-15"))
#define CORE_LOADS TEXT("mem-loads", "event=0xcd,umask=0x1,ldlat=3")

#define GOLDEN_COVE(...)                                                                         \
	.loads = 0x01cd, .stores = 0x02cd, .needs_aux = true,                                    \
	.pmu.attr_groups =                                                                       \
		FOLDERS(INTEL_FORMAT, CAPS,                                                      \
			FOLDER("events", CORE_LOADS, TEXT("mem-stores", "event=0xcd,umask=0x2"), \
			       TEXT("mem-loads-aux", "event=0x03,umask=0x82")),                  \
			##__VA_ARGS__)
#define ATOM_EVENTS                                                         \
	FOLDER("events", TEXT("mem-loads", "event=0xd0,umask=0x5,ldlat=3"), \
	       TEXT("mem-stores", "event=0xd0,umask=0x6"))
#define IBS                                               \
	.name = "ibs_op", .only_cpu = -1, .is_ibs = true, \
	.pmu.attr_groups = FOLDERS(FOLDER("format", TEXT("cnt_ctl", "config:19")))

static struct model {
	const char *name;
	struct sim_pmu pmus[2];
} models[] = {
	{ "skylake",
	  { { .name = "cpu",
	      .only_cpu = -1,
	      .loads = 0x01cd,
	      .stores = 0x82d0,
	      .pmu.attr_groups = FOLDERS(INTEL_FORMAT, CAPS,
					 FOLDER("events", CORE_LOADS,
						TEXT("mem-stores", "event=0xd0,umask=0x82"))) } } },
	{ "sapphire", { { .name = "cpu", .only_cpu = -1, GOLDEN_COVE() } } },
	{ "alder",
	  { { .name = "cpu_core", .only_cpu = 0, GOLDEN_COVE(FOLDER(NULL, TEXT("cpus", "0"))) },
	    { .name = "cpu_atom",
	      .only_cpu = 1,
	      .loads = 0x05d0,
	      .stores = 0x06d0,
	      .pmu.attr_groups = FOLDERS(INTEL_FORMAT, CAPS, FOLDER(NULL, TEXT("cpus", "1")),
					 ATOM_EVENTS) } } },
	{ "gracemont",
	  { { .name = "cpu",
	      .only_cpu = -1,
	      .loads = 0x05d0,
	      .stores = 0x06d0,
	      .stores_as_loads = true,
	      .pmu.attr_groups = FOLDERS(INTEL_FORMAT, CAPS, ATOM_EVENTS) } } },
	{ "zen3",
	  { { .name = "cpu",
	      .only_cpu = -1,
	      .is_brs = true,
	      .pmu.attr_groups = FOLDERS(AMD_FORMAT, CAPS,
					 FOLDER("events", TEXT("branch-brs", "event=0xc4"))) },
	    { IBS } } },
	{ "zen4",
	  { { .name = "cpu", .only_cpu = -1, .pmu.attr_groups = FOLDERS(AMD_FORMAT, CAPS) },
	    { IBS } } },
};

static struct model *chosen;

static int init_ibs(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (has_branch_stack(event) && !ONE_HARDWARE_CONTEXT)
		return -EOPNOTSUPP;
	if (!attr->freq && (attr->sample_period % 16 || attr->sample_period < IBS_MIN_PERIOD))
		return -EINVAL;
	sim_sources(event) = BIT(SIM_LOAD) | BIT(SIM_STORE) | BIT(SIM_OTHER);
	return 0;
}

static int check_branches(const struct sim_pmu *sim, const struct perf_event_attr *attr)
{
	if (!branches)
		return -EOPNOTSUPP;
	if (sim->is_brs &&
	    (attr->config != BRS_EVENT || attr->freq || attr->sample_period <= branches ||
	     (attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL) != PERF_SAMPLE_BRANCH_ANY))
		return -EINVAL;
	return 0;
}

static int init_core(const struct sim_pmu *sim, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 config = attr->config & EVENT_MASK;
	int error = has_branch_stack(event) ? check_branches(sim, attr) : 0;

	if (error)
		return error;
	if (sim->loads && config == sim->loads) {
		if (sim->needs_aux && attr->precise_ip == 3)
			return -EINVAL;
		if (sim->needs_aux && attr->sample_type & PERF_SAMPLE_DATA_SRC &&
		    (event->group_leader->attr.config & EVENT_MASK) != AUX_EVENT)
			return -ENODATA;
		sim_sources(event) = BIT(SIM_LOAD);
	} else if (sim->stores && config == sim->stores) {
		sim_sources(event) = BIT(SIM_STORE);
	} else {
		sim_sources(event) = config == AUX_EVENT ? 0 : BIT(SIM_CYCLES);
	}
	return 0;
}

/* The core then starts again, with the new type. */
static int forward_to_ibs(struct perf_event *event)
{
	if (event->attr.precise_ip > 2 || event->attr.type != PERF_TYPE_HARDWARE ||
	    event->attr.config != PERF_COUNT_HW_CPU_CYCLES)
		return -EOPNOTSUPP;
	event->attr.type = chosen->pmus[1].pmu.type;
	return -ENOENT;
}

static int event_init(struct perf_event *event)
{
	const struct sim_pmu *sim = sim_pmu_of(event->pmu);
	bool generic = event->attr.type == PERF_TYPE_HARDWARE && !sim->is_ibs;

	if (event->attr.type != event->pmu->type && !generic)
		return -ENOENT;
	if (sim->only_cpu >= 0 && event->cpu >= 0 && event->cpu != sim->only_cpu)
		return -ENOENT;
	if (sim->is_ibs)
		return init_ibs(event);
	if (event->attr.precise_ip && chosen->pmus[1].is_ibs)
		return forward_to_ibs(event);
	return init_core(sim, event);
}

static bool runs_on(struct pmu *pmu, int cpu)
{
	return sim_pmu_of(pmu)->only_cpu < 0 || sim_pmu_of(pmu)->only_cpu == cpu;
}

#if ONE_HARDWARE_CONTEXT
static int filter_match(struct perf_event *event)
{
	return runs_on(event->pmu, smp_processor_id());
}
#else
static bool filter(struct pmu *pmu, int cpu)
{
	return !runs_on(pmu, cpu);
}
#endif

static int register_pmu(struct sim_pmu *sim, bool first)
{
	struct pmu *pmu = &sim->pmu;

	sim_adopt(pmu);
	pmu->module = THIS_MODULE;
	pmu->event_init = event_init;
	pmu->task_ctx_nr =
		sim->is_ibs && ONE_HARDWARE_CONTEXT ? perf_invalid_context : perf_hw_context;
	if (sim->is_ibs)
		pmu->capabilities |= PERF_PMU_CAP_NO_EXCLUDE;
	if (sim->only_cpu >= 0)
		pmu->capabilities |= PERF_PMU_CAP_EXTENDED_HW_TYPE;
#if ONE_HARDWARE_CONTEXT
	/* Without this the kernel gives the hardware context to one PMU in each boot. */
	pmu->capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
	pmu->filter_match = filter_match;
#else
	pmu->filter = filter;
#endif
	return perf_pmu_register(pmu, sim->name, first ? PERF_TYPE_RAW : -1);
}

static void unregister_pmus(size_t count)
{
	while (count--)
		if (chosen->pmus[count].name)
			perf_pmu_unregister(&chosen->pmus[count].pmu);
	sim_sampling_exit();
}

static int __init simpmu_init(void)
{
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		if (!strcmp(models[i].name, model))
			chosen = &models[i];
	if (!chosen)
		return -EINVAL;
	snprintf(depth, sizeof(depth), "%u", branches);
	error = sim_sampling_init();
	for (size_t i = 0; !error && i < ARRAY_SIZE(chosen->pmus) && chosen->pmus[i].name; i++) {
		error = register_pmu(&chosen->pmus[i], i == 0);
		if (error)
			unregister_pmus(i);
	}
	return error;
}

static void __exit simpmu_exit(void)
{
	unregister_pmus(ARRAY_SIZE(chosen->pmus));
}

module_init(simpmu_init);
module_exit(simpmu_exit);
MODULE_DESCRIPTION("A simulated PMU for the tests of bpfc2c");
MODULE_LICENSE("Dual BSD/GPL");
