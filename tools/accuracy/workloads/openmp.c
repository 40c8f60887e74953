/* OpenMP loops. A step is one parallel region. */
#include <omp.h>

#include "harness.h"

#define LENGTH 2048
#define ROUNDS 32

static double *samples;

static void setup_samples(void)
{
	samples = allocate(LENGTH * sizeof(*samples));
	for (int i = 0; i < LENGTH; i++)
		samples[i] = next_random() % 100;
}

/* The textbook case: a partial sum for each thread, on the main thread's stack. */
static void step_sum(int id __attribute__((unused)))
{
	ALIGNED double sum[2 * SPACING(double)] = { 0 };
	static bool described;

	if (!described) {
		describe("sum[/8](double)", sum, sizeof(sum), 1, 0);
		described = true;
	}
#pragma omp parallel for num_threads(2)
	for (int i = 0; i < ROUNDS * LENGTH; i++)
		sum[omp_get_thread_num() * SPACING(double)] += samples[i % LENGTH];
	KEEP((long)(sum[0] + sum[SPACING(double)]));
}

/* A cyclic schedule deals neighbouring elements to different threads. */
#define CHUNK (FIXED ? LENGTH / 2 : 1)
static struct particle {
	double position, velocity;
} * particles;

static void setup_cyclic(void)
{
	particles = allocate(LENGTH * sizeof(*particles));
	FIELD("(particle)", particles, LENGTH, position);
	FIELD("(particle)", particles, LENGTH, velocity);
}

static void step_cyclic(int id __attribute__((unused)))
{
#pragma omp parallel num_threads(2)
	for (int round = 0; round < ROUNDS; round++) {
#pragma omp for schedule(static, CHUNK) nowait
		for (int i = 0; i < LENGTH; i++) {
			struct particle *particle = &particles[i];

			particle->velocity += 0.01 * (1 - particle->position);
			particle->position += 0.01 * particle->velocity;
		}
	}
}

/* `omp atomic` on one total, where each thread could have kept its own. */
static struct tally {
	ALIGNED long matches;
} tallies[2];

static void setup_atomic(void)
{
	setup_samples();
	FIELD("tallies[#](tally)", tallies, 2, matches);
}

static void step_atomic(int id __attribute__((unused)))
{
#pragma omp parallel for num_threads(2)
	for (int i = 0; i < ROUNDS * LENGTH; i++) {
		if (samples[i % LENGTH] > 10) {
#pragma omp atomic
			tallies[SHARD(omp_get_thread_num())].matches++;
		}
	}
}

const struct workload workloads[] = {
	{ "sum", setup_samples, step_sum, 1, false },
	{ "cyclic", setup_cyclic, step_cyclic, 1, false },
	{ "atomic", setup_atomic, step_atomic, 1, false },
	{ 0 },
};
