/*
 * Protobuf messages that follow each other are read as one, with their lists appended. So each part
 * only has its ids moved past those before it, and just one is unpacked at a time.
 */
#include "agent/pprof_join.h"

#include <endian.h>
#include <pprof.pb-c.h>
#include <stdbool.h>
#include <string.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/capture.h"

#define GZIP_WINDOW (MAX_WBITS + 16)

struct joiner {
	z_stream stream;
	struct capture output;
	uint64_t strings, mappings, locations, functions; /* how many have been written */
	int64_t start_ns, duration_ns;
};

static void free_message(Pprof__Profile **message)
{
	if (*message)
		pprof__profile__free_unpacked(*message, NULL);
}

static Pprof__Profile *unpack(struct pprof_file file)
{
	uint32_t size;

	if (file.size < sizeof(size))
		return NULL;
	/* gzip ends with the size of its contents. */
	memcpy(&size, file.bytes + file.size - sizeof(size), sizeof(size));
	size = le32toh(size);

	autofree uint8_t *bytes = xcalloc(size ?: 1, 1);
	z_stream stream = { .next_in = (uint8_t *)file.bytes,
			    .avail_in = file.size,
			    .next_out = bytes,
			    .avail_out = size };
	bool whole = inflateInit2(&stream, GZIP_WINDOW) == Z_OK &&
		     inflate(&stream, Z_FINISH) == Z_STREAM_END;

	inflateEnd(&stream);
	return whole ? pprof__profile__unpack(NULL, size, bytes) : NULL;
}

static void write_message(struct joiner *joiner, const Pprof__Profile *message, int flush)
{
	autofree uint8_t *bytes = xcalloc(pprof__profile__get_packed_size(message) + 1, 1);
	z_stream *stream = &joiner->stream;
	uint8_t buffer[1 << 14];

	stream->next_in = bytes;
	stream->avail_in = pprof__profile__pack(message, bytes);
	do {
		stream->next_out = buffer;
		stream->avail_out = sizeof(buffer);
		deflate(stream, flush);
		fwrite(buffer, 1, sizeof(buffer) - stream->avail_out, joiner->output.out);
	} while (!stream->avail_out);
}

/* 0 stands for none, among ids and among strings. */
#define SHIFT(id, by) ((id) += (id) ? (by) : 0)

static void shift_sample(const struct joiner *joiner, Pprof__Sample *sample)
{
	for (size_t i = 0; i < sample->n_locations; i++)
		SHIFT(sample->locations[i], joiner->locations);
	for (size_t i = 0; i < sample->n_labels; i++) {
		SHIFT(sample->labels[i]->key, joiner->strings);
		SHIFT(sample->labels[i]->text, joiner->strings);
	}
}

static void shift_ids(const struct joiner *joiner, Pprof__Profile *part)
{
	for (size_t i = 0; i < part->n_samples; i++)
		shift_sample(joiner, part->samples[i]);
	for (size_t i = 0; i < part->n_mappings; i++) {
		SHIFT(part->mappings[i]->id, joiner->mappings);
		SHIFT(part->mappings[i]->path, joiner->strings);
		SHIFT(part->mappings[i]->build_id, joiner->strings);
	}
	for (size_t i = 0; i < part->n_locations; i++) {
		Pprof__Location *location = part->locations[i];

		SHIFT(location->id, joiner->locations);
		SHIFT(location->mapping, joiner->mappings);
		for (size_t line = 0; line < location->n_lines; line++)
			SHIFT(location->lines[line]->function, joiner->functions);
	}
	for (size_t i = 0; i < part->n_functions; i++) {
		SHIFT(part->functions[i]->id, joiner->functions);
		SHIFT(part->functions[i]->name, joiner->strings);
		SHIFT(part->functions[i]->file, joiner->strings);
	}
}

#define COPY_LIST(to, from, list) ((to).n_##list = (from)->n_##list, (to).list = (from)->list)

static bool write_part(struct joiner *joiner, struct pprof_file file)
{
	cleanup(free_message) Pprof__Profile *part = unpack(file);
	Pprof__Profile lists = PPROF__PROFILE__INIT;

	if (!part)
		return false;
	shift_ids(joiner, part);
	COPY_LIST(lists, part, samples);
	COPY_LIST(lists, part, mappings);
	COPY_LIST(lists, part, locations);
	COPY_LIST(lists, part, functions);
	COPY_LIST(lists, part, strings);
	write_message(joiner, &lists, Z_NO_FLUSH);

	joiner->mappings += part->n_mappings;
	joiner->locations += part->n_locations;
	joiner->functions += part->n_functions;
	joiner->strings += part->n_strings;
	joiner->start_ns = joiner->start_ns ?: part->start_ns;
	joiner->duration_ns += part->duration_ns;
	return true;
}

static void shift_type(const struct joiner *joiner, Pprof__ValueType *type)
{
	SHIFT(type->name, joiner->strings);
	SHIFT(type->unit, joiner->strings);
}

/* The fields that a profile has only once. */
static bool write_header(struct joiner *joiner, struct pprof_file file)
{
	cleanup(free_message) Pprof__Profile *model = unpack(file);

	if (!model)
		return false;

	Pprof__Profile header = *model;

	header.n_samples = header.n_mappings = header.n_locations = header.n_functions = 0;
	header.start_ns = joiner->start_ns;
	header.duration_ns = joiner->duration_ns;
	for (size_t i = 0; i < header.n_value_types; i++)
		shift_type(joiner, header.value_types[i]);
	shift_type(joiner, header.period_type);
	for (size_t i = 0; i < header.n_comments; i++)
		SHIFT(header.comments[i], joiner->strings);
	SHIFT(header.default_value_type, joiner->strings);
	write_message(joiner, &header, Z_FINISH);
	return true;
}

struct pprof_file pprof_join(struct pprof_file model, const struct pprof_file *parts, size_t count)
{
	struct joiner joiner = {};
	bool whole = deflateInit2(&joiner.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;

	capture_start(&joiner.output);
	for (size_t i = 0; i < count; i++)
		whole = whole && write_part(&joiner, parts[i]);
	whole = whole && write_header(&joiner, model);
	deflateEnd(&joiner.stream);

	autofree char *bytes = capture_finish(&joiner.output);

	return (struct pprof_file){ whole ? take(bytes) : NULL, joiner.output.size };
}
