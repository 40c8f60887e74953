#include "perfdata/format/stream.h"

#include <zstd.h>

#include "base/alloc.h"

#define UNPACKED_BUFFER_BYTES (192 << 10)

/* Real recordings shrink 5 to 50 times. zstd can reach 30,000, which would be hours of work. */
#define MAX_EXPANSION 2000
#define FREE_EXPANSION_BYTES (64 << 20)

struct stream {
	struct file_source *source;
	stream_handler *handle;
	void *context;
	/* All compressed records are one zstd stream, and a record may span two of them. */
	ZSTD_DStream *zstd;
	uint8_t *unpacked;
	size_t unpacked_size;
	uint64_t allowance; /* bytes that may yet be unpacked */
};

static void stream_deinit(struct stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	free(stream->unpacked);
}

static bool stop(struct stream *stream, uint64_t offset, const char *why)
{
	source_damage(stream->source, offset, why);
	return false;
}

static bool is_compressed(const struct record *record)
{
	return record->header.type == RECORD_COMPRESSED ||
	       record->header.type == RECORD_COMPRESSED2;
}

/* `bytes` begin with the record. Gives how many of them were taken, or 0 to stop. */
static size_t hand_over(struct stream *stream, const struct record *record, struct reader bytes)
{
	read_bytes(&bytes, record->header.size);
	return stream->handle(stream->context, record, bytes);
}

/* Hands over the whole records that have been unpacked, and keeps the rest. */
static bool drain_unpacked(struct stream *stream, uint64_t offset)
{
	struct reader bytes = reader_of(stream->unpacked, stream->unpacked_size);
	struct record record = { .offset = offset, .is_unpacked = true };
	enum record_status status;

	while ((status = record_peek(bytes, &record)) == RECORD_WHOLE && !is_compressed(&record)) {
		size_t taken = hand_over(stream, &record, bytes);

		if (!taken)
			return false;
		read_bytes(&bytes, taken);
	}
	if (status != RECORD_INCOMPLETE)
		return stop(stream, offset, "a compressed record holds an impossible one");
	memmove(stream->unpacked, bytes.at, bytes.left);
	stream->unpacked_size = bytes.left;
	return true;
}

static bool unpack(struct stream *stream, const struct record *record)
{
	struct reader packed = record->body;

	if (record->header.type == RECORD_COMPRESSED2) {
		uint64_t unpadded_size = read_u64(&packed);

		packed = read_part(&packed, unpadded_size);
	}
	if (!stream->unpacked) {
		stream->zstd = ZSTD_createDStream();
		stream->unpacked = xcalloc(UNPACKED_BUFFER_BYTES, 1);
	}
	if (packed.overrun || !stream->zstd)
		return stop(stream, record->offset, "a compressed record does not unpack");
	stream->allowance += MAX_EXPANSION * packed.left;

	ZSTD_inBuffer in = { packed.at, packed.left, 0 };
	ZSTD_outBuffer out = { stream->unpacked, UNPACKED_BUFFER_BYTES, 0 };

	while (in.pos < in.size || out.pos == out.size) {
		out.pos = stream->unpacked_size;
		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &in)))
			return stop(stream, record->offset, "a compressed record does not unpack");
		if (__builtin_sub_overflow(stream->allowance, out.pos - stream->unpacked_size,
					   &stream->allowance))
			return stop(stream, record->offset,
				    "it unpacks to more than the limit of 2,000 times its size");
		stream->unpacked_size = out.pos;
		if (!drain_unpacked(stream, record->offset))
			return false;
	}
	return true;
}

/* The bytes that follow a record and that its header does not count. */
static uint64_t payload_size(const struct record *record)
{
	struct reader body = record->body;

	if (record->header.type == RECORD_AUXTRACE)
		return read_u64(&body);
	return record->header.type == RECORD_TRACING_DATA ? read_u32(&body) : 0;
}

static bool take_record(struct stream *stream, const struct record *record)
{
	uint64_t payload = payload_size(record);
	size_t taken = record->header.size;

	if (!is_compressed(record))
		taken = hand_over(stream, record, stream->source->ahead);
	else if (!unpack(stream, record))
		return false;
	if (!taken)
		return false;
	read_bytes(&stream->source->ahead, taken);
	stream->source->offset += taken;
	if (payload && !source_skip(stream->source, payload))
		return stop(stream, record->offset, "it ends inside trace data");
	return true;
}

void stream_records(struct file_source *source, stream_handler *handle, void *context)
{
	cleanup(stream_deinit) struct stream stream = {
		.source = source,
		.handle = handle,
		.context = context,
		.allowance = FREE_EXPANSION_BYTES,
	};
	enum record_status status;

	do {
		struct record record = { .offset = source->offset };

		status = record_peek(source->ahead, &record);
		if (status == RECORD_WHOLE && !take_record(&stream, &record))
			return;
	} while (status == RECORD_WHOLE || (status == RECORD_INCOMPLETE && source_fill(source)));

	if (status == RECORD_IMPOSSIBLE)
		stop(&stream, source->offset, "a record has an impossible size");
	else if (source->ahead.left || stream.unpacked_size)
		stop(&stream, source->offset, "it ends inside a record");
	else if (source->end != UINT64_MAX && source->offset < source->end)
		stop(&stream, source->offset, "it ends before its last record");
}
