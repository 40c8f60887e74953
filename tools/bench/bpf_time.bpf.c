/*
 * Feeds made-up samples to the product's own BPF functions. Perf event programs cannot be run on
 * demand, so these are raw tracepoint programs that build the context which a driver would pass.
 */
#include "../../bpf/hardware.h"
#include "sample_data.h"

#define LINES 1024
#define INSTRUCTIONS 4
#define STACKS 256
#define CODE 0x400000
#define DATA 0x10000000
#define LOCAL_HITM (SRC_OP_LOAD | SRC_HIT | SRC_L3 | SRC_SNOOP_HITM)

static union {
	struct bpf_perf_event_data visible;
	struct kernel_context kernel;
} context;
static __u64 sample_data[64];
static struct branch_stack stacks[STACKS], copy;

__u32 rounds;
__u64 elapsed_ns;

static int memory_round(__u32 round, void *unused)
{
	struct perf_sample_data *data = (void *)sample_data;
	__u64 choice = hash_mix(0, round);
	struct sample sample = {};

	context.visible.regs.REGS_IP = CODE + (choice >> 32) % INSTRUCTIONS * 8;
	context.kernel.data = data;
	data->sample_flags = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT |
			     PERF_SAMPLE_PHYS_ADDR;
	data->addr = data->phys_addr = DATA + choice % LINES * LINE_SIZE;
	data->data_src.val = LOCAL_HITM;
	data->weight.full = 100;

	if (sample_begin(&context.visible, &sample))
		sample_end(&sample, count_memory_sample(&context.visible, &sample));
	return 0;
}

static int branch_round(__u32 round, void *unused)
{
	__u64 choice = hash_mix(0, round) % STACKS;
	struct pace *pace = own_pace();
	struct sample sample = {};

	if (!sample_begin(&context.visible, &sample) || !pace_admit(pace, &sample))
		return 0;
	/* Stands in for bpf_read_branch_records(), which is a copy of the same size. */
	bpf_probe_read_kernel(&copy, sizeof(copy), &stacks[choice]);

	int fate = count_branches(&sample, &copy, 0);

	pace_charge(pace, &sample);
	sample_end(&sample, fate);
	return 0;
}

/* Each stack shares half of its pairs with the next. */
static int fill_entry(__u32 index, void *unused)
{
	__u64 which = index / MAX_BRANCHES % STACKS, depth = index % MAX_BRANCHES;
	__u64 from = CODE + (which * MAX_BRANCHES / 2 + depth) * 24;

	stacks[which].depth = MAX_BRANCHES;
	stacks[which].entries[depth] = (struct branch_entry){ from, from + 16, depth << 4 };
	return 0;
}

#define TIME(round)                                      \
	do {                                             \
		__u64 start = bpf_ktime_get_ns();        \
		bpf_loop(rounds, round, NULL, 0);        \
		elapsed_ns = bpf_ktime_get_ns() - start; \
	} while (0)

SEC("raw_tp")
int time_memory(void *ctx)
{
	TIME(memory_round);
	return 0;
}

SEC("raw_tp")
int time_branches(void *ctx)
{
	bpf_loop(STACKS * MAX_BRANCHES, fill_entry, NULL, 0);
	TIME(branch_round);
	return 0;
}
