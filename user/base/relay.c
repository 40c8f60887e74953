#include "base/relay.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/alloc.h"

#define BATCH_COUNT 8

struct batch {
	uint8_t *bytes;
	size_t size;
};

struct relay {
	const struct relay_ends *ends;
	/* The producer's own. */
	struct batch open;
	bool has_thread, is_closed;
	/* Under the lock. The batches from `consumed` up to `sent` are the consumer's. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch batches[BATCH_COUNT];
	size_t sent;
	atomic_size_t consumed;
	bool producer_done, consumer_done;
};

static bool consume(const struct relay *relay, struct batch batch)
{
	return relay->ends->consume(relay->ends->context, reader_of(batch.bytes, batch.size));
}

/* Trades the open batch for one that has been consumed. */
static void hand_over(struct relay *relay)
{
	pthread_mutex_lock(&relay->lock);
	while (relay->sent - relay->consumed == BATCH_COUNT && !relay->consumer_done)
		pthread_cond_wait(&relay->changed, &relay->lock);
	relay->is_closed = relay->consumer_done;
	if (!relay->is_closed) {
		struct batch *slot = &relay->batches[relay->sent++ % BATCH_COUNT];

		relay->open = take_or(*slot, relay->open);
	}
	pthread_mutex_unlock(&relay->lock);
	pthread_cond_signal(&relay->changed);
}

static void send_open(struct relay *relay)
{
	if (!relay->open.size)
		return;
	if (relay->has_thread)
		hand_over(relay);
	else if (!relay->is_closed)
		relay->is_closed = !consume(relay, relay->open);
	relay->open.size = 0;
}

void *relay_reserve(struct relay *relay, size_t size)
{
	if (size > RELAY_MAX_MESSAGE - relay->open.size)
		send_open(relay);
	if (!relay->open.bytes)
		relay->open.bytes = xreallocarray(NULL, RELAY_MAX_MESSAGE, 1);
	relay->open.size += size;
	return relay->open.bytes + relay->open.size - size;
}

bool relay_is_backed_up(const struct relay *relay)
{
	return relay->sent - relay->consumed == BATCH_COUNT;
}

bool relay_is_closed(const struct relay *relay)
{
	return relay->is_closed;
}

static void *produce(void *argument)
{
	struct relay *relay = argument;

	relay->ends->produce(relay->ends->context, relay);
	send_open(relay);
	pthread_mutex_lock(&relay->lock);
	relay->producer_done = true;
	pthread_mutex_unlock(&relay->lock);
	pthread_cond_signal(&relay->changed);
	return NULL;
}

/* Waits for a batch, and consumes it. False after the last. */
static bool consume_next(struct relay *relay)
{
	pthread_mutex_lock(&relay->lock);
	while (relay->consumed == relay->sent && !relay->producer_done)
		pthread_cond_wait(&relay->changed, &relay->lock);

	bool more = relay->consumed < relay->sent;

	pthread_mutex_unlock(&relay->lock);
	more = more && consume(relay, relay->batches[relay->consumed % BATCH_COUNT]);
	pthread_mutex_lock(&relay->lock);
	relay->consumed += more;
	relay->consumer_done = !more;

	/* Waking a thread is slow, so the producer sleeps until there is room for several batches.
	 */
	bool wakes = !more || relay->sent - relay->consumed <= BATCH_COUNT / 2;

	pthread_mutex_unlock(&relay->lock);
	if (wakes)
		pthread_cond_signal(&relay->changed);
	return more;
}

/* Signals are left to the thread that was there before. */
static bool start_producer(struct relay *relay, pthread_t *thread)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int error = pthread_create(thread, NULL, produce, relay);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !error;
}

void relay_run(const struct relay_ends *ends, bool wants_thread)
{
	struct relay relay = { .ends = ends,
			       .has_thread = true,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .changed = PTHREAD_COND_INITIALIZER };
	pthread_t thread;

	if (wants_thread && start_producer(&relay, &thread)) {
		while (consume_next(&relay))
			continue;
		pthread_join(thread, NULL);
	} else {
		relay.has_thread = false;
		produce(&relay);
	}
	free(relay.open.bytes);
	for (size_t i = 0; i < BATCH_COUNT; i++)
		free(relay.batches[i].bytes);
}
