#include "perfdata/format/feed.h"

#include "base/relay.h"
#include "perfdata/format/order.h"
#include "perfdata/format/stream.h"

/* A smaller file is read in a few milliseconds, which a thread would not shorten. */
#define WORTH_A_THREAD_BYTES (4 << 20)
/* The bytes were written by another core, so they are fetched well before their turn. */
#define PREFETCH_BYTES 1024

/* Followed by `size` bytes: records that are next to each other, or the text of a damage. */
struct message {
	uint64_t offset;
	uint32_t size;
	bool is_damage, is_unpacked;
};

/* The reading side. It has its own source and events, so that the two sides share nothing. */
struct sorter {
	struct recording recording;
	struct order order;
	struct relay *relay;
};

struct feed {
	struct recording *recording;
	record_handler *handle;
	void *context;
	struct sorter *sorter;
};

static void send_message(struct sorter *sorter, struct message message, const void *bytes)
{
	uint8_t *room = relay_reserve(sorter->relay, sizeof(message) + message.size);

	memcpy(mempcpy(room, &message, sizeof(message)), bytes, message.size);
}

static void send_span(void *context, const struct record_span *span)
{
	send_message(context,
		     (struct message){ span->offset, span->size, .is_unpacked = span->is_unpacked },
		     span->bytes);
}

static bool is_busy(void *context)
{
	return relay_is_backed_up(((struct sorter *)context)->relay);
}

static void send_damage(void *context, uint64_t offset, const char *what)
{
	struct sorter *sorter = context;

	order_catch_up(&sorter->order);
	send_message(sorter, (struct message){ offset, strlen(what) + 1, .is_damage = true }, what);
}

static size_t sort_record(void *context, const struct record *record, struct reader following)
{
	struct sorter *sorter = context;
	size_t taken = record->header.size;

	if (record->header.type < RECORD_ATTR) {
		taken = order_add(&sorter->order, record, following);
	} else if (record->header.type == RECORD_FINISHED_ROUND) {
		order_end_round(&sorter->order);
	} else {
		struct record_span span = span_of(record);

		order_catch_up(&sorter->order);
		if (record->header.type == RECORD_ATTR)
			recording_describe(&sorter->recording, record);
		send_span(sorter, &span);
	}
	if (!order_is_full(&sorter->order))
		return relay_is_closed(sorter->relay) ? 0 : taken;
	source_damage(
		&sorter->recording.source, record->offset,
		"one round of it is too large to put in order, as can happen with a pipe or -z");
	return 0;
}

static void sort_records(void *context, struct relay *relay)
{
	struct sorter *sorter = ((struct feed *)context)->sorter;
	struct recording *own = &sorter->recording;

	sorter->relay = relay;
	own->source.on_damage = send_damage;
	own->source.damage_context = sorter;
	order_init(&sorter->order, &own->source, &own->events,
		   (struct order_handler){ send_span, is_busy, sorter });
	stream_records(&own->source, sort_record, sorter);
	order_finish(&sorter->order);
	order_deinit(&sorter->order);
}

static bool hand_over_records(const struct feed *feed, const struct message *message,
			      struct reader bytes)
{
	struct record record = { .offset = message->offset, .is_unpacked = message->is_unpacked };

	while (record_peek(bytes, &record) == RECORD_WHOLE) {
		if (bytes.left > PREFETCH_BYTES) {
			__builtin_prefetch(bytes.at + PREFETCH_BYTES - 64);
			__builtin_prefetch(bytes.at + PREFETCH_BYTES);
		}
		if (!feed->handle(feed->context, &record))
			return false;
		read_bytes(&bytes, record.header.size);
		record.offset += record.is_unpacked ? 0 : record.header.size;
	}
	if (bytes.left)
		source_damage(&feed->recording->source, record.offset, FILE_CHANGED);
	return true;
}

static bool take_messages(void *context, struct reader messages)
{
	const struct feed *feed = context;
	struct message message;

	for (const void *header; (header = read_bytes(&messages, sizeof(message)));) {
		memcpy(&message, header, sizeof(message));

		struct reader bytes = read_part(&messages, message.size);

		if (message.is_damage)
			source_damage(&feed->recording->source, message.offset,
				      read_string(&bytes));
		else if (!hand_over_records(feed, &message, bytes))
			return false;
	}
	return true;
}

void feed_records(struct recording *recording, record_handler *handle, void *context)
{
	const struct file_source *source = &recording->source;
	autofree struct sorter *sorter = xcalloc(1, sizeof(*sorter));
	struct feed feed = { recording, handle, context, sorter };

	sorter->recording.source = *source;
	events_init_copy(&sorter->recording.events, &recording->events);
	relay_run(&(struct relay_ends){ sort_records, take_messages, &feed },
		  !source->is_seekable || source->size >= WORTH_A_THREAD_BYTES);
	events_deinit(&sorter->recording.events);
}
