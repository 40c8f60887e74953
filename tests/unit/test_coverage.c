/* The collector calls a period blind only if something ran that it could not see. */
#include "builder.h"
#include "collect/target/events.h"
#include "unit.h"

static const struct cpulist two_cpus = { .words = { 3 } };

static uint32_t caveats_of(struct events *events)
{
	cleanup(profile_deinit) struct profile profile;

	build_profile(&profile, "timer");
	events_add_caveats(events, &two_cpus, &profile);
	return profile.caveats.count;
}

static void a_target_that_ended_between_bursts_leaves_no_cpu_unsampled(void **state)
{
	struct target target = { .scope = SCOPE_TASKS, .cpus = two_cpus };
	struct events events = { .specs = &(event_specs){}, .target = &target };

	assert_int_equal(caveats_of(&events), 1);
	events_detach(&events);
	assert_int_equal(events_attach(&events, &(pid_list){}, &two_cpus), 0);
	assert_int_equal(caveats_of(&events), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_target_that_ended_between_bursts_leaves_no_cpu_unsampled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
