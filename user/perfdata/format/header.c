#include "perfdata/format/header.h"

#include <inttypes.h>

#include "base/diag.h"

#define PIPE_HEADER_BYTES 16
#define OLDEST_FILE_HEADER_BYTES 72 /* before there were features */
#define FEATURE_COUNT 256
#define MAX_SECTION_BYTES (256 << 20)
#define EVENT_UPDATE_NAME 2

enum header_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_GROUP_DESC = 17,
	FEATURE_MEM_TOPOLOGY = 22,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

struct extent {
	uint64_t offset, size;
};

/* As it is on disk, after the magic and its own size. */
struct file_header {
	uint64_t attr_size; /* with the extent of its ids */
	struct extent attrs, data, unused;
	uint8_t features[FEATURE_COUNT / 8];
};

void recording_init(struct recording *recording, FILE *file, const char *name)
{
	source_init(&recording->source, file, name);
	events_init(&recording->events);
	recording->host = host_create();
}

void recording_deinit(struct recording *recording)
{
	host_destroy(recording->host);
	events_deinit(&recording->events);
	source_deinit(&recording->source);
}

static void name_event(struct file_event *event, const char *name)
{
	if (event) {
		free(event->name);
		event->name = xstrdup(name);
	}
}

static void read_event_names(struct file_events *events, struct reader *feature)
{
	uint32_t count = read_u32(feature);
	uint32_t attr_size = read_u32(feature);

	for (uint32_t i = 0; i < count && !feature->overrun; i++) {
		read_bytes(feature, attr_size);

		uint32_t id_count = read_u32(feature);
		const char *name = read_feature_string(feature);
		struct reader ids = read_part(feature, id_count * sizeof(uint64_t));
		struct file_event *event = ids.left ? events_by_id(events, read_u64(&ids)) : NULL;

		if (!event && count == events->list.count)
			event = &events->list.items[i];
		if (!feature->overrun)
			name_event(event, name);
	}
}

static void read_groups(struct file_events *events, struct reader *feature)
{
	uint64_t next = 0; /* groups come in order, and do not overlap */

	for (uint32_t count = read_u32(feature); count && !feature->overrun; count--) {
		read_feature_string(feature);

		uint64_t leader = read_u32(feature);
		uint64_t end = leader + read_u32(feature);

		if (leader < next || end > events->list.count)
			continue;
		for (next = leader; next < end; next++)
			events->list.items[next].leader = leader;
	}
}

static const struct feature_reader {
	void (*about_host)(struct recorded_host *host, struct reader *feature);
	void (*about_events)(struct file_events *events, struct reader *feature);
} feature_readers[] = {
	[FEATURE_BUILD_ID] = { .about_host = host_read_build_ids },
	[FEATURE_HOSTNAME] = { .about_host = host_read_name },
	[FEATURE_OSRELEASE] = { .about_host = host_read_release },
	[FEATURE_ARCH] = { .about_host = host_read_architecture },
	[FEATURE_EVENT_DESC] = { .about_events = read_event_names },
	[FEATURE_CPU_TOPOLOGY] = { .about_host = host_read_cpu_topology },
	[FEATURE_NUMA_TOPOLOGY] = { .about_host = host_read_numa_topology },
	[FEATURE_GROUP_DESC] = { .about_events = read_groups },
	[FEATURE_MEM_TOPOLOGY] = { .about_host = host_read_memory_topology },
	[FEATURE_CLOCK_DATA] = { .about_host = host_read_clock },
};

static bool is_wanted(uint64_t feature)
{
	return feature < ARRAY_SIZE(feature_readers) &&
	       (feature_readers[feature].about_host || feature_readers[feature].about_events);
}

/* Damage here costs a name or a node, so it is no reason to stop. */
static void read_feature(struct recording *recording, uint64_t feature, struct reader bytes,
			 uint64_t offset)
{
	if (!is_wanted(feature) || !bytes.left)
		return;
	if (feature_readers[feature].about_host)
		feature_readers[feature].about_host(recording->host, &bytes);
	else
		feature_readers[feature].about_events(&recording->events, &bytes);
	if (bytes.overrun)
		source_damage(&recording->source, offset, "a part of the header is incomplete");
}

static void *copy_extent(struct file_source *source, struct extent extent)
{
	return extent.size <= MAX_SECTION_BYTES ? source_copy(source, extent.offset, extent.size)
						: NULL;
}

static bool has_feature(const struct file_header *header, unsigned int feature)
{
	return header->features[feature / 8] >> feature % 8 & 1;
}

/* A table of the features' extents follows the data. */
static void read_features(struct recording *recording, const struct file_header *header)
{
	struct file_source *source = &recording->source;
	uint64_t entry = header->data.offset + header->data.size;

	for (unsigned int feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!has_feature(header, feature))
			continue;

		autofree struct extent *extent = source_copy(source, entry, sizeof(*extent));

		if (!extent || extent->offset > source->size ||
		    extent->size > source->size - extent->offset) {
			source_damage(source, MIN(entry, source->size),
				      "some of the header that follows the samples is missing");
			return;
		}

		autofree void *bytes = is_wanted(feature) ? copy_extent(source, *extent) : NULL;

		if (bytes)
			read_feature(recording, feature, reader_of(bytes, extent->size),
				     extent->offset);
		entry += sizeof(*extent);
	}
}

static bool read_events(struct recording *recording, const struct file_header *header)
{
	autofree void *bytes = copy_extent(&recording->source, header->attrs);
	struct reader attrs = reader_of(bytes, bytes ? header->attrs.size : 0);
	uint64_t room = recording->source.size; /* so that events cannot all claim the same ids */

	while (attrs.left) {
		struct reader attr = read_part(&attrs, header->attr_size - sizeof(struct extent));
		struct extent extent = { .offset = read_u64(&attrs) };

		extent.size = read_u64(&attrs);

		autofree void *ids = copy_extent(&recording->source, extent);

		if (attrs.overrun || !ids || __builtin_sub_overflow(room, extent.size, &room) ||
		    !events_add(&recording->events, attr, reader_of(ids, extent.size)))
			return false;
	}
	return recording->events.list.count;
}

static int bad_header(const struct file_source *source, uint64_t offset, const char *what)
{
	return fail("%s is cut short or damaged at offset %" PRIu64
		    ": %s. Copy or record it again.",
		    source->name, MIN(offset, source->is_seekable ? source->size : offset), what);
}

/* Streams the data, as far as the header and the file's size say that there is any. */
static void select_data(struct recording *recording, const struct file_header *header)
{
	struct file_source *source = &recording->source;
	uint64_t start = header->data.offset;

	if (!header->data.size) {
		warning("%s is unfinished: perf is still writing it, or was killed. Its samples are read, but it has no build-ids or event names.",
			source->name);
		source_select(source, start, UINT64_MAX);
		return;
	}
	source_select(source, start, start + MIN(header->data.size, UINT64_MAX - 1 - start));
	if (source->end <= source->size)
		read_features(recording, header);
}

static int read_file_form(struct recording *recording, uint64_t header_size)
{
	struct file_source *source = &recording->source;
	struct file_header header = {};
	size_t known_size = MIN(header_size - PIPE_HEADER_BYTES, sizeof(header));

	if (source_make_seekable(source))
		return -1;

	autofree void *bytes = source_copy(source, PIPE_HEADER_BYTES, known_size);

	if (!bytes)
		return bad_header(source, source->size, "it ends inside its header");
	memcpy(&header, bytes, known_size);
	if (has_feature(&header, FEATURE_DIR_FORMAT))
		return fail(
			"%s is one part of a directory that `perf record --threads` wrote. Make one file of it with `perf inject -i DIRECTORY -o FILE`.",
			source->name);
	if (!read_events(recording, &header))
		return bad_header(source, header.attrs.offset, "its list of events cannot be read");
	if (header.data.offset < header_size || header.data.offset > source->size)
		return bad_header(source, header.data.offset, "its samples are not where it says");
	select_data(recording, &header);
	return 0;
}

int recording_read_header(struct recording *recording)
{
	struct file_source *source = &recording->source;

	source_fill(source);

	struct reader start = source->ahead;
	uint64_t header_size = read_u64(&start);

	if (!source_skip(source, sizeof(header_size)))
		return bad_header(source, source->offset, "it ends inside its header");
	if (header_size == PIPE_HEADER_BYTES)
		return 0;
	if (header_size < OLDEST_FILE_HEADER_BYTES)
		return bad_header(source, MAGIC_SIZE, "its header has an impossible size");
	return read_file_form(recording, header_size);
}

static void add_piped_event(struct recording *recording, const struct record *record)
{
	struct reader body = record->body, start = body;

	read_bytes(&start, sizeof(uint32_t)); /* the type */

	struct reader attr = read_part(&body, read_u32(&start) ?: PERF_ATTR_SIZE_VER0);

	if (!events_add(&recording->events, attr, body))
		source_damage(&recording->source, record->offset,
			      "an event is incomplete, or past the limit");
}

void recording_describe(struct recording *recording, const struct record *record)
{
	struct reader body = record->body;
	uint64_t kind = read_u64(&body);

	switch (record->header.type) {
	case RECORD_ATTR:
		add_piped_event(recording, record);
		break;
	case RECORD_FEATURE:
		read_feature(recording, kind, body, record->offset);
		break;
	case RECORD_BUILD_ID:
		host_add_build_id(recording->host, record);
		break;
	case RECORD_EVENT_UPDATE:
		if (kind == EVENT_UPDATE_NAME) {
			struct file_event *event =
				events_by_id(&recording->events, read_u64(&body));

			name_event(event, read_string(&body));
		}
		break;
	default:
		break;
	}
}
