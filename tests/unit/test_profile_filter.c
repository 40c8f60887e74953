#include "base/clock.h"
#include "builder.h"
#include "profile/filter.h"
#include "profile/timeline.h"
#include "unit.h"

/* Two processes, in two cgroups and on two CPUs, each with a line of its own. */
static void build_two(struct profile *profile)
{
	build_profile(profile, "timer");

	uint32_t event =
		table_id(&profile->events, .name = profile_string(profile, "cs"), .samples = 30);

	for (uint32_t i = 1; i <= 2; i++) {
		uint32_t code = build_code(profile, 16 * i, NULL);
		uint32_t access = build_access(profile, .line = build_line(profile, 64 * i, NULL),
					       .code = code, .pid = i, .cpu = i,
					       .cgroup = i == 1 ? "/web/a" : "/web2",
					       .samples = 10 * i, .handoffs = 10 * i);

		table_id(&profile->sites, .code = code);
		table_id(&profile->hits, .code = code, .task = profile->accesses.rows[access].task,
			 .event = event, .samples = 10 * i);
	}
}

static void test_each_target_keeps_its_rows(void **state)
{
	const struct profile_filter filters[] = {
		{ .pids = (pid_t[]){ 1, 7 }, .pid_count = 2 },
		{ .cgroup = "web" },
		{ .cgroup = "/sys/fs/cgroup/web/a/" },
		{ .cpus = "0-1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		cleanup(profile_deinit) struct profile profile;

		build_two(&profile);
		assert_true(profile_filter(&profile, &filters[i]));
		assert_int_equal(profile.lines.count, 1);
		assert_int_equal(profile.lines.rows[1].address, 64);
		assert_int_equal(profile.sites.count, 1);
		assert_int_equal(profile.caveats.count, 1);
		assert_int_equal(profile.events.rows[profile.hits.rows[1].event].samples,
				 filters[i].cpus ? 30 : 10);
	}
}

static void test_privilege_levels(void **state)
{
	cleanup(profile_deinit) struct profile profile;

	build_two(&profile);
	assert_false(profile_filter(&profile, &(struct profile_filter){ .exclude_kernel = true }));
	assert_true(profile_filter(&profile, &(struct profile_filter){ .exclude_user = true }));
	assert_int_equal(profile.accesses.count + profile.sites.count + profile.hits.count, 0);
}

static void test_moments_are_added_once(void **state)
{
	cleanup(profile_deinit) struct profile profile;

	build_two(&profile);
	profile.info.start_ns = NS_PER_S;
	profile_add_timeline(&profile);
	profile_add_timeline(&profile);
	assert_int_equal(profile.timeline.count, 3);
	table_for_each(id, &profile.timeline) {
		const struct timeline_point *moment = &profile.timeline.rows[id];

		assert_int_equal(moment->samples, moment->line ? 10 * moment->line : 30);
		assert_int_equal(moment->duration_ms, 2000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_target_keeps_its_rows),
		cmocka_unit_test(test_privilege_levels),
		cmocka_unit_test(test_moments_are_added_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
