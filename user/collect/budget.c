#include "collect/budget.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "collect/events.h"

#define BURST_NS (300 * NS_PER_MS)
/* A costly report is paid off in at most this long, so that sampling always resumes. */
#define LONGEST_DEBT_NS (60 * NS_PER_S)

#define TRIAL_NS (20 * NS_PER_MS)
#define TRIAL_PERIOD_NS (NS_PER_MS / 2)
/* Longer than reading the clock, and shorter than any interrupt. */
#define LEAST_GAP_NS 400

void budget_init(struct budget *budget, double percent, double busy_share)
{
	double share = percent / 100, burst_cost = BURST_NS * MAX(busy_share - share, share);

	/* The first burst is an advance, so that a short run sees something. */
	*budget = (struct budget){ share, burst_cost, burst_cost, true };
}

bool budget_spend(struct budget *budget, uint64_t elapsed_ns, double cost_ns)
{
	budget->credit += budget->share * elapsed_ns - cost_ns;
	budget->credit =
		MAX(MIN(budget->credit, budget->burst_cost), -budget->share * LONGEST_DEBT_NS);
	budget->on = budget->credit >= (budget->on ? 0 : budget->burst_cost);
	return budget->on;
}

static int compare_gaps(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t measure_interrupt_ns(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = TRIAL_PERIOD_NS,
	};
	autoclose int timer = perf_open(NULL, attr, gettid(), -1, -1);
	autofree VEC(uint64_t) gaps = {};
	size_t interrupts = TRIAL_NS / TRIAL_PERIOD_NS;

	for (uint64_t last = now_ns(), spun = 0; spun < TRIAL_NS;) {
		uint64_t gap = now_ns() - last;

		if (gap >= LEAST_GAP_NS)
			vec_push(&gaps, gap);
		/* Time in which another task had the CPU does not count. */
		spun += MIN(gap, TRIAL_PERIOD_NS / 4);
		last += gap;
	}
	vec_sort(&gaps, compare_gaps);
	/* The timer's are the longest gaps, but for a few; take the middle one of those. */
	return gaps.count ? gaps.items[gaps.count - 1 - MIN(gaps.count, interrupts) / 2] : 0;
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * 1000;
}

uint64_t own_cpu_ns(void)
{
	struct rusage workers;

	getrusage(RUSAGE_CHILDREN, &workers);
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + timeval_ns(workers.ru_utime) +
	       timeval_ns(workers.ru_stime);
}
