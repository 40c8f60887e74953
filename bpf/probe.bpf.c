/*
 * While this program runs, the sampled thread stands still. If the line that it was using changes
 * now, another CPU is writing it at this very moment, and we see which bytes. If the line leaves
 * the cache, another CPU has written it even if nothing changed. Threads that merely take turns
 * show neither.
 */
#include "lines.h"

#define WORDS (LINE_SIZE / sizeof(__u64))

#define MOST_READS 16
/* If it took this long, the hypervisor took the CPU away, and the change may not be concurrent. */
#define STALLED_NS 20000

/* A clock that takes longer than this to read is too coarse to time a read with. */
#define SLOWEST_CLOCK_NS 500

/* A page for each CPU. Its lines are read by that CPU alone, and only for a recheck. */
struct control_page {
	__u8 bytes[PAGE_SIZE];
};

ARRAY_MAP(control_pages, struct control_page, 1);

/* Global, so that each of the reads that are compared runs the very same instructions. */
__noinline __u64 time_read(__u64 address, bool ours)
{
	__u64 start = bpf_ktime_get_ns(), word;

	if (ours)
		bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	else
		bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return bpf_ktime_get_ns() - start;
}

/*
 * The comparison is with another line of the page, which has just been read. That first read also
 * fills the TLB. False if the clock will not do, or the hypervisor took the CPU away.
 */
static __always_inline bool measure_delay(__u64 address, bool ours, __s16 *delay_ns)
{
	__u64 line = address & -LINE_SIZE, other = line ^ PAGE_SIZE / 2;

	time_read(other, ours);

	__u64 cached = time_read(other, ours), asked = time_read(line, ours);

	*delay_ns = asked - cached;
	return cached && cached < SLOWEST_CLOCK_NS && asked < STALLED_NS;
}

__noinline int time_line(__u64 address, struct observation *observation)
{
	if (observation)
		observation->timed = measure_delay(address, false, &observation->delay_ns);
	return 0;
}

/* Without an observation, it only reads the line. */
__noinline int time_control(__u32 cpu, __u32 index, struct observation *observation)
{
	const struct control_page *page = bpf_map_lookup_elem(&control_pages, &cpu);
	__u64 address = (__u64)page, word;

	if (!page)
		return 0;
	/* The verifier allows no such arithmetic on a pointer. */
	bpf_probe_read_kernel(&word, sizeof(word), &address);
	address = word + index * LINE_SIZE % (PAGE_SIZE / 2);
	if (observation)
		observation->timed &= measure_delay(address, true, &observation->control_delay_ns);
	else
		bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return 0;
}

static __always_inline void wait_until(__u64 start, __u64 duration_ns)
{
	for (int turn = 0; turn < 4 * MOST_READS && bpf_ktime_get_ns() - start < duration_ns;
	     turn++)
		;
}

__noinline int is_soon_retaken(__u64 address)
{
	__u64 line = address & -LINE_SIZE, other = line ^ PAGE_SIZE / 2;

	time_read(other, false);

	__u64 cached = time_read(other, false);

	time_read(line, false);
	wait_until(bpf_ktime_get_ns(), PROBE_NS / 3);
	return time_read(line, false) >= cached + LEAST_TRANSFER_NS;
}

/* One bit for each byte that is not zero. */
static __always_inline __u64 nonzero_bytes(__u64 word)
{
	const __u64 low = 0x7f7f7f7f7f7f7f7fULL;
	__u64 tops = (((word & low) + low) | word) & ~low;

	return tops * 0x0002040810204081ULL >> 56;
}

/* Reading it many times also catches a lock that is taken and released again. */
static __always_inline bool read_often(const void *line, __u64 start, const __u64 *first,
				       __u64 *changes)
{
	__u64 again[WORDS], elapsed = 0;

	/* Linux 5.15 loses count of a 32-bit variable that is spilled to the stack. */
	for (__u64 read = 0; read < MOST_READS && elapsed < PROBE_NS; read++) {
		elapsed = bpf_ktime_get_ns() - start;
		if (bpf_probe_read_user(again, sizeof(again), line))
			return false;
#pragma unroll
		for (__u32 i = 0; i < WORDS; i++)
			changes[i] |= first[i] ^ again[i];
	}
	return true;
}

__noinline int probe_line(__u64 address, struct observation *observation, bool then_time)
{
	const void *line = (void *)(address & -LINE_SIZE);
	__u64 first[WORDS], changes[WORDS] = {}, content = 0;
	__u64 start = bpf_ktime_get_ns();

	if (!observation || bpf_probe_read_user(first, sizeof(first), line))
		return false;
	/* Any read would fetch the line back, so the timed one must be the first after the wait. */
	if (then_time) {
		wait_until(start, PROBE_NS);
		/* Not by time_line(): one more frame would pass the limit of 512 bytes of stack. */
		observation->timed = measure_delay(address, false, &observation->delay_ns);
	}
	if (!read_often(line, start, first, changes) || bpf_ktime_get_ns() - start > STALLED_NS) {
		observation->timed = false;
		return false;
	}
#pragma unroll
	for (__u32 i = 0; i < WORDS; i++) {
		observation->changed |= nonzero_bytes(changes[i]) << i * sizeof(__u64);
		content = hash_mix(content, first[i]);
	}
	observation->access.content = content | 1;
	return true;
}
