/* One record of a recording. */
#pragma once

#include <linux/perf_event.h>

#include "base/reader.h"

/* The types that perf itself writes. Those below the first come from the kernel. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

struct record {
	struct perf_event_header header;
	struct reader body; /* what follows the header */
	uint64_t offset;    /* in the file: its own, or that of a compressed record near it */
	bool is_unpacked;
};

/* Records that are next to each other. Unpacked ones all have the same offset. */
struct record_span {
	const uint8_t *bytes;
	uint32_t size;
	bool is_unpacked;
	uint64_t offset;
};

static inline struct record_span span_of(const struct record *record)
{
	return (struct record_span){ record->body.at - sizeof(record->header), record->header.size,
				     record->is_unpacked, record->offset };
}

enum record_status {
	RECORD_WHOLE,
	RECORD_INCOMPLETE,
	RECORD_IMPOSSIBLE, /* it claims to be smaller than its header */
};

/* Fills in the header and body of the record at the start of `bytes`, without taking it. */
static inline enum record_status record_peek(struct reader bytes, struct record *record)
{
	const void *header = read_bytes(&bytes, sizeof(record->header));

	if (!header)
		return RECORD_INCOMPLETE;
	memcpy(&record->header, header, sizeof(record->header));
	if (record->header.size < sizeof(record->header))
		return RECORD_IMPOSSIBLE;
	record->body = read_part(&bytes, record->header.size - sizeof(record->header));
	return bytes.overrun ? RECORD_INCOMPLETE : RECORD_WHOLE;
}
