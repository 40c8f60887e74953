/* Which intervals a scrape gets. The agent's tests read the result with pprof itself. */
#include <pprof.pb-c.h>
#include <zlib.h>

#include "agent/backlog.h"
#include "base/capture.h"
#include "unit/builder.h"
#include "unit/unit.h"

/* Each interval lasts a different power of two, so a duration says which of them a result holds. */
static void add_interval(struct backlog *backlog, uint64_t duration, uint64_t now)
{
	cleanup(profile_deinit) struct profile profile;
	struct capture capture;

	build_profile(&profile, "timer");
	profile.info.duration_ns = duration;

	cleanup(report_destroy) struct report report =
		report_create(&profile, &(struct report_options){}, NULL);

	assert_int_equal(render_pprof(capture_start(&capture), &report), 0);

	autofree char *bytes = capture_finish(&capture);

	backlog_add(backlog, (struct pprof_file){ bytes, capture.size }, now);
}

static uint64_t finish(struct backlog *backlog, struct cursor *cursor, uint64_t now)
{
	struct pprof_file file = backlog_finish(backlog, cursor, now);
	uint8_t bytes[4096];
	z_stream stream = { .next_in = (uint8_t *)file.bytes,
			    .avail_in = file.size,
			    .next_out = bytes,
			    .avail_out = sizeof(bytes) };

	assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	inflateEnd(&stream);
	free(file.bytes);

	Pprof__Profile *message = pprof__profile__unpack(NULL, stream.total_out, bytes);
	uint64_t duration = message->duration_ns;

	assert_string_equal(message->strings[message->value_types[0]->name], "samples");
	pprof__profile__free_unpacked(message, NULL);
	return duration;
}

static void only_a_client_that_is_soon_back_goes_on_where_it_stopped(void **state)
{
	cleanup(backlog_deinit) struct backlog backlog;

	backlog_init(&backlog);
	add_interval(&backlog, 1, 0);

	struct cursor *cursor = backlog_begin(&backlog, "a", 0);

	add_interval(&backlog, 2, 1);
	add_interval(&backlog, 4, 2);
	assert_int_equal(finish(&backlog, cursor, 3), 2 + 4);
	add_interval(&backlog, 8, 4);
	assert_int_equal(finish(&backlog, backlog_begin(&backlog, "b", 5), 6), 0);
	assert_int_equal(finish(&backlog, backlog_begin(&backlog, "a", 7), 8), 8);
	add_interval(&backlog, 16, 9);
	cursor = backlog_begin(&backlog, "a", 8 + BACKLOG_GRACE_NS);
	assert_int_equal(finish(&backlog, cursor, 9 + BACKLOG_GRACE_NS), 0);
}

static void clients_that_look_alike_each_get_all(void **state)
{
	cleanup(backlog_deinit) struct backlog backlog;

	backlog_init(&backlog);
	add_interval(&backlog, 1, 0);

	struct cursor *first = backlog_begin(&backlog, "a", 0);
	struct cursor *second = backlog_begin(&backlog, "a", 0);

	assert_int_equal(finish(&backlog, first, 1), 0);
	add_interval(&backlog, 2, 2);
	assert_int_equal(finish(&backlog, second, 3), 2);
	add_interval(&backlog, 4, 4);
	first = backlog_begin(&backlog, "a", 5);
	second = backlog_begin(&backlog, "a", 6);
	assert_int_equal(finish(&backlog, first, 7), 2 + 4);
	assert_int_equal(finish(&backlog, second, 8), 4);
}

static void memory_is_bounded_and_a_part_is_never_given_for_the_whole(void **state)
{
	cleanup(backlog_deinit) struct backlog backlog;
	autofree char *large = xcalloc(BACKLOG_BYTES, 1);

	backlog_init(&backlog);
	add_interval(&backlog, 1, 0);

	struct cursor *cursor = backlog_begin(&backlog, "a", 0);

	backlog_add(&backlog, (struct pprof_file){ large, BACKLOG_BYTES }, 1);
	add_interval(&backlog, 2, 2);
	assert_true(backlog.bytes <= BACKLOG_BYTES);
	assert_null(backlog_finish(&backlog, cursor, 3).bytes);

	backlog_abandon(&backlog, backlog_begin(&backlog, "a", 4));
	add_interval(&backlog, 4, 5);
	add_interval(&backlog, 8, 6);
	assert_int_equal(backlog.intervals.count, 1);
	assert_int_equal(backlog.cursors.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_client_that_is_soon_back_goes_on_where_it_stopped),
		cmocka_unit_test(clients_that_look_alike_each_get_all),
		cmocka_unit_test(memory_is_bounded_and_a_part_is_never_given_for_the_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
