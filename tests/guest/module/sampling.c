/* Delivers scripted samples, from a real NMI, through the kernel's own overflow path. */
#include <asm/apic.h>
#include <asm/irq_regs.h>
#include <asm/nmi.h>
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "simpmu.h"

#define COUNTERS 8
#define LARGE_PEBS_RECORDS 1000
#define BACKGROUND_NS (2 * NSEC_PER_MSEC)
#define JUNK 0x5a

static bool no_address, unscheduled;
static unsigned int handler_ns;
module_param(no_address, bool, 0444);
MODULE_PARM_DESC(no_address, "give basic PEBS records, as a KVM guest gets");
module_param(unscheduled, bool, 0444);
MODULE_PARM_DESC(unscheduled, "let events open, but never give them a counter");
module_param(handler_ns, uint, 0444);
MODULE_PARM_DESC(handler_ns, "tell the kernel that each interrupt took this long");

struct core {
	struct perf_event *events[COUNTERS];
	const struct sim_sample *pending;
	unsigned long batched;
	struct hrtimer background;
	struct perf_branch_stack stack;
	struct perf_branch_entry entries[SIM_MAX_BRANCHES]; /* the stack's own */
};

static DEFINE_PER_CPU(struct core, cores);

/* The kernel exports none of these. */
static typeof(perf_callchain) *unwind;
static typeof(perf_event_overflow) *overflow;
static typeof(perf_sample_event_took) *took;

static bool passes_filter(u64 filter, const struct perf_branch_entry *entry)
{
	static const u64 kinds[] = {
		[PERF_BR_COND] = PERF_SAMPLE_BRANCH_COND,
		[PERF_BR_IND] = PERF_SAMPLE_BRANCH_IND_JUMP,
		[PERF_BR_CALL] = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL,
		[PERF_BR_IND_CALL] = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL,
		[PERF_BR_RET] = PERF_SAMPLE_BRANCH_ANY_RETURN,
	};
	u64 kind = entry->type < ARRAY_SIZE(kinds) ? kinds[entry->type] : 0;
	u64 level = (s64)entry->to < 0 ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER;

	return filter & level && filter & (PERF_SAMPLE_BRANCH_ANY | kind);
}

static void fill_branches(struct perf_sample_data *data, struct perf_event *event,
			  const struct sim_sample *sample)
{
	struct core *core = this_cpu_ptr(&cores);
	u64 filter = event->attr.branch_sample_type;

	core->stack.nr = 0;
	for (u64 i = 0; i < sample->branch_count; i++) {
		struct perf_branch_entry entry = sample->branches[i];

		if (!passes_filter(filter, &entry))
			continue;
		if (!(filter & PERF_SAMPLE_BRANCH_TYPE_SAVE))
			entry.type = PERF_BR_UNKNOWN;
		core->entries[core->stack.nr++] = entry;
	}
#if ONE_HARDWARE_CONTEXT
	data->br_stack = &core->stack;
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
#else
	perf_sample_save_brstack(data, event, &core->stack, NULL);
#endif
}

/* What the event's driver makes of the script's account of an access. */
static u64 reported_source(struct perf_event *event, const struct sim_sample *sample)
{
	const struct sim_pmu *sim = sim_pmu_of(event->pmu);
	union perf_mem_data_src source = { .val = sample->data_src };
	bool of_stores = sim_sources(event) == BIT(SIM_STORE);

	/* IBS flags an update as both, and perf_ibs_get_mem_op() tests for a load first. */
	if (sample->source == SIM_UPDATE)
		source.mem_op = of_stores ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD;
	if (sim->stores_as_loads)
		source.mem_op = PERF_MEM_OP_LOAD;
	/* perf_ibs_get_mem_snoop() does not ask which core modified a line of the L3 cache. */
	if (sim->is_ibs && source.mem_op == PERF_MEM_OP_LOAD && source.mem_lvl & PERF_MEM_LVL_L3 &&
	    source.mem_snoop == PERF_MEM_SNOOP_NONE)
		source.mem_snoop = PERF_MEM_SNOOP_HITM;
	return source.val;
}

/* As the drivers do, fills only what was asked for and what this sample has. */
static void fill_memory(struct perf_sample_data *data, struct perf_event *event,
			const struct sim_sample *sample)
{
	bool is_ibs = sim_pmu_of(event->pmu)->is_ibs;
	u64 has = PERF_SAMPLE_DATA_SRC;

	if (sample->source == SIM_CYCLES || no_address || !(is_ibs || event->attr.precise_ip))
		return;
	if (sample->address)
		has |= PERF_SAMPLE_ADDR;
	if (sample->weight)
		has |= PERF_SAMPLE_WEIGHT_TYPE;
	if (sample->physical && is_ibs)
		has |= PERF_SAMPLE_PHYS_ADDR;
	has &= event->attr.sample_type;

	if (has & PERF_SAMPLE_DATA_SRC)
		data->data_src.val = reported_source(event, sample);
	if (has & PERF_SAMPLE_ADDR)
		data->addr = sample->address;
	if (has & PERF_SAMPLE_WEIGHT_TYPE)
		data->weight.full = sample->weight;
	if (has & PERF_SAMPLE_PHYS_ADDR)
		data->phys_addr = sample->physical;
	data->sample_flags |= has;
}

/* The drivers unwind from the interrupt's registers, not from those of the sampled instruction. */
static void fill_callchain(struct perf_sample_data *data, struct perf_event *event,
			   struct pt_regs interrupted)
{
	data->callchain = unwind(event, &interrupted);
	data->sample_flags |= PERF_SAMPLE_CALLCHAIN;
#if !ONE_HARDWARE_CONTEXT
	data->dyn_size += (1 + data->callchain->nr) * sizeof(u64);
#endif
}

static bool is_large_pebs(const struct perf_event_attr *attr)
{
	return attr->precise_ip && !attr->freq && !(attr->wakeup_events && !attr->watermark);
}

static bool selects(struct perf_event *event, const struct sim_sample *sample)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 sources = BIT(sample->source);

	if (sample->source == SIM_UPDATE)
		sources = BIT(SIM_LOAD) | BIT(SIM_STORE);
	if (sample->source == SIM_GUEST_LOAD && !attr->exclude_guest)
		sources = BIT(SIM_LOAD);
	if (!is_sampling_event(event) || !(sim_sources(event) & sources))
		return false;
	if ((s64)sample->ip < 0 ? attr->exclude_kernel : attr->exclude_user)
		return false;
	/* Intel's ldlat. */
	return sim_sources(event) != BIT(SIM_LOAD) || sample->weight > (u16)attr->config1;
}

static void deliver(struct perf_event *event, const struct sim_sample *sample,
		    const struct pt_regs *interrupted)
{
	bool in_kernel = (s64)sample->ip < 0;
	struct pt_regs regs = in_kernel ? *interrupted : *task_pt_regs(current);
	struct perf_sample_data data;

	local64_add(sample->period, &event->count);
	/* Batched records reach a ring buffer, but bypass BPF. */
	if (event->prog && is_large_pebs(&event->attr) &&
	    this_cpu_inc_return(cores.batched) % LARGE_PEBS_RECORDS)
		return;
	memset(&data, JUNK, sizeof(data));
	perf_sample_data_init(&data, 0, sample->period);
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		fill_callchain(&data, event, regs);

	regs.ip = sample->ip;
	regs.cs = in_kernel ? __KERNEL_CS : __USER_CS;
	regs.flags |= PERF_EFLAGS_EXACT;
	fill_memory(&data, event, sample);
	if (has_branch_stack(event) && !sim_pmu_of(event->pmu)->is_ibs)
		fill_branches(&data, event, sample);
	if (overflow(event, &data, &regs))
		event->pmu->stop(event, 0);
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct core *core = this_cpu_ptr(&cores);

	if (!core->pending)
		return NMI_DONE;
	for (int i = 0; i < COUNTERS; i++)
		if (core->events[i] && selects(core->events[i], core->pending))
			deliver(core->events[i], core->pending, regs);
	if (handler_ns)
		took(handler_ns);
	WRITE_ONCE(core->pending, NULL);
	return NMI_HANDLED;
}

/* False while an event is throttled: the script waits for it, so that counts stay exact. */
static bool try_sample(const struct sim_sample *sample)
{
	struct core *core;
	bool running = true;

	local_irq_disable();
	core = this_cpu_ptr(&cores);
	for (int i = 0; i < COUNTERS; i++)
		if (core->events[i] && core->events[i]->hw.state & PERF_HES_STOPPED)
			running = false;
	if (running) {
		/* As guest_timing_enter_irqoff() does. */
		if (sample->source == SIM_GUEST_LOAD)
			current->flags |= PF_VCPU;
		WRITE_ONCE(core->pending, sample);
		apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
		while (READ_ONCE(core->pending))
			cpu_relax();
		current->flags &= ~PF_VCPU;
	}
	local_irq_enable();
	return running;
}

static ssize_t write_sample(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct sim_sample *sample;
	ssize_t result = size;

	if (size != sizeof(*sample))
		return -EINVAL;
	sample = memdup_user(from, size);
	if (IS_ERR(sample))
		return PTR_ERR(sample);
	if (sample->source >= SIM_SOURCE_COUNT || sample->branch_count > SIM_MAX_BRANCHES)
		result = -EINVAL;
	while (result > 0 && !try_sample(sample)) {
		/* Stay on the CPU: only a tick that finds the event there ends its throttling. */
		udelay(100);
		if (signal_pending(current))
			result = -EINTR;
	}
	kfree(sample);
	return result;
}

/*
 * A task that samples itself is trying the PMU out and plays no script, so it gets a steady
 * trickle of accesses to its own stack.
 */
static bool is_trial(const struct perf_event *event)
{
	return event && event->hw.target && event->hw.target == event->owner;
}

static enum hrtimer_restart on_background(struct hrtimer *timer)
{
	static DEFINE_PER_CPU(struct sim_sample, samples);
	struct sim_sample *sample = this_cpu_ptr(&samples);
	struct core *core = this_cpu_ptr(&cores);
	enum hrtimer_restart restart = HRTIMER_NORESTART;

	for (int i = 0; i < COUNTERS; i++) {
		struct perf_event *event = core->events[i];

		if (!is_trial(event) || !sim_sources(event) || !get_irq_regs())
			continue;
		sample->source = __ffs(sim_sources(event));
		sample->ip = task_pt_regs(current)->ip;
		sample->address = task_pt_regs(current)->sp;
		sample->data_src =
			sample->source == SIM_STORE ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD;
		sample->weight = 100;
		sample->period = 1;
		sample->branch_count = 1;
		sample->branches[0] = (struct perf_branch_entry){ sample->ip, sample->ip };
		if (!event->hw.state && selects(event, sample))
			deliver(event, sample, get_irq_regs());
		restart = HRTIMER_RESTART;
	}
	hrtimer_forward_now(timer, BACKGROUND_NS);
	return restart;
}

static void start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
}

static void stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&cores);
	int slot = -1;

	for (int i = 0; i < COUNTERS; i++) {
		if (!core->events[i])
			slot = i;
		else if (sim_pmu_of(event->pmu)->is_ibs && core->events[i]->pmu == event->pmu)
			return -ENOSPC;
	}
	if (unscheduled || slot < 0)
		return -EAGAIN;
	event->hw.idx = slot;
	(flags & PERF_EF_START ? start : stop)(event, 0);
	core->events[slot] = event;
	if (is_trial(event) && !hrtimer_active(&core->background))
		hrtimer_start(&core->background, BACKGROUND_NS, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void del(struct perf_event *event, int flags)
{
	this_cpu_ptr(&cores)->events[event->hw.idx] = NULL;
}

/* deliver() keeps the count up to date. */
static void read(struct perf_event *event)
{
}

void sim_adopt(struct pmu *pmu)
{
	pmu->add = add;
	pmu->del = del;
	pmu->start = start;
	pmu->stop = stop;
	pmu->read = read;
}

static void *find_function(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (register_kprobe(&probe))
		return NULL;
	unregister_kprobe(&probe);
	return probe.addr;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .write = write_sample };

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "simpmu",
	.fops = &operations,
	.mode = 0666,
};

int sim_sampling_init(void)
{
	int cpu, error;

	overflow = find_function("perf_event_overflow");
	took = find_function("perf_sample_event_took");
	unwind = find_function("perf_callchain");
	if (!overflow || !took || !unwind)
		return -ENOENT;
	for_each_possible_cpu(cpu)
	{
		struct hrtimer *timer = &per_cpu(cores, cpu).background;

		hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		timer->function = on_background;
	}
	error = register_nmi_handler(NMI_LOCAL, on_nmi, 0, "simpmu");
	if (error)
		return error;
	error = misc_register(&device);
	if (error)
		unregister_nmi_handler(NMI_LOCAL, "simpmu");
	return error;
}

void sim_sampling_exit(void)
{
	int cpu;

	misc_deregister(&device);
	unregister_nmi_handler(NMI_LOCAL, "simpmu");
	for_each_possible_cpu(cpu) hrtimer_cancel(&per_cpu(cores, cpu).background);
}
