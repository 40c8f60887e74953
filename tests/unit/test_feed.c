#include "unit/unit.h"

#include "perfdata/format/feed.h"
#include "unit/messages.h"

#define CPUS 3
/* Enough for a second thread, and for a round that has to be read twice. */
#define MANY_PER_CPU 3000
#define FEW_PER_CPU 100

struct sample {
	struct perf_event_header header;
	uint64_t time;
	uint8_t padding[1008];
};

struct pipe_header {
	uint64_t size;
	struct perf_event_header header;
	struct perf_event_attr attr;
};

enum change {
	UNCHANGED,
	SHRINKS,
	IS_OVERWRITTEN
};

/* A recording. It changes when the reader comes back for its second half. */
struct fake_file {
	uint8_t *bytes;
	size_t size, at;
	enum change change;
	uint64_t samples, last_time, stop_after;
	bool in_order;
};

static ssize_t read_fake(void *cookie, char *into, size_t size)
{
	struct fake_file *file = cookie;

	size = MIN(size, file->size - MIN(file->at, file->size));
	memcpy(into, file->bytes + file->at, size);
	file->at += size;
	return size;
}

static int seek_fake(void *cookie, off64_t *offset, int whence)
{
	struct fake_file *file = cookie;

	*offset += whence == SEEK_END ? file->size : whence == SEEK_CUR ? file->at : 0;
	if (file->at == file->size && *offset > 1 << 20 && (size_t)*offset < file->size / 4 * 3) {
		enum change change = take_or(file->change, UNCHANGED);

		if (change == SHRINKS)
			file->size /= 2;
		else if (change == IS_OVERWRITTEN)
			memset(file->bytes, 0, file->size);
	}
	file->at = *offset;
	return 0;
}

static bool count_record(void *context, const struct record *record)
{
	struct fake_file *file = context;
	struct reader body = record->body;
	uint64_t time = read_u64(&body);

	if (record->header.type != PERF_RECORD_SAMPLE)
		return true;
	file->in_order &= take_or(file->last_time, time) < time;
	return ++file->samples != file->stop_after;
}

static struct fake_file feed(size_t rounds, size_t per_cpu, enum change change, uint64_t stop_after)
{
	struct pipe_header start = {
		.size = 16,
		.header = { RECORD_ATTR, .size = sizeof(start.header) + sizeof(start.attr) },
		.attr = { .size = sizeof(start.attr), .sample_type = PERF_SAMPLE_TIME },
	};
	size_t per_round = CPUS * per_cpu + 1;
	size_t size = sizeof(start) + rounds * per_round * sizeof(struct sample);
	autofree uint8_t *bytes = xcalloc(size, 1);
	struct sample *samples = mempcpy(bytes, &start, sizeof(start));
	struct fake_file file = {
		bytes, size, 0, change, .stop_after = stop_after, .in_order = true
	};
	autofclose FILE *stream = fopencookie(
		&file, "r", (cookie_io_functions_t){ .read = read_fake, .seek = seek_fake });
	cleanup(recording_deinit) struct recording recording;

	/* Each round overlaps the one before it by half. */
	for (size_t i = 0; i < rounds * per_round; i++) {
		size_t round = i / per_round, at = i % per_round;
		uint64_t tick = round * per_cpu / 2 + at % per_cpu;

		samples[i].header.type =
			at < CPUS * per_cpu ? PERF_RECORD_SAMPLE : RECORD_FINISHED_ROUND;
		samples[i].header.size = sizeof(*samples);
		samples[i].time = 1 + (tick * CPUS + at / per_cpu) * 2 + round % 2;
	}
	capture_messages();
	recording_init(&recording, stream, "fake");
	assert_int_equal(recording_read_header(&recording), 0);
	feed_records(&recording, count_record, &file);
	assert_true(file.in_order);
	return file;
}

static void every_record_comes_in_order_with_or_without_a_thread(void **state)
{
	assert_int_equal(feed(4, FEW_PER_CPU, UNCHANGED, 0).samples, 4 * CPUS * FEW_PER_CPU);
	assert_int_equal(feed(4, MANY_PER_CPU, UNCHANGED, 0).samples, 4 * CPUS * MANY_PER_CPU);
	assert_string_equal(captured_messages(), "");
}

static void nothing_follows_a_stop(void **state)
{
	assert_int_equal(feed(4, FEW_PER_CPU, UNCHANGED, 7).samples, 7);
	assert_int_equal(feed(4, MANY_PER_CPU, UNCHANGED, 7).samples, 7);
}

static void a_file_that_changes_gives_a_part_and_a_warning(void **state)
{
	for (enum change change = SHRINKS; change <= IS_OVERWRITTEN; change++) {
		assert_in_range(feed(1, MANY_PER_CPU, change, 0).samples, MANY_PER_CPU,
				CPUS * MANY_PER_CPU - 1);
		assert_message(FILE_CHANGED);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_record_comes_in_order_with_or_without_a_thread),
		cmocka_unit_test(nothing_follows_a_stop),
		cmocka_unit_test(a_file_that_changes_gives_a_part_and_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
