/* What a pprof profile gives away. The end-to-end tests read it with pprof itself. */
#include <pprof.pb-c.h>
#include <zlib.h>

#include "unit/builder.h"
#include "unit/unit.h"

#define KERNEL_IP 0xffffffff81234567

static Pprof__Profile *round_trip(const struct profile *profile, struct report_options options)
{
	autofclose FILE *file = tmpfile();
	cleanup(report_destroy) struct report report = report_create(profile, &options, NULL);
	uint8_t bytes[4096];

	assert_int_equal(render_pprof(file, &report), 0);
	rewind(file);

	gzFile packed = gzdopen(dup(fileno(file)), "r");
	int size = gzread(packed, bytes, sizeof(bytes));

	assert_false(gzdirect(packed));
	assert_int_equal(gzclose(packed), Z_OK);
	return pprof__profile__unpack(NULL, size, bytes);
}

static void addresses_can_be_hidden(void **state)
{
	struct profile profile;

	build_profile(&profile, "timer");

	uint32_t kernel = table_id(&profile.dsos, .name = profile_string(&profile, "[kernel]"),
				   .kind = DSO_KERNEL);

	table_id(&profile.hits, .event = 1, .samples = 1,
		 .code = table_id(&profile.codes, .offset = KERNEL_IP, .dso = kernel, .kernel = 1,
				  .ip = KERNEL_IP));
	for (int hide = 0; hide < 2; hide++) {
		Pprof__Profile *message =
			round_trip(&profile, (struct report_options){ .view = VIEW_PROFILE,
								      .hide_addresses = hide });

		assert_int_equal(message->n_locations, 1);
		assert_int_equal(message->locations[0]->address, hide ? 0 : KERNEL_IP);
		assert_int_equal(message->mappings[0]->limit, hide ? 1 : KERNEL_IP + 1);
		pprof__profile__free_unpacked(message, NULL);
	}
	profile_deinit(&profile);
}

static void every_view_of_an_empty_profile_is_valid(void **state)
{
	struct profile profile;

	build_profile(&profile, "timer");
	for (enum view view = VIEW_CACHELINES; view <= VIEW_ANNOTATE; view++) {
		Pprof__Profile *message =
			round_trip(&profile, (struct report_options){ .view = view });

		assert_int_equal(message->n_samples, 0);
		assert_true(message->n_value_types > 0);
		assert_string_equal(message->strings[0], "");
		pprof__profile__free_unpacked(message, NULL);
	}
	profile_deinit(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_can_be_hidden),
		cmocka_unit_test(every_view_of_an_empty_profile_is_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
