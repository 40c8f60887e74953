#include "collect/pmu/pmu_trial.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/reader.h"
#include "collect/target/isolation.h"

#define TRIAL_NS (100 * NS_PER_MS)
#define RING_PAGES 4
/* Larger than any L2 cache, so that loads are slow enough to pass a latency filter. */
#define WORK_BYTES (8U << 20)
#define WORK_STEPS 4096

struct probe {
	int leader, fd;
	struct perf_event_mmap_page *ring;
};

static size_t ring_bytes(void)
{
	return (1 + RING_PAGES) * (size_t)getpagesize();
}

static int open_on_self(struct perf_event_attr *attr, int group)
{
	return syscall(SYS_perf_event_open, attr, 0, -1, group, PERF_FLAG_FD_CLOEXEC);
}

/* Returns an errno. The probe must be closed either way. */
static int probe_open(struct probe *probe, const struct event_spec *event)
{
	struct perf_event_attr attr = event->attr, leader = event->leader;
	void *ring;

	/* The first word of each sample is then an address, or else a number of branches. */
	attr.sample_type &= PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_DATA_SRC |
			    PERF_SAMPLE_WEIGHT;
	attr.sample_regs_intr = 0;
	keep_ticks_stopped(&attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	*probe = (struct probe){ .leader = -1, .fd = -1 };

	if (event->has_leader && (probe->leader = open_on_self(&leader, -1)) < 0)
		return errno;
	probe->fd = open_on_self(&attr, probe->leader);
	if (probe->fd < 0)
		return errno;
	ring = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, probe->fd, 0);
	if (ring == MAP_FAILED)
		return errno;
	probe->ring = ring;
	return ioctl(probe->fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) ? errno : 0;
}

static void probe_close(struct probe *probe)
{
	if (probe->ring)
		munmap(probe->ring, ring_bytes());
	close_indirect(&probe->fd);
	close_indirect(&probe->leader);
}

/* Nothing is ever consumed, so the ring fills once and does not wrap. */
static enum trial_outcome probe_outcome(const struct probe *probe)
{
	uint64_t head = __atomic_load_n(&probe->ring->data_head, __ATOMIC_ACQUIRE);
	struct reader records = reader_of((char *)probe->ring + probe->ring->data_offset,
					  MIN(head, probe->ring->data_size));
	enum trial_outcome outcome = TRIAL_NO_SAMPLES;
	struct {
		uint64_t count, running_ns;
	} value;

	while (records.left) {
		uint32_t type = read_u32(&records);
		uint32_t size = read_u32(&records) >> 16;
		struct reader body = read_part(&records, size - sizeof(struct perf_event_header));

		if (type != PERF_RECORD_SAMPLE)
			continue;
		if (read_u64(&body))
			return TRIAL_PASSED;
		outcome = TRIAL_EMPTY_SAMPLES;
	}
	if (read(probe->fd, &value, sizeof(value)) == sizeof(value) && !value.running_ns)
		return TRIAL_UNSCHEDULED;
	return outcome;
}

/* Loads, stores and branches, in an order that no prefetcher follows. */
static void work(volatile uint8_t *memory, uint32_t *seed)
{
	for (int i = 0; i < WORK_STEPS; i++) {
		*seed = *seed * 1664525 + 1013904223;
		memory[(*seed >> 8) % WORK_BYTES]++;
	}
}

/* One event is enough: those of a hybrid's other cores cannot run on this thread's CPU. */
static enum trial_outcome run_probes(const struct probe *probes, size_t count)
{
	autofree uint8_t *memory = xcalloc(WORK_BYTES, 1);
	uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + TRIAL_NS;
	enum trial_outcome best = TRIAL_UNSCHEDULED;
	uint32_t seed = 1;

	while (best != TRIAL_PASSED && clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline) {
		work(memory, &seed);
		for (size_t i = 0; i < count; i++) {
			enum trial_outcome outcome = probe_outcome(&probes[i]);

			best = MAX(best, outcome);
		}
	}
	return best;
}

struct trial pmu_trial(const struct pmu_plan *plan)
{
	struct probe probes[ARRAY_SIZE(plan->events)];
	struct trial trial = { .outcome = TRIAL_REFUSED };
	size_t count = 0;

	for (; count < plan->count && !trial.error; count++)
		trial.error = probe_open(&probes[count], &plan->events[count]);
	if (!trial.error)
		trial.outcome = run_probes(probes, count);
	while (count--)
		probe_close(&probes[count]);
	return trial;
}
