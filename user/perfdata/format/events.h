/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "perfdata/format/file_sample.h"

#define MAX_EVENTS 65536
#define MAX_EVENT_IDS (1U << 24)

struct file_event {
	struct perf_event_attr attr; /* cut or padded to the size that we know */
	char *name;		     /* NULL if the file does not say */
	uint64_t period_ns;    /* between samples on a busy CPU; 0 if it does not count time */
	uint32_t leader;       /* the index of the first event of its group; else its own */
	uint32_t row;	       /* in the profile, once it has one */
	unsigned int contents; /* event_contents(), once it has a sample */
	struct sample_layout layout;
};

struct event_id {
	uint64_t id;
	/* End of key. */
	uint32_t index;
};

#define ID_CACHE_SIZE 1024

struct file_events {
	VEC(struct file_event) list;
	TABLE(struct event_id) ids;
	struct event_id cache[ID_CACHE_SIZE]; /* the kernel gives out ids in a row */
};

void events_init(struct file_events *events);
/* The copy has no names. */
void events_init_copy(struct file_events *events, const struct file_events *from);
void events_deinit(struct file_events *events);

/* Adds an event, given its attr and its array of ids. False if it is too short, or one too many. */
bool events_add(struct file_events *events, struct reader attr, struct reader ids);

/* NULL for an id of no event. Like every pointer to an event, it holds until one is added. */
struct file_event *events_by_id(struct file_events *events, uint64_t id);

/* 0 if the sample ends before it. */
static inline uint64_t sample_word(const struct record *sample, size_t at)
{
	struct reader body = sample->body;

	read_bytes(&body, at);
	return read_u64(&body);
}

/* NULL if there is none. perf sees to it that all events have their id in one place. */
static inline struct file_event *events_of_sample(struct file_events *events,
						  const struct record *sample)
{
	struct file_event *first = events->list.items;

	if (events->list.count < 2 || first->layout.id == NO_FIELD)
		return first;

	uint64_t id = sample_word(sample, first->layout.id);
	const struct event_id *cached = &events->cache[id % ID_CACHE_SIZE];

	return cached->id == id ? &first[cached->index] : events_by_id(events, id);
}

/* Takes no record, so that the caller's can stay in registers. */
uint64_t events_time_of_side_band(struct file_events *events, const uint8_t *body, size_t size);

/* When the kernel wrote a record; 0 if it does not say. */
static inline uint64_t events_time_of(struct file_events *events, const struct record *record)
{
	if (record->header.type != PERF_RECORD_SAMPLE)
		return events_time_of_side_band(events, record->body.at, record->body.left);

	const struct file_event *event = events_of_sample(events, record);

	if (!event || event->layout.time == NO_FIELD)
		return 0;
	return sample_word(record, event->layout.time);
}

/* The name that the file gives, or one made from the attr. The caller frees it. */
char *event_name(const struct file_event *event);

/* An event that only carries side-band records. */
bool event_is_dummy(const struct file_event *event);
