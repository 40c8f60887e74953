/*
 * While this program runs, the sampled thread stands still. If the line that it had just accessed
 * changes now, another CPU is writing it at this very moment, and we see which bytes. Threads that
 * merely take turns never show that.
 */
#include "sampler.h"

#define WORDS (LINE_SIZE / sizeof(__u64))

/* Long enough for the line to go to another socket and come back. */
#define PROBE_NS 700
#define MOST_READS 16
/* If it took this long, the hypervisor took the CPU away, and the change may not be concurrent. */
#define STALLED_NS 20000

/* One bit for each byte that is not zero. */
static __always_inline __u64 nonzero_bytes(__u64 word)
{
	const __u64 low = 0x7f7f7f7f7f7f7f7fULL;
	__u64 tops = (((word & low) + low) | word) & ~low;

	return tops * 0x0002040810204081ULL >> 56;
}

__noinline int probe_line(__u64 address, struct observation *observation)
{
	const void *line = (void *)(address & ~(LINE_SIZE - 1ULL));
	__u64 first[WORDS], again[WORDS], changes[WORDS] = {};
	__u64 start, elapsed = 0;

	if (!observation)
		return false;
	start = bpf_ktime_get_ns();
	if (bpf_probe_read_user(first, sizeof(first), line))
		return false;
	/* Reading it many times also catches a lock that is taken and released again. */
	for (int read = 0; read < MOST_READS && elapsed < PROBE_NS; read++) {
		elapsed = bpf_ktime_get_ns() - start;
		if (bpf_probe_read_user(again, sizeof(again), line))
			return false;
#pragma unroll
		for (__u32 i = 0; i < WORDS; i++)
			changes[i] |= first[i] ^ again[i];
	}
	if (bpf_ktime_get_ns() - start > STALLED_NS)
		return false;

	__u64 content = 0;

#pragma unroll
	for (__u32 i = 0; i < WORDS; i++) {
		observation->changed |= nonzero_bytes(changes[i]) << i * sizeof(__u64);
		content = hash_mix(content, first[i]);
	}
	observation->access.content = content | 1;
	return true;
}
