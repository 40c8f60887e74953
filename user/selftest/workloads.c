#include "selftest/workloads.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/diag.h"
#include "collect/host/topology.h"
#include "collect/target/isolation.h"

/* A workload lasts 0.4 s. A slot is longer than a batch, and shorter than a scheduler's turn. */
#define SLOT_NS 200000
#define SLOTS 2000
#define BATCH 512

#define PAGE_WORDS 512UL
/* 4 MiB, which is more than a core's own caches hold. */
#define SWEPT_WORDS (1UL << 19)

/* Each workload starts on a page of its own, so that it gains nothing from the one before. */
_Alignas(4096) uint64_t workload_data[WORKLOAD_COUNT * PAGE_WORDS + SWEPT_WORDS];

static void add(uint64_t *word)
{
	for (int i = 0; i < BATCH; i++)
		__atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
}

static void store(uint64_t *word)
{
	uint64_t first = now_ns();

	for (int i = 0; i < BATCH; i++)
		*(volatile uint64_t *)word = first + i;
}

/* Hits in the cache that cores share must not be taken for hits in another core's. */
static void add_and_sweep(uint64_t *word)
{
	/* An odd number of lines, and too far for a prefetcher. */
	const uint64_t stride = PAGE_WORDS + 8;
	volatile uint64_t *swept = workload_data + ARRAY_SIZE(workload_data) - SWEPT_WORDS;

	for (int i = 0; i < BATCH; i++) {
		swept[__atomic_fetch_add(word, stride, __ATOMIC_RELAXED) % SWEPT_WORDS]++;
		__atomic_fetch_add(word + 1, 1, __ATOMIC_RELAXED);
	}
}

const struct workload workloads[WORKLOAD_COUNT] = {
	{ "adjacent-atomics", VERDICT_FALSE, 2, add, 1 },
	{ "adjacent-stores", VERDICT_FALSE, 2, store, 1 },
	{ "one-counter", VERDICT_TRUE, 2, add, 0 },
	{ "padded-atomics", NO_FINDING, 2, add, PAGE_WORDS / 2 },
	{ "single-thread", NO_FINDING, 1, add_and_sweep, 0 },
};

bool is_workload_data(uint64_t address)
{
	return address - (uintptr_t)workload_data < sizeof(workload_data);
}

struct thread {
	_Alignas(4096) pthread_t id;
	const struct workload *workload;
	const struct cpulist *cpus;
	uint64_t *word;
	uint64_t start;
	/* Compared only at the end: threads that watched each other would share a line. */
	bool ran[SLOTS];
};

static void *run_thread(void *argument)
{
	struct thread *thread = argument;

	if (thread->workload->threads > 1 &&
	    sched_setaffinity(0, sizeof(*thread->cpus), (const cpu_set_t *)thread->cpus))
		return NULL;
	for (uint64_t slot; (slot = (now_ns() - thread->start) / SLOT_NS) < SLOTS;) {
		thread->ran[slot] = true;
		thread->workload->work(thread->word);
	}
	return NULL;
}

/* Gives the percentage of slots in which all threads ran, or -1 if one could not be created. */
static int run_workload(size_t index, const struct cpulist halves[2])
{
	const struct workload *workload = &workloads[index];
	struct thread threads[2] = {};
	uint64_t start = now_ns();
	unsigned int count = 0, together = 0;

	for (; count < workload->threads; count++) {
		struct thread *thread = &threads[count];

		thread->workload = workload;
		thread->cpus = &halves[count];
		thread->word = &workload_data[index * PAGE_WORDS + count * workload->distance];
		thread->start = start;
		if (pthread_create(&thread->id, NULL, run_thread, thread))
			break;
	}
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i].id, NULL);
	if (count < workload->threads)
		return -1;
	for (int slot = 0; slot < SLOTS; slot++)
		together += threads[0].ran[slot] && (count == 1 || threads[1].ran[slot]);
	return together * 100 / SLOTS;
}

static void __attribute__((noreturn)) serve(int socket, const struct cpulist halves[2])
{
	size_t index;

	/* If the parent has died already, the socket is closed. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (read(socket, &index, sizeof(index)) == sizeof(index)) {
		int percent = run_workload(index, halves);

		send(socket, &percent, sizeof(percent), MSG_NOSIGNAL);
	}
	_exit(EXIT_SUCCESS);
}

/* Deals our cores out to two threads, so that they never share one, yet can each find an idle one.
 */
static void deal_cores(struct cpulist halves[2])
{
	struct cpulist allowed = {}, isolated;
	uint8_t turn_of_core[MAX_CPUS] = {};
	unsigned int cores = 0;

	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	isolated_cpus(&isolated);
	cpulist_remove(&allowed, &isolated);
	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!cpulist_has(&allowed, cpu))
			continue;

		uint8_t *turn = &turn_of_core[cpu_core(cpu) % MAX_CPUS];

		*turn = *turn ?: 1 + cores++ % 2;
		halves[*turn - 1].words[cpu / 64] |= 1ULL << cpu % 64;
	}
}

int runner_init(struct runner *runner)
{
	struct cpulist halves[2] = {};
	int ends[2];

	deal_cores(halves);
	*runner = (struct runner){ .socket = -1, .two_cores = cpulist_count(&halves[1]) };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start the workloads: %m. Raise the limit with `ulimit -n`.");
	runner->socket = ends[0];
	runner->pid = fork();
	if (!runner->pid) {
		close(ends[0]);
		serve(ends[1], halves);
	}
	close(ends[1]);
	if (runner->pid < 0)
		return fail("cannot start the workloads: %m. Check the limit on processes.");
	return 0;
}

void runner_deinit(struct runner *runner)
{
	if (runner->pid > 0) {
		kill(runner->pid, SIGKILL);
		waitpid(runner->pid, NULL, 0);
	}
	close_indirect(&runner->socket);
}

static int lost_child(void)
{
	return fail("the process of the workloads was stopped or killed. Run the test again.");
}

int runner_start(const struct runner *runner, const struct workload *workload)
{
	size_t index = workload - workloads;

	return send(runner->socket, &index, sizeof(index), MSG_NOSIGNAL) < 0 ? lost_child() : 0;
}

int runner_result(const struct runner *runner)
{
	int percent;

	if (recv(runner->socket, &percent, sizeof(percent), MSG_DONTWAIT) != sizeof(percent))
		return lost_child();
	if (percent < 0)
		return fail("cannot start a workload's threads. Check the limit on processes.");
	return percent;
}
