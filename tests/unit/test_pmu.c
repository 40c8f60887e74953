/* PMU discovery and event attributes, on sysfs trees like those of real CPUs. */
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "unit/unit.h"

#include "base/alloc.h"
#include "collect/pmu/pmu_plan.h"

static const struct collect_options defaults;
static const struct collect_options with_paths = { .contents = CONTENT_PATHS };

static int make_root(void **state)
{
	*state = mkdtemp(xstrdup("/tmp/bpfc2c-sysfs-XXXXXX"));
	return !*state;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static int remove_root(void **state)
{
	autofree char *root = *state;

	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *root, const char *pmu, const char *name, const char *text)
{
	autofree char *path = xasprintf("%s/%s/%s", root, pmu, name);
	autofclose FILE *file = NULL;

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
}

static void put_intel(const char *root, const char *pmu, const char *type)
{
	put(root, pmu, "type", type);
	put(root, pmu, "format/event", "config:0-7");
	put(root, pmu, "format/umask", "config:8-15");
	put(root, pmu, "format/ldlat", "config1:0-15");
	put(root, pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
	put(root, pmu, "events/mem-stores", "event=0xd0,umask=0x82");
	put(root, pmu, "caps/branches", "32");
}

static void put_hybrid(const char *root)
{
	put_intel(root, "cpu_core", "4");
	put(root, "cpu_core", "cpus", "0-7");
	put(root, "cpu_core", "events/mem-loads-aux", "event=0x03,umask=0x82");
	put_intel(root, "cpu_atom", "10");
	put(root, "cpu_atom", "cpus", "8-11");
	put(root, "cpu_atom", "events/mem-loads", "event=0xd0,umask=0x5,ldlat=3");
}

static void put_amd(const char *root)
{
	put(root, "cpu", "type", "4");
	put(root, "cpu", "format/event", "config:0-7,32-35");
	put(root, "cpu", "caps/branches", "16");
	put(root, "ibs_op", "type", "11");
}

static void test_intel_loads_and_stores(void **state)
{
	struct collect_options options = { .load_latency = 64, .exclude_kernel = true };
	struct pmu_plan plan;

	put_intel(*state, "cpu", "4");
	assert_int_equal(pmu_plan_memory(&plan, *state, &options), PLAN_READY);
	assert_string_equal(plan.engine, "pebs");
	assert_int_equal(plan.count, 2);
	assert_string_equal(plan.events[0].name, "cpu/mem-loads,ldlat=64/");
	assert_int_equal(plan.events[0].attr.config, 0x01cd);
	assert_int_equal(plan.events[0].attr.config1, 64); /* not 64 | 3 */
	assert_int_equal(plan.events[1].attr.config, 0x82d0);
	assert_int_equal(plan.events[1].attr.config1, 0);
	for (size_t i = 0; i < plan.count; i++) {
		const struct perf_event_attr *attr = &plan.events[i].attr;

		assert_int_equal(attr->type, 4);
		assert_int_equal(attr->precise_ip, 2);
		assert_true(attr->disabled && attr->exclude_kernel && !attr->exclude_user);
		assert_false(attr->sample_type & PERF_SAMPLE_BRANCH_STACK);
		assert_false(plan.events[i].has_leader || plan.events[i].some_cpus);
	}
	options.load_latency = 1 << 16;
	assert_int_equal(pmu_plan_memory(&plan, *state, &options), PLAN_BAD_LATENCY);
}

static void test_no_event_allows_large_pebs(void **state)
{
	const struct collect_options *const variants[] = { &defaults, &with_paths };
	struct pmu_plan plan;

	put_hybrid(*state);
	for (size_t variant = 0; variant < ARRAY_SIZE(variants); variant++) {
		assert_int_equal(pmu_plan_memory(&plan, *state, variants[variant]), PLAN_READY);
		assert_int_equal(plan.count, 4);
		for (size_t i = 0; i < plan.count; i++) {
			assert_int_equal(plan.events[i].attr.wakeup_events, 1);
			assert_false(plan.events[i].attr.watermark);
		}
	}
}

static void test_hybrid_cores_differ(void **state)
{
	struct pmu_plan plan;

	put_hybrid(*state);
	assert_int_equal(pmu_plan_memory(&plan, *state, &defaults), PLAN_READY);
	assert_true(plan.events[0].has_leader);
	assert_int_equal(plan.events[0].leader.type, 4);
	assert_int_equal(plan.events[0].leader.config, 0x8203);
	assert_int_equal(plan.events[0].leader.sample_period, 0);
	assert_int_equal(plan.events[0].cpus.words[0], 0xff);
	assert_false(plan.events[1].has_leader || plan.events[2].has_leader);
	assert_int_equal(plan.events[2].attr.type, 10);
	assert_int_equal(plan.events[2].attr.config, 0x05d0);
	assert_int_equal(plan.events[2].cpus.words[0], 0xf00);

	assert_int_equal(pmu_plan_branches(&plan, *state, &defaults), PLAN_READY);
	assert_int_equal(plan.count, 2);
	assert_int_equal(plan.events[1].attr.type, PERF_TYPE_HARDWARE);
	assert_int_equal(plan.events[1].attr.config, 10ULL << 32 | PERF_COUNT_HW_CPU_CYCLES);

	/* With all of its cores offline, a PMU stays in sysfs. */
	put(*state, "cpu_atom", "cpus", "");
	assert_int_equal(pmu_plan_memory(&plan, *state, &defaults), PLAN_READY);
	assert_int_equal(plan.count, 2);
}

static void test_paths_need_branch_records(void **state)
{
	struct pmu_plan plan;

	put_intel(*state, "cpu", "4");
	assert_int_equal(pmu_plan_memory(&plan, *state, &with_paths), PLAN_READY);
	assert_int_equal(plan.depth, 32);
	assert_int_equal(plan.events[0].attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY);
	assert_int_equal(plan.events[1].attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY);

	put(*state, "cpu", "caps/branches", "0");
	assert_int_equal(pmu_plan_memory(&plan, *state, &with_paths), PLAN_READY);
	assert_false(plan.events[0].attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
	assert_int_equal(pmu_plan_branches(&plan, *state, &defaults), PLAN_NO_FEATURE);
}

static void test_ibs_takes_no_exclusions(void **state)
{
	struct collect_options options = { .exclude_kernel = true, .contents = CONTENT_PATHS };
	const struct perf_event_attr *attr;
	struct pmu_plan plan;

	put_amd(*state);
	assert_int_equal(pmu_plan_memory(&plan, *state, &options), PLAN_READY);
	attr = &plan.events[0].attr;
	assert_string_equal(plan.engine, "ibs");
	assert_int_equal(plan.count, 1);
	assert_int_equal(attr->type, 11);
	assert_false(attr->exclude_kernel || attr->exclude_guest || attr->precise_ip);
	assert_false(attr->config1 || attr->sample_type & PERF_SAMPLE_BRANCH_STACK);

	options.load_latency = 256;
	assert_int_equal(pmu_plan_memory(&plan, *state, &options), PLAN_BAD_LATENCY);
	put(*state, "ibs_op", "format/ldlat", "config1:0-11");
	assert_int_equal(pmu_plan_memory(&plan, *state, &options), PLAN_READY);
	assert_int_equal(attr->config1, 256);
	options.load_latency = 30;
	assert_int_equal(pmu_plan_memory(&plan, *state, &options), PLAN_BAD_LATENCY);
}

static void test_amd_branch_records(void **state)
{
	struct collect_options options = { .branch_filter = PERF_SAMPLE_BRANCH_USER };
	struct pmu_plan plan;
	const struct perf_event_attr *attr = &plan.events[0].attr;

	put_amd(*state);
	assert_int_equal(pmu_plan_branches(&plan, *state, &options), PLAN_READY);
	assert_true(attr->type == PERF_TYPE_HARDWARE && attr->freq);
	assert_int_equal(attr->branch_sample_type,
			 PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY);

	put(*state, "cpu", "events/branch-brs", "event=0xc4");
	options.frequency = UINT32_MAX;
	assert_int_equal(pmu_plan_branches(&plan, *state, &options), PLAN_READY);
	assert_true(attr->type == 4 && attr->config == 0xc4);
	assert_true(!attr->freq && attr->sample_period > 16);
	options.branch_filter = PERF_SAMPLE_BRANCH_COND;
	assert_int_equal(pmu_plan_branches(&plan, *state, &options), PLAN_BAD_FILTER);
}

static void test_virtual_machines(void **state)
{
	struct pmu_plan plan;

	assert_int_equal(pmu_plan_memory(&plan, *state, &defaults), PLAN_NO_PMU);
	assert_int_equal(pmu_plan_branches(&plan, *state, &defaults), PLAN_NO_PMU);
	put(*state, "cpu", "type", "4");
	assert_int_equal(pmu_plan_memory(&plan, *state, &defaults), PLAN_NO_FEATURE);
}

static void test_fields_and_events(void **state)
{
	static const char *const broken[] = { "", "event=", "event=?", "event=0x1000", "other=1" };
	struct perf_event_attr attr = {};
	struct pmu pmu;

	put_amd(*state);
	put(*state, "cpu", "format/edge", "config:18");
	put(*state, "cpu", "events/wide", "event=0x1c2,edge");
	assert_true(pmu_find(&pmu, *state, "cpu"));
	assert_true(pmu_set_event(&pmu, "wide", &attr));
	assert_int_equal(attr.config, 1ULL << 32 | 1 << 18 | 0xc2);

	for (size_t i = 0; i < ARRAY_SIZE(broken); i++) {
		put(*state, "cpu", "events/broken", broken[i]);
		assert_false(pmu_set_event(&pmu, "broken", &attr));
		put(*state, "cpu", "format/broken", broken[i]);
		assert_false(pmu_set_field(&pmu, "broken", 1, &attr));
	}
}

#define SYSFS_TEST(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SYSFS_TEST(test_intel_loads_and_stores),
		SYSFS_TEST(test_no_event_allows_large_pebs),
		SYSFS_TEST(test_hybrid_cores_differ),
		SYSFS_TEST(test_paths_need_branch_records),
		SYSFS_TEST(test_ibs_takes_no_exclusions),
		SYSFS_TEST(test_amd_branch_records),
		SYSFS_TEST(test_virtual_machines),
		SYSFS_TEST(test_fields_and_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
