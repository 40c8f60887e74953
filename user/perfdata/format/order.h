/*
 * Puts records in order of time. perf empties each CPU's buffer in turn and then marks the end of
 * a round, so a file is a series of sorted runs, and no record is older than all of the round
 * before the last. The runs are merged with a heap.
 *
 * Nothing of a round can be delivered until the next has been read. So that the handler does not
 * go idle during a large round, reading runs ahead while the handler is busy. That changes only
 * when records are delivered, and never in which order.
 */
#pragma once

#include "perfdata/format/events.h"
#include "perfdata/format/source.h"

/* Records that are next to each other in the file, and in order. */
struct run {
	uint64_t time;	   /* of the next record */
	uint64_t end_time; /* of the last */
	uint64_t sequence; /* breaks ties as the file does */
	uint64_t offset;   /* in the file, of the first record */
	uint8_t *bytes;	   /* NULL while they are left in the file */
	uint32_t size, done;
	bool is_unpacked;
};

struct order_handler {
	void (*handle)(void *context, const struct record_span *span);
	bool (*is_busy)(void *context);
	void *context;
};

struct order {
	struct file_source *source;
	struct file_events *events;
	struct order_handler handler;
	VEC(struct run) heap;
	/* Runs on their way to the heap. One of no size ends a round: its time is now due. */
	VEC(struct run) backlog;
	size_t backlog_done;
	bool is_delivering;
	struct run open; /* the run that is growing, in a buffer of the largest size */
	bool keeps_open; /* whether its bytes are copied there */
	size_t held_bytes;
	uint64_t newest_time, round_time; /* the newest of all, and as of the last round's end */
};

void order_init(struct order *order, struct file_source *source, struct file_events *events,
		struct order_handler handler);
/* Only after order_finish(). */
void order_deinit(struct order *order);

/*
 * Adds a record, and those of `following` that continue its run. Gives the size of them all. A
 * record that has no time is handed over at once.
 */
size_t order_add(struct order *order, const struct record *record, struct reader following);
void order_end_round(struct order *order);
void order_finish(struct order *order);

/* Delivers all that is due, so that the caller can tell the handler something in its turn. */
void order_catch_up(struct order *order);

/* It is two full rounds of 1,024 CPUs' default buffers. */
#define MAX_HELD_BYTES (1UL << 30)

/* Whether it holds as much as it may. More records could not be kept in order. */
static inline bool order_is_full(const struct order *order)
{
	return order->held_bytes > MAX_HELD_BYTES;
}
