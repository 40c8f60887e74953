/*
 * An interrupt is an experiment. While one of two rivals stands still, the other runs alone. If
 * that one counts something in the line, its pace now, against its pace since the last look, is how
 * much the two slow each other.
 */
#include "lines.h"

/* Long beside a transfer, as the first read costs the runner one. */
#define RACE_NS 2800
/* Less than any rest between two bursts of sampling. */
#define RESTING_NS 80000000
#define MOST_CLOCK_READS 256
/* Sums of larger steps could overflow between two drains. */
#define LARGEST_STEP (1 << 17)

static __always_inline __s64 magnitude(__s64 step)
{
	return step < 0 ? -step : step;
}

/* A counter only ever moves one way. A pointer, a lock or a count of references does not. */
static __always_inline bool is_steady(__s64 alone, __s64 together)
{
	return alone * together >= 0 && magnitude(alone) <= magnitude(together) &&
	       magnitude(alone) < LARGEST_STEP;
}

__noinline int run_race(__u64 line, struct race *race, __u32 samples, struct sighting *sighting)
{
	if (!race || !sighting)
		return false;

	const void *word = (void *)(line + race->offset);
	__u32 first, last, *sums = sighting->sums;

	if (bpf_probe_read_user(&first, sizeof(first), word))
		return false;

	__u64 start = bpf_ktime_get_ns(), end = start;

	for (int read = 0; read < MOST_CLOCK_READS && end - start < RACE_NS; read++)
		end = bpf_ktime_get_ns();
	if (bpf_probe_read_user(&last, sizeof(last), word))
		return false;
	end = bpf_ktime_get_ns();

	struct race before = *race;
	__s64 alone = (__s32)(last - first), together = (__s32)(first - before.value);
	__u64 lap = start - before.time, window = end - start;
	__u64 expected = magnitude(together) * window * STEP_SCALE / (lap ?: 1);

	*race = (struct race){ end, last, samples, before.offset, true };
	if (!before.time || window > 2 * RACE_NS)
		return false;
	/* Sampling has rested. That is no fault of the counter, and the samples still count. */
	if (lap > (samples - before.samples) * settings.period_ns + RESTING_NS) {
		sums[SUM_RACE_SAMPLES] = samples - before.samples;
		return true;
	}
	/* If this thread slept or was in the kernel meanwhile, the other's pace may have changed.
	 */
	if (lap > (samples - before.samples) * settings.period_ns + settings.period_ns / 2 ||
	    !is_steady(alone, together) || expected >= LARGEST_STEP * STEP_SCALE) {
		sums[SUM_VOID_RACES] = 1;
		return true;
	}
	sums[SUM_RACES] = 1;
	sums[SUM_RACES_RUN] = alone != 0;
	sums[SUM_RACE_SAMPLES] = samples - before.samples;
	sums[SUM_STEPS_ALONE] = magnitude(alone) * STEP_SCALE;
	sums[SUM_STEPS_TOGETHER] = expected;
	return true;
}
