/* Sharing amid other work, where no line is hot or the access that stalls is another one. */
#include <pthread.h>
#include <stdatomic.h>

#include "work.h"

/* Steps that are this short are repeated, so that the harness is no large part of them. */
#define REPEATS 64

/* Each thread stores to its own word, and nobody reads it. A store does not wait for its line. */
static struct heartbeat {
	APART volatile uint64_t last;
} heartbeats[2] ALIGNED;

static void setup_heartbeats(void)
{
	FIELD("heartbeats[#](heartbeat)", heartbeats, 2, last);
}

static void step_stores(int id)
{
	for (int i = 0; i < REPEATS; i++)
		heartbeats[id].last = other_work(id, 4);
}

static __attribute__((noinline)) void beat(int id, uint64_t value)
{
	heartbeats[id].last = value;
}

static void step_setter(int id)
{
	for (int i = 0; i < REPEATS; i++)
		beat(id, other_work(id, 4));
}

/* The value never changes, so the line's bytes do not show that it is written. */
static void step_unchanged(int id)
{
	for (int i = 0; i < REPEATS; i++) {
		other_work(id, 60);
		heartbeats[id].last = 1;
	}
}

/*
 * A collector's write barrier marks a byte for each 512 of the heap, in which the threads own
 * alternate pages. The cure is to look first: a card that is marked already is then only read.
 */
#define CARDS 512
#define CARD_WORDS 64
#define PAGE_WORDS 512
static volatile uint8_t cards[CARDS] ALIGNED;
static uint64_t heap[CARDS * CARD_WORDS] __attribute__((aligned(PAGE_WORDS * 8)));

static void setup_cards(void)
{
	describe("cards[/1]", cards, sizeof(cards), 1, 0);
}

static void step_cards(int id)
{
	for (int i = 0; i < REPEATS; i++) {
		uint32_t random = other_work(id, 8);
		size_t word = (random % (CARDS * CARD_WORDS) & ~PAGE_WORDS) | id * PAGE_WORDS;

		heap[word] = random;
		if (!FIXED || !cards[word / CARD_WORDS])
			cards[word / CARD_WORDS] = 1;
	}
	KEEP(heap);
}

/* Each thread fills a small buffer, and later looks up one byte of it. */
static struct buffer {
	APART volatile uint8_t digits[8];
} * buffers;

static void setup_lookup(void)
{
	buffers = allocate(2 * sizeof(*buffers));
	describe("(buffer).digits[/1]", buffers, sizeof(buffers->digits), 2, sizeof(*buffers));
}

static void step_lookup(int id)
{
	struct buffer *buffer = &buffers[id];
	uint64_t hash = tallies[id].hash;

	for (size_t i = 0; i < sizeof(buffer->digits); i++)
		buffer->digits[i] = hash >> i * 8;

	uint64_t digit = other_work(id, 100) % sizeof(buffer->digits);

	/* Once this has run, the registers no longer give its address. */
	__asm__("movzbl (%1,%0), %k0" : "+r"(digit) : "r"(buffer), "m"(*buffer));
	tallies[id].hash += digit;
}

/* The access ends one arm of an `if`, so a sample after it may have come by the other arm. */
static struct errors {
	APART atomic_ulong count;
} errors[2] ALIGNED;

static void setup_errors(void)
{
	FIELD("errors[#](errors)", errors, 2, count);
}

static void step_arm(int id)
{
	uint32_t failed = other_work(id, 40) % 16;

	/* A compiler may put something else at the end of the arm. */
	__asm__("test %1, %1; jz 1f; lock incq %0; 1:" : "+m"(errors[id].count) : "r"(failed));
	other_work(id, 20);
}

/* The threads share a line for a fortieth of the run. */
static void step_burst(int id)
{
	double progress = run_progress();
	bool failing = progress >= 0.5 && progress < 0.525;

	for (int i = 0; i < REPEATS; i++) {
		other_work(id, 60);
		if (failing)
			errors[id].count++;
	}
}

/* Mutexes with a line each, taken at random. In the twin, each thread has its own table. */
#define STRIPES 256
static struct stripe {
	ALIGNED pthread_mutex_t lock;
	uint64_t updates;
} stripes[2 * STRIPES];

static void setup_stripes(void)
{
	for (int i = 0; i < 2 * STRIPES; i++)
		pthread_mutex_init(&stripes[i].lock, NULL);
	FIELD("stripes[#](stripe)", stripes, 2 * STRIPES, lock, MUTEX_INSIDES);
	FIELD("stripes[#](stripe)", stripes, 2 * STRIPES, updates);
}

INLINE void update_stripe(int id, int rounds)
{
	struct stripe *stripe = &stripes[SHARD(id) * STRIPES + other_work(id, rounds) % STRIPES];

	pthread_mutex_lock(&stripe->lock);
	stripe->updates++;
	pthread_mutex_unlock(&stripe->lock);
}

static void step_stripes(int id)
{
	update_stripe(id, 5);
}

static void step_rare_stripes(int id)
{
	update_stripe(id, 100);
}

/* The same with spinlocks, and so many that few lines are sampled twice. */
#define LATCHES 2048
static struct latch {
	ALIGNED atomic_int held;
	uint32_t visits;
} latches[2 * LATCHES];

static void setup_latches(void)
{
	FIELD("latches[#](latch)", latches, 2 * LATCHES, held);
	FIELD("latches[#](latch)", latches, 2 * LATCHES, visits);
}

static void step_latches(int id)
{
	struct latch *latch = &latches[SHARD(id) * LATCHES + other_work(id, 20) % LATCHES];

	while (atomic_exchange_explicit(&latch->held, 1, memory_order_acquire))
		continue;
	latch->visits++;
	atomic_store_explicit(&latch->held, 0, memory_order_release);
}

/* Heap objects of one type, in each of which either thread has a field. */
#define SESSIONS 256
static struct session {
	atomic_ulong received;
	APART atomic_ulong sent;
} * sessions[SESSIONS];

static void setup_sessions(void)
{
	for (int i = 0; i < SESSIONS; i++) {
		sessions[i] = allocate(sizeof(struct session));
		FIELD("(session)", sessions[i], 1, received);
		FIELD("(session)", sessions[i], 1, sent);
	}
}

static void step_sessions(int id)
{
	struct session *session = sessions[other_work(id, 250) % SESSIONS];

	if (id)
		session->sent++;
	else
		session->received++;
}

const struct workload workloads[] = {
	{ "stores", setup_heartbeats, step_stores, 2, false },
	{ "setter", setup_heartbeats, step_setter, 2, false },
	{ "unchanged", setup_heartbeats, step_unchanged, 2, false },
	{ "cards", setup_cards, step_cards, 2, false },
	{ "lookup", setup_lookup, step_lookup, 2, false },
	{ "arm", setup_errors, step_arm, 2, false },
	{ "burst", setup_errors, step_burst, 2, false },
	{ "stripes", setup_stripes, step_stripes, 2, false },
	{ "rare-stripes", setup_stripes, step_rare_stripes, 2, false },
	{ "latches", setup_latches, step_latches, 2, false },
	{ "sessions", setup_sessions, step_sessions, 2, false },
	{ 0 },
};
