#include "collect/prices.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/diag.h"
#include "collect/target/events.h"

#define TRIAL_NS (20 * NS_PER_MS)
#define TRIAL_PERIOD_NS (NS_PER_MS / 2)
/* Longer than reading the clock, and shorter than any interrupt. */
#define LEAST_GAP_NS 400

#define SWITCH_TRIALS 12
#define SWITCHES_PER_TRIAL 25

static int open_own_event(uint64_t config, uint64_t period_ns)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_period = period_ns,
	};

	return perf_open(NULL, attr, gettid(), -1, -1);
}

static int compare_gaps(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t measure_interrupt_ns(void)
{
	autoclose int timer = open_own_event(PERF_COUNT_SW_CPU_CLOCK, TRIAL_PERIOD_NS);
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

/* Two threads on one CPU that wake each other in turn. */
struct rally {
	sem_t serve, reply;
	bool over;
	struct prices *prices;
};

static void *reply(void *argument)
{
	struct rally *rally = argument;

	while (!TEMP_FAILURE_RETRY(sem_wait(&rally->serve)) && !rally->over)
		sem_post(&rally->reply);
	return NULL;
}

/* For one switch away from this thread and back: the least of several, as others may cut in. */
static double time_switch(struct rally *rally)
{
	double least = INFINITY;

	for (int trial = 0; trial < SWITCH_TRIALS; trial++) {
		uint64_t start = now_ns();

		for (int i = 0; i < SWITCHES_PER_TRIAL; i++) {
			sem_post(&rally->serve);
			TEMP_FAILURE_RETRY(sem_wait(&rally->reply));
		}
		least = fmin(least, (double)(now_ns() - start) / SWITCHES_PER_TRIAL);
	}
	return least;
}

static void *serve(void *argument)
{
	struct rally *rally = argument;
	double bare = time_switch(rally);
	/* Those of a run: one follows mappings, one counts switches, and one takes samples. */
	autoclose int listener = open_own_event(PERF_COUNT_SW_DUMMY, 0);
	autoclose int counter = open_own_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 0);
	autoclose int timer = open_own_event(PERF_COUNT_SW_CPU_CLOCK, TRIAL_PERIOD_NS);

	rally->prices->sampling_switch_ns = fmax(time_switch(rally) - bare, 0);
	ioctl(timer, PERF_EVENT_IOC_DISABLE, 0);
	rally->prices->resting_switch_ns = fmax(time_switch(rally) - bare, 0);
	return NULL;
}

static int measure_switches(struct prices *prices)
{
	struct rally rally = { .prices = prices };
	pthread_t server, replier;
	pthread_attr_t one_cpu;
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = {};

	CPU_SET_S(sched_getcpu(), sizeof(cpus), cpus);
	sem_init(&rally.serve, 0, 0);
	sem_init(&rally.reply, 0, 0);
	pthread_attr_init(&one_cpu);
	pthread_attr_setaffinity_np(&one_cpu, sizeof(cpus), cpus);

	int error = pthread_create(&replier, &one_cpu, reply, &rally);

	if (!error) {
		error = pthread_create(&server, &one_cpu, serve, &rally)
				?: pthread_join(server, NULL);
		rally.over = true;
		sem_post(&rally.serve);
		pthread_join(replier, NULL);
	}
	pthread_attr_destroy(&one_cpu);
	return error;
}

int prices_measure(struct prices *prices)
{
	int error = measure_switches(prices);

	if (error)
		return fail(
			"cannot start a thread to time the cost of sampling: %s. Raise the limit on processes.",
			strerror(error));
	prices->interrupt_ns = measure_interrupt_ns();
	return 0;
}
