/* The collector calls a period blind only if something ran that it could not see. */
#include "builder.h"
#include "collect/confinement.h"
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

/* Ends a period with so many samples of threads that are pinned to each CPU. */
static bool is_confined(struct confinement *confinement, uint64_t first, uint64_t second)
{
	cleanup(profile_deinit) struct profile profile;

	build_profile(&profile, "timer");
	profile.info.fates[FATE_PRIVATE] = first + second;
	while (confinement->samples.count < 2)
		vec_push(&confinement->samples, 0);
	confinement->samples.items[0] += first;
	confinement->samples.items[1] += second;
	confinement_add_caveat(confinement, &(struct target){ .scope = SCOPE_TASKS }, &two_cpus,
			       &profile);
	return profile.caveats.count;
}

static void the_pinned_thread_that_ends_last_is_not_a_confined_target(void **state)
{
	struct confinement confinement = {};

	assert_false(is_confined(&confinement, 1000, 1000));
	assert_false(is_confined(&confinement, 1000, 0));
	for (int i = 0; i < 3; i++)
		is_confined(&confinement, 1000, 0);
	assert_true(is_confined(&confinement, 1000, 0));
	vec_free(&confinement.samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_target_that_ended_between_bursts_leaves_no_cpu_unsampled),
		cmocka_unit_test(the_pinned_thread_that_ends_last_is_not_a_confined_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
