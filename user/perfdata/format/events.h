/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "perfdata/format/record.h"

#define MAX_EVENTS 65536
#define MAX_EVENT_IDS (1U << 24)

struct file_event {
	struct perf_event_attr attr; /* cut or padded to the size that we know */
	char *name;		     /* NULL if the file does not say */
	uint64_t period_ns; /* between samples on a busy CPU; 0 if it does not count time */
	uint32_t leader;    /* the index of the first event of its group; else its own */
	uint32_t row;	    /* in the profile, once it has one */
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
void events_deinit(struct file_events *events);

/* Adds an event, given its attr and its array of ids. False if it is too short, or one too many. */
bool events_add(struct file_events *events, struct reader attr, struct reader ids);

/* NULL for an id of no event. Like every pointer to an event, it holds until one is added. */
struct file_event *events_by_id(struct file_events *events, uint64_t id);

/* The event of a record from the kernel. NULL if there is none. */
struct file_event *events_of_record(struct file_events *events, const struct record *record);

/* When the kernel wrote a record; 0 if it does not say. */
uint64_t events_time_of(struct file_events *events, const struct record *record);

/* The name that the file gives, or one made from the attr. The caller frees it. */
char *event_name(const struct file_event *event);

/* An event that only carries side-band records. */
bool event_is_dummy(const struct file_event *event);
