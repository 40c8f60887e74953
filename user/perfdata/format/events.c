#include "perfdata/format/events.h"

#include "base/clock.h"

/* The fields, of 8 bytes each, that come before the time and the id of a sample... */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
/* ...and after them, in the trailer of any other record. */
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define AFTER_TIME (PERF_SAMPLE_ID | AFTER_ID)

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

void events_init(struct file_events *events)
{
	*events = (struct file_events){};
	table_init(&events->ids.table, sizeof(struct event_id), sizeof(uint64_t));
}

void events_deinit(struct file_events *events)
{
	vec_for_each(event, &events->list)
		free(event->name);
	vec_free(&events->list);
	table_deinit(&events->ids.table);
}

static uint64_t period_ns_of(const struct perf_event_attr *attr)
{
	if (attr->freq)
		return attr->sample_freq ? NS_PER_S / attr->sample_freq : 0;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
		return attr->sample_period;
	return 0;
}

bool events_add(struct file_events *events, struct reader attr, struct reader ids)
{
	struct file_event event = { .leader = events->list.count };

	if (attr.left < PERF_ATTR_SIZE_VER0 || events->list.count == MAX_EVENTS ||
	    ids.left / sizeof(uint64_t) > MAX_EVENT_IDS - events->ids.count)
		return false;
	memcpy(&event.attr, attr.at, MIN(attr.left, sizeof(event.attr)));
	event.period_ns = period_ns_of(&event.attr);
	while (ids.left >= sizeof(uint64_t))
		table_id(&events->ids, .id = read_u64(&ids), .index = events->list.count);
	vec_push(&events->list, event);
	return true;
}

struct file_event *events_by_id(struct file_events *events, uint64_t id)
{
	struct event_id *cached = &events->cache[id % ID_CACHE_SIZE];

	/* perf makes up records for what ran before it started, with id 0. */
	if (!id)
		return events->list.items;
	if (cached->id != id) {
		uint32_t row = table_find(&events->ids.table, &id);

		if (!row)
			return NULL;
		*cached = events->ids.rows[row];
	}
	return &events->list.items[cached->index];
}

/* The bytes that some fields of a sample take. At most five bits are set, so a loop is quickest. */
static size_t size_of_fields(uint64_t fields)
{
	size_t size = 0;

	for (; fields; fields &= fields - 1)
		size += sizeof(uint64_t);
	return size;
}

/* The field that follows `before` in a sample, or that precedes `after` in another record. */
static inline uint64_t field_of(const struct record *record, uint64_t before, uint64_t after)
{
	struct reader body = record->body;

	if (record->header.type == PERF_RECORD_SAMPLE)
		read_bytes(&body, size_of_fields(before));
	else
		read_bytes(&body, body.left - size_of_fields(after) - sizeof(uint64_t));
	return read_u64(&body);
}

struct file_event *events_of_record(struct file_events *events, const struct record *record)
{
	struct file_event *first = events->list.items;

	if (events->list.count < 2 ||
	    (record->header.type != PERF_RECORD_SAMPLE && !first->attr.sample_id_all))
		return first;

	/* perf sees to it that all events have their id in one place. */
	uint64_t type = first->attr.sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER)
		return events_by_id(events, field_of(record, 0, 0));
	if (type & PERF_SAMPLE_ID)
		return events_by_id(events, field_of(record, type & BEFORE_ID, type & AFTER_ID));
	return first;
}

uint64_t events_time_of(struct file_events *events, const struct record *record)
{
	const struct file_event *event = events_of_record(events, record);

	if (!event || !(event->attr.sample_type & PERF_SAMPLE_TIME) ||
	    (record->header.type != PERF_RECORD_SAMPLE && !event->attr.sample_id_all))
		return 0;
	return field_of(record, event->attr.sample_type & BEFORE_TIME,
			event->attr.sample_type & AFTER_TIME);
}

char *event_name(const struct file_event *event)
{
	uint64_t config = event->attr.config;
	uint64_t generic = config & PERF_HW_EVENT_MASK; /* a hybrid CPU's PMU is in the rest */

	if (event->name && *event->name)
		return xstrdup(event->name);
	if (event->attr.type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(hardware_names))
		return xstrdup(hardware_names[generic]);
	if (event->attr.type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software_names))
		return xstrdup(software_names[config]);
	return xasprintf("type=%u,config=%#llx", event->attr.type, event->attr.config);
}

bool event_is_dummy(const struct file_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}
