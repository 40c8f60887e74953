/* Locks and barriers: false sharing, true sharing, and threads that only take turns. */
#include <emmintrin.h>
#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"

static void spin_lock(atomic_int *lock)
{
	while (atomic_exchange_explicit(lock, 1, memory_order_acquire))
		while (atomic_load_explicit(lock, memory_order_relaxed))
			_mm_pause();
}

static void spin_unlock(atomic_int *lock)
{
	atomic_store_explicit(lock, 0, memory_order_release);
}

/* A table with a lock in each bucket. Each thread serves the keys of one parity. */
#define BUCKETS 2048
static struct bucket {
	APART atomic_int lock;
	uint32_t entries;
} * buckets;

static void setup_table(void)
{
	buckets = allocate(BUCKETS * sizeof(*buckets));
	FIELD("(bucket)", buckets, BUCKETS, lock);
	FIELD("(bucket)", buckets, BUCKETS, entries);
}

static void step_table(int id)
{
	struct bucket *bucket = &buckets[(next_random() * 2 + id) % BUCKETS];

	spin_lock(&bucket->lock);
	bucket->entries++;
	spin_unlock(&bucket->lock);
}

/* A mutex for each partition, which no other thread takes. */
static struct partition {
	APART pthread_mutex_t lock;
	uint64_t rows;
} partitions[2] ALIGNED;

static void setup_partitions(void)
{
	for (int id = 0; id < 2; id++)
		pthread_mutex_init(&partitions[id].lock, NULL);
	FIELD("partitions[#](partition)", partitions, 2, lock, MUTEX_INSIDES);
	FIELD("partitions[#](partition)", partitions, 2, rows);
}

static void step_partitions(int id)
{
	pthread_mutex_lock(&partitions[id].lock);
	partitions[id].rows++;
	pthread_mutex_unlock(&partitions[id].lock);
}

/* One mutex that both threads take. */
static void step_mutex(int id)
{
	step_partitions(SHARD(id));
}

/* One spinlock beside the data that it guards. */
static struct account {
	ALIGNED atomic_int lock;
	int64_t balance;
	uint64_t transfers;
} accounts[2];

static void setup_spinlock(void)
{
	FIELD("accounts[#](account)", accounts, 2, lock);
	FIELD("accounts[#](account)", accounts, 2, balance);
	FIELD("accounts[#](account)", accounts, 2, transfers);
}

static void step_spinlock(int id)
{
	struct account *account = &accounts[SHARD(id)];
	uint32_t amount = next_random() % 100;

	spin_lock(&account->lock);
	account->balance += amount;
	account->transfers++;
	spin_unlock(&account->lock);
}

/* One atomic counter, for threads or processes. */
static struct sequence {
	ALIGNED atomic_ulong next;
} * sequences;

static void setup_counter(void)
{
	sequences = allocate_shared(2 * sizeof(*sequences));
	FIELD("(sequence)", sequences, 2, next);
}

static void step_counter(int id)
{
	struct sequence *sequence = &sequences[SHARD(id)];

	KEEP(sequence->next++);
}

/* A barrier whose waiters spin on the generation, beside the count of arrivals. */
static struct barrier {
	atomic_uint arrived;
	APART atomic_uint generation;
} barrier ALIGNED;

static void setup_barrier(void)
{
	FIELD("barrier(barrier)", &barrier, 1, arrived);
	FIELD("barrier(barrier)", &barrier, 1, generation);
}

static void step_barrier(int id __attribute__((unused)))
{
	unsigned generation = barrier.generation;

	if (++barrier.arrived == 2) {
		barrier.arrived = 0;
		barrier.generation++;
	}
	while (barrier.generation == generation && running())
		_mm_pause();
}

/* A task has a slot for each thread, but only one thread runs it at a time. */
#define TASKS 8
static struct task {
	ALIGNED struct task *next;
	uint64_t progress[2 * SPACING(uint64_t)];
} tasks[TASKS];

static struct run_queue {
	ALIGNED pthread_mutex_t lock;
	struct task *first;
} queues[2];

static void run_task(struct task *task, int id)
{
	for (int i = 0; i < 100000; i++)
		task->progress[id * SPACING(uint64_t)] += next_random();
}

static void put_task(struct run_queue *queue, struct task *task)
{
	pthread_mutex_lock(&queue->lock);
	task->next = queue->first;
	queue->first = task;
	pthread_mutex_unlock(&queue->lock);
}

static struct task *take_task(struct run_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	struct task *task = queue->first;

	if (task)
		queue->first = task->next;
	pthread_mutex_unlock(&queue->lock);
	return task;
}

static void setup_tasks(void)
{
	for (int id = 0; id < 2; id++)
		pthread_mutex_init(&queues[id].lock, NULL);
	for (int i = 0; i < TASKS; i++)
		put_task(&queues[i % 2], &tasks[i]);
	FIELD("tasks[#](task)", tasks, TASKS, next);
	FIELD("tasks[#](task)", tasks, TASKS, progress, "[/8]");
}

static void step_stealing(int id)
{
	struct task *task = next_random() % 4 ? take_task(&queues[id]) : NULL;

	if (!task)
		task = take_task(&queues[!id]);
	if (task) {
		run_task(task, id);
		put_task(&queues[id], task);
	}
}

/* The threads pass one task back and forth, and the one that waits keeps its CPU busy. */
static void step_turns(int id)
{
	static struct ALIGNED {
		atomic_int owner;
	} turn;

	while (turn.owner != id && running())
		_mm_pause();
	run_task(&tasks[0], id);
	turn.owner = !id;
}

const struct workload workloads[] = {
	{ "table", setup_table, step_table, 2, false },
	{ "partitions", setup_partitions, step_partitions, 2, false },
	{ "mutex", setup_partitions, step_mutex, 2, false },
	{ "spinlock", setup_spinlock, step_spinlock, 2, false },
	{ "counter", setup_counter, step_counter, 2, false },
	{ "shm-counter", setup_counter, step_counter, 2, true },
	{ "barrier", setup_barrier, step_barrier, 2, false },
	{ "stealing", setup_tasks, step_stealing, 2, false },
	{ "turns", setup_tasks, step_turns, 2, false },
	{ 0 },
};
