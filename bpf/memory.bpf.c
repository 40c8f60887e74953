/* The pebs and ibs engines: the hardware gives the address, and says where the data came from. */
#include "callers.h"
#include "hardware.h"
#include "sample_data.h"

/*
 * The members of perf_sample_data that we read lie within this many bytes in every known kernel.
 * Were one to move out, the verifier would refuse the program.
 */
#define SAMPLE_DATA_BYTES 256

/* The loader sets this when its profile has enough lines that show no contention. */
volatile bool memory_selective;

volatile __u32 pace_budget_ns;

/* Older kernels give a whole chain of calls only 512 bytes of stack. */
struct memory_scratch {
	struct sample sample;
	struct touch touch;
	__u64 sample_data[SAMPLE_DATA_BYTES / sizeof(__u64)];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct memory_scratch);
} memory_scratch SEC(".maps");

static __always_inline struct memory_scratch *own_scratch(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&memory_scratch, &zero);
}

/* One copy costs less than a probe read for each member. */
static __always_inline const struct perf_sample_data *copy_data(struct bpf_perf_event_data *ctx,
								void *copy)
{
	__u32 size = bpf_core_type_size(struct perf_sample_data);
	struct kernel_context context;

	if (bpf_probe_read_kernel(&context, sizeof(context), ctx) ||
	    bpf_probe_read_kernel(copy, size < SAMPLE_DATA_BYTES ? size : SAMPLE_DATA_BYTES,
				  context.data))
		return NULL;
	return copy;
}

/* Global, so that the verifier does not follow each path of the classifier any further. */
__noinline int read_touch(struct bpf_perf_event_data *ctx, struct memory_scratch *scratch)
{
	if (!scratch)
		return 0;

	const struct perf_sample_data *data = copy_data(ctx, scratch->sample_data);
	struct touch *touch = &scratch->touch;
	__u64 valid = data ? ~PERF_SAMPLE_PHYS_ADDR : 0, source = 0;

	/* Before Linux 6.1 every member but the physical address was given a default. */
	if (data && bpf_core_field_exists(data->sample_flags))
		valid = data->sample_flags;
	if (valid & PERF_SAMPLE_ADDR)
		touch->address = data->addr;
	if (valid & PERF_SAMPLE_DATA_SRC)
		source = data->data_src.val;
	/* Above the access's latency lie other times, or nothing. */
	if (valid & PERF_SAMPLE_WEIGHT)
		touch->latency = (__u32)data->weight.full;
	if (valid & PERF_SAMPLE_PHYS_ADDR)
		touch->physical = data->phys_addr & ~(LINE_SIZE - 1ULL);
	touch->mem_class = mem_classify(source, touch->address);
	return 0;
}

/* No atomics: only this program writes the totals, and it does not nest. */
static __always_inline void count_totals(struct counters *counters, __u32 mem_class)
{
#pragma unroll
	for (int i = 0; i < MEM_COUNTER_COUNT; i++)
		counters->totals[i] += mem_class >> i & 1;
}

/*
 * Every line is counted until rows run short; after that, only contended ones. Beside the timer
 * that is sooner, as its rows name their threads only while half of the map is free.
 */
static __always_inline bool has_room(const struct counters *counters)
{
	return !memory_selective &&
	       counters->rows < settings.rows_per_cpu / 4 * (settings.timer_lines ? 1 : 3);
}

__noinline int count_memory_sample(struct bpf_perf_event_data *ctx, struct sample *sample)
{
	struct counters *counters = sample ? counters_of(sample) : NULL;
	struct memory_scratch *scratch = own_scratch();
	struct pace *pace = own_pace();

	if (!counters || !scratch)
		return FATE_DROPPED;

	struct touch *touch = &scratch->touch;
	int fate;

	*touch = (struct touch){ .ip = sample->ip, .admit = has_room(counters) };
	read_touch(ctx, scratch);
	count_totals(counters, touch->mem_class);
	touch->kind = mem_access_kind(touch->mem_class);
	if (!touch->kind)
		return FATE_NO_ACCESS;
	if (!touch->address)
		return FATE_ADDRESS_LOST;
	if (!pace_admit(pace, sample))
		return FATE_DROPPED;

	sample_callers(ctx, sample);
	fate = count_touch(sample, touch);
	if (branch_settings.paths && fate == FATE_SHARED && touch->mem_class & MEM_CONTENDED)
		count_access_path(ctx, sample, touch->address);
	pace_charge(pace, sample);
	return fate;
}

SEC("perf_event")
int on_memory(struct bpf_perf_event_data *ctx)
{
	struct memory_scratch *scratch = own_scratch();

	if (!scratch || is_from_guest() || !sample_begin(ctx, &scratch->sample))
		return 0;

	__u64 fate = (__u32)count_memory_sample(ctx, &scratch->sample);

	sample_end(&scratch->sample, fate);

	struct counters *counters = counters_of(&scratch->sample);

	barrier_var(fate);
	if (counters && fate < FATE_COUNT)
		counters->hardware_fates[fate]++;
	return 0;
}
