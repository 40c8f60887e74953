/* False sharing on the heap, in thread-local storage and in shared memory. */
#include <emmintrin.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "harness.h"

/* Allocator neighbours: small objects that one thread allocates and hands out. */
static struct connection {
	APART atomic_uint pending;
	uint32_t last_size;
	uint64_t received;
} * connections[2];

static void setup_neighbours(void)
{
	/* Of the connections that a server accepts, take two that malloc put on one line. */
	do {
		connections[0] = connections[1];
		connections[1] = FIXED ? allocate(LINE) : calloc(1, sizeof(struct connection));
	} while (!connections[0] ||
		 (!FIXED && (uintptr_t)connections[0] / LINE != (uintptr_t)connections[1] / LINE));
	for (int id = 0; id < 2; id++) {
		FIELD("(connection)", connections[id], 1, pending);
		FIELD("(connection)", connections[id], 1, last_size);
		FIELD("(connection)", connections[id], 1, received);
	}
}

static void step_neighbours(int id)
{
	struct connection *connection = connections[id];

	connection->pending++;
	connection->last_size = next_random() % 4096;
	connection->received += connection->last_size;
	connection->pending--;
}

/* An array of thread arguments, in which each thread adds up its part of a regression. */
#define POINTS 256
static struct partial {
	APART const uint8_t *points;
	uint64_t sum_x, sum_y, sum_xy;
} * partials;

static void setup_regression(void)
{
	partials = allocate(2 * sizeof(*partials));
	partials[0].points = partials[1].points = allocate(2 * POINTS);
	FIELD("(partial)", partials, 2, points);
	FIELD("(partial)", partials, 2, sum_x);
	FIELD("(partial)", partials, 2, sum_y);
	FIELD("(partial)", partials, 2, sum_xy);
}

static void step_regression(int id)
{
	struct partial *partial = &partials[id];

	for (int i = 0; i < 2 * POINTS; i += 2) {
		partial->sum_x += partial->points[i];
		partial->sum_y += partial->points[i + 1];
		partial->sum_xy += partial->points[i] * partial->points[i + 1];
	}
}

/* A reference count that one thread takes and drops, beside fields that another only reads. */
static struct inode {
	uint32_t mode, owner;
	struct usage {
		APART atomic_int references;
	} usage;
} * inode;

static void setup_refcount(void)
{
	inode = allocate(sizeof(*inode));
	FIELD("(inode)", inode, 1, mode);
	FIELD("(inode)", inode, 1, owner);
	FIELD("(inode).usage(usage)", &inode->usage, 1, references);
}

static void step_refcount(int id)
{
	struct inode *file = inode;

	if (id) {
		KEEP(file->owner == next_random() % 8 || file->mode & 4);
	} else {
		file->usage.references++;
		KEEP(next_random());
		file->usage.references--;
	}
}

/* A ring for one producer and one consumer, each of which caches the other's index. */
#define SLOTS 1024
static struct ring {
	APART atomic_size_t head;
	APART size_t cached_tail;
	APART atomic_size_t tail;
	APART size_t cached_head;
	struct message {
		ALIGNED uint64_t value;
	} slots[SLOTS];
} * ring;

static void setup_ring(void)
{
	ring = allocate(sizeof(*ring));
	FIELD("(ring)", ring, 1, head);
	FIELD("(ring)", ring, 1, cached_tail);
	FIELD("(ring)", ring, 1, tail);
	FIELD("(ring)", ring, 1, cached_head);
}

/* Let the other end get ahead, then see how far it is. */
static size_t await_index(atomic_size_t *index)
{
	for (int i = 0; i < 64; i++)
		_mm_pause();
	return atomic_load_explicit(index, memory_order_acquire);
}

static void ring_push(struct ring *queue, uint64_t value)
{
	size_t tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);

	while (tail - queue->cached_head == SLOTS && running())
		queue->cached_head = await_index(&queue->head);
	queue->slots[tail % SLOTS].value = value;
	atomic_store_explicit(&queue->tail, tail + 1, memory_order_release);
}

static uint64_t ring_pop(struct ring *queue)
{
	size_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);

	while (head == queue->cached_tail && running())
		queue->cached_tail = await_index(&queue->tail);
	uint64_t value = queue->slots[head % SLOTS].value;

	atomic_store_explicit(&queue->head, head + 1, memory_order_release);
	return value;
}

static void step_ring(int id)
{
	if (id)
		KEEP(ring_pop(ring));
	else
		ring_push(ring, next_random());
}

/* An allocator's thread-local cache, into which another thread frees. */
static __thread struct thread_cache {
	atomic_ulong allocations;
	APART atomic_ulong remote_frees;
} cache ALIGNED;
static struct thread_cache *owner_cache;

static void setup_tls(void)
{
	owner_cache = &cache;
	FIELD("cache(thread_cache)", &cache, 1, allocations);
	FIELD("cache(thread_cache)", &cache, 1, remote_frees);
}

static void step_tls(int id)
{
	if (id)
		owner_cache->remote_frees++;
	else
		cache.allocations++;
}

/* A pre-forking server's scoreboard. */
static struct score {
	APART atomic_uint state;
	uint32_t served;
} * scoreboard;

static void setup_scoreboard(void)
{
	scoreboard = allocate_shared(2 * sizeof(*scoreboard));
	FIELD("(score)", scoreboard, 2, state);
	FIELD("(score)", scoreboard, 2, served);
}

static void step_scoreboard(int id)
{
	struct score *score = &scoreboard[id];

	score->state = 1 + next_random() % 4;
	score->served++;
	score->state = 0;
}

const struct workload workloads[] = {
	{ "neighbours", setup_neighbours, step_neighbours, 2, false },
	{ "regression", setup_regression, step_regression, 2, false },
	{ "refcount", setup_refcount, step_refcount, 2, false },
	{ "ring", setup_ring, step_ring, 2, false },
	{ "tls", setup_tls, step_tls, 2, false },
	{ "scoreboard", setup_scoreboard, step_scoreboard, 2, true },
	/* After fork, these have the same addresses in two private copies. */
	{ "forked", setup_neighbours, step_neighbours, 2, true },
	{ 0 },
};
