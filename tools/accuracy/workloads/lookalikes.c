/* Patterns that look like another kind of sharing, or like sharing where nothing is lost. */
#include <emmintrin.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "work.h"

/* Settings that are never written, beside the words of a barrier. The twin moves the settings. */
static struct team {
	atomic_uint waiting, phase;
	APART volatile uint32_t members;
	volatile uint32_t batch;
} team ALIGNED = { .members = 2, .batch = 4 };

static void setup_settings(void)
{
	FIELD("team(team)", &team, 1, waiting);
	FIELD("team(team)", &team, 1, phase);
	FIELD("team(team)", &team, 1, members);
	FIELD("team(team)", &team, 1, batch);
}

static void step_settings(int id)
{
	for (uint32_t done = 0; done < team.batch; done++)
		other_work(id, 8);

	unsigned phase = team.phase;

	if (++team.waiting == team.members) {
		atomic_store_explicit(&team.waiting, 0, memory_order_relaxed);
		team.phase++;
	}
	while (team.phase == phase && running())
		_mm_pause();
}

/* Each word is written by thousands of threads, on any CPU, but by only one at a time. */
static struct subtotal {
	APART atomic_long sum;
} subtotals[2] ALIGNED;

static void setup_successors(void)
{
	FIELD("subtotals[#](subtotal)", subtotals, 2, sum);
}

static void *add_up(void *argument)
{
	struct subtotal *subtotal = argument;

	for (int i = 0; i < 5000; i++)
		subtotal->sum++;
	return NULL;
}

static void step_successors(int id __attribute__((unused)))
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], NULL, add_up, &subtotals[i]))
			errx(1, "cannot start a thread");
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

/* Readers write one word of the lock and only read the others, but no padding can part those. */
static struct routes {
	ALIGNED pthread_rwlock_t lock;
} routes[2];

static void setup_rwlock(void)
{
	for (int id = 0; id < 2; id++)
		pthread_rwlock_init(&routes[id].lock, NULL);
	FIELD("routes[#](routes)", routes, 2, lock, "(pthread_rwlock_t|__pthread_rwlock_arch_t).*");
}

static void step_rwlock(int id)
{
	pthread_rwlock_rdlock(&routes[SHARD(id)].lock);
	other_work(id, 200);
	pthread_rwlock_unlock(&routes[SHARD(id)].lock);
	other_work(id, 200);
}

/* Two threads read a field each, and a third writes the line a few times a second. */
static struct limits {
	atomic_uint rate;
	APART atomic_uint size;
	APART atomic_uint reloads;
} limits ALIGNED;

static void setup_readers(void)
{
	FIELD("limits(limits)", &limits, 1, rate);
	FIELD("limits(limits)", &limits, 1, size);
	FIELD("limits(limits)", &limits, 1, reloads);
}

static void step_readers(int id)
{
	if (id == 2) {
		limits.reloads++;
		usleep(100000);
		return;
	}
	for (int i = 0; i < 64; i++)
		KEEP(id ? limits.size : limits.rate);
}

/* A store follows each thread's loop, but runs only when the loop ends, after about 20 ms. */
static struct answer {
	APART uint64_t value;
} answers[2] ALIGNED;

static void setup_answers(void)
{
	FIELD("answers[#](answer)", answers, 2, value);
}

static void step_answers(int id)
{
	uint64_t hash = next_random();

	for (int i = 0; i < 10000000; i++)
		hash = stir(hash);
	answers[id].value = hash;
}

/* Each thread has a field in every record, but the threads swap whole arrays, about every 50 ms. */
#define RECORDS 4096
static struct record {
	APART uint64_t parsed;
	APART uint64_t checked;
} * records;

static void setup_handover(void)
{
	records = allocate(2 * RECORDS * sizeof(*records));
	FIELD("(record)", records, 2 * RECORDS, parsed);
	FIELD("(record)", records, 2 * RECORDS, checked);
}

static void step_handover(int id)
{
	static struct ALIGNED {
		atomic_uint count;
	} finished[2];
	unsigned turn = finished[id].count;
	struct record *array = &records[(turn + id) % 2 * RECORDS];
	uint64_t hash = next_random();

	for (int i = 0; i < 25000000; i++) {
		struct record *record = &array[(hash = stir(hash)) >> 32 & (RECORDS - 1)];

		*(id ? &record->checked : &record->parsed) += hash;
	}
	finished[id].count++;
	while (finished[!id].count == turn && running())
		usleep(100);
}

const struct workload workloads[] = {
	{ "settings", setup_settings, step_settings, 2, false },
	{ "successors", setup_successors, step_successors, 1, false },
	{ "rwlock", setup_rwlock, step_rwlock, 2, false },
	{ "readers", setup_readers, step_readers, 3, false },
	{ "answers", setup_answers, step_answers, 2, false },
	{ "handover", setup_handover, step_handover, 2, false },
	{ 0 },
};
