/*
 * Puts records in order of time. perf empties each CPU's buffer in turn and then marks the end of
 * a round, so a file is a series of sorted runs, and no record is older than all of the round
 * before the last. The runs are merged with a heap.
 */
#pragma once

#include "perfdata/format/events.h"
#include "perfdata/format/source.h"

/* Records that are next to each other in the file, and in order. */
struct run {
	uint64_t time;	   /* of the next record */
	uint64_t sequence; /* breaks ties as the file does */
	uint64_t offset;   /* in the file, of the first record */
	uint8_t *bytes;	   /* NULL while they are left in the file */
	uint32_t size, done;
	bool is_unpacked;
};

typedef void ordered_handler(void *context, const struct record *record);

struct order {
	struct file_source *source;
	struct file_events *events;
	ordered_handler *handle;
	void *context;
	VEC(struct run) heap;
	struct run open; /* the run that is growing, in a buffer of the largest size */
	bool keeps_open; /* whether its bytes are copied there */
	uint64_t open_end_time;
	size_t held_bytes;
	uint64_t newest_time, round_time; /* the newest of all, and as of the last round's end */
};

void order_init(struct order *order, struct file_source *source, struct file_events *events,
		ordered_handler *handle, void *context);
void order_deinit(struct order *order);

/* A record that has no time is handed over at once. */
void order_add(struct order *order, const struct record *record);
void order_end_round(struct order *order);
void order_finish(struct order *order);

/* Whether it holds as much as it may. More records could not be kept in order. */
bool order_is_full(const struct order *order);
