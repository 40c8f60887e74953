#include "perfdata/format/events.h"

#include "base/clock.h"

/* The fields, of 8 bytes each, that follow the id and the time in a side-band record's trailer. */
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

void events_init_copy(struct file_events *events, const struct file_events *from)
{
	events_init(events);
	vec_for_each(event, &from->list)
		vec_push(&events->list, *event)->name = NULL;
	table_for_each(row, &from->ids)
		table_intern(&events->ids.table, &from->ids.rows[row]);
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
	event.layout = sample_layout_of(&event.attr);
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

/* The field that precedes `after` in a record's trailer. */
static uint64_t trailer_field(struct reader body, uint64_t after)
{
	read_bytes(&body, body.left - (__builtin_popcountll(after) + 1) * sizeof(uint64_t));
	return read_u64(&body);
}

static const struct file_event *event_of_side_band(struct file_events *events, struct reader body)
{
	const struct file_event *first = events->list.items;

	if (events->list.count < 2 || !first->attr.sample_id_all || first->layout.id == NO_FIELD)
		return first;

	uint64_t type = first->attr.sample_type;

	return events_by_id(
		events, trailer_field(body, type & PERF_SAMPLE_IDENTIFIER ? 0 : type & AFTER_ID));
}

uint64_t events_time_of_side_band(struct file_events *events, const uint8_t *body, size_t size)
{
	const struct file_event *event = event_of_side_band(events, reader_of(body, size));

	if (!event || event->layout.time == NO_FIELD || !event->attr.sample_id_all)
		return 0;
	return trailer_field(reader_of(body, size), event->attr.sample_type & AFTER_TIME);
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
