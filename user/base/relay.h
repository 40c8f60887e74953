/*
 * Runs a producer of bytes beside their consumer. The consumer stays on the calling thread, so it
 * may print and fork. It gets every message once and in order, however the two are scheduled.
 */
#pragma once

#include "base/reader.h"

#define RELAY_MAX_MESSAGE (256 << 10)

struct relay;

struct relay_ends {
	void (*produce)(void *context, struct relay *relay);
	/* Takes one or more whole messages. Gives false if it wants no more. */
	bool (*consume)(void *context, struct reader messages);
	void *context;
};

/* Returns when both are done. Unless it gets a second thread, the two take turns on this one. */
void relay_run(const struct relay_ends *ends, bool wants_thread);

/* Unaligned room for the next message, to be filled before the next call. */
void *relay_reserve(struct relay *relay, size_t size) __attribute__((returns_nonnull));

/* Whether the consumer is so far behind that the producer may have to wait for room. */
bool relay_is_backed_up(const struct relay *relay);

/* Whether the producer has learned that nothing more will be consumed. */
bool relay_is_closed(const struct relay *relay);
