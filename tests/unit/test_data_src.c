#include "base/alloc.h"
#include "data_src.h"
#include "unit/unit.h"

#include <linux/perf_event.h>

#define M(counter) MEM_BIT(MEM_##counter)
#define S PERF_MEM_S
#define LOAD_HIT (S(OP, LOAD) | S(LVL, HIT))
#define REMOTE S(REMOTE, REMOTE)
#define ADDRESS 0x1000

struct reading {
	uint64_t data_src;
	uint32_t counters; /* besides MEM_RECORDS */
};

static void check_readings(const struct reading *readings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_equal(mem_classify(readings[i].data_src, ADDRESS),
				 readings[i].counters | M(RECORDS));
}

static void values_from_intel_cpus_read_as_in_perf(void **state)
{
	static const struct reading readings[] = {
		{ 0x1e05080144, M(STORES) | M(STORE_L1_HIT) },
		{ 0x1e05080184, M(STORES) | M(STORE_L1_MISS) },
		{ 0x10268100142, M(LOADS) | M(LOAD_L1) },
		{ 0x1026a100142, M(LOADS) | M(LOAD_L1) | M(LOCKED) },
		{ 0x11868100242, M(LOADS) | M(LOAD_FILL_BUFFER) },
		{ 0x10468100442, M(LOADS) | M(LOAD_L2) },
		{ 0x11a68201042, M(LOADS) | M(DRAM_LOCAL) | M(LOAD_SHARED) },
		{ 0x10668800842, M(LOADS) | M(HITM_LOCAL) },
		{ 0x1066a800842, M(LOADS) | M(HITM_LOCAL) | M(LOCKED) },
		{ 0x10668200842, M(LOADS) | M(LOAD_LLC) },
		{ 0x1066a400842, M(LOADS) | M(LOAD_LLC) | M(LOCKED) },
		{ 0x10668080082, M(LOADS) | M(LOAD_MISS) },
		{ 0x11e68140042, M(LOADS) | M(LOAD_UNCACHED) },
	};

	check_readings(readings, ARRAY_SIZE(readings));
}

static void remote_accesses_keep_perfs_double_counts(void **state)
{
	static const struct reading readings[] = {
		{ LOAD_HIT | REMOTE | S(SNOOP, HITM),
		  M(LOADS) | M(HITM_REMOTE) | M(DRAM_REMOTE) | M(LOAD_EXCLUSIVE) },
		{ LOAD_HIT | REMOTE | S(SNOOPX, FWD),
		  M(LOADS) | M(DRAM_REMOTE) | M(LOAD_EXCLUSIVE) },
		{ LOAD_HIT | S(LVL, L3) | S(LVL, REM_CCE1) | S(SNOOP, HITM),
		  M(LOADS) | M(HITM_LOCAL) | M(HITM_REMOTE) },
		{ LOAD_HIT | S(LVL, REM_CCE1) | REMOTE | S(HOPS, 0) | S(SNOOP, HITM),
		  M(LOADS) | M(HITM_REMOTE) },
		{ LOAD_HIT | S(LVL, REM_CCE2) | S(SNOOP, HIT), M(LOADS) | M(REMOTE_HIT) },
		{ LOAD_HIT | S(LVL, REM_CCE1) | S(SNOOPX, PEER),
		  M(LOADS) | M(REMOTE_HIT) | M(PEER_REMOTE) },
		{ LOAD_HIT | S(LVL, L2) | S(SNOOPX, PEER) | S(BLK, DATA),
		  M(LOADS) | M(LOAD_L2) | M(PEER_LOCAL) | M(BLOCKED_DATA) },
	};

	check_readings(readings, ARRAY_SIZE(readings));
}

static void transfers_that_perf_misses_are_counted(void **state)
{
	static const struct reading readings[] = {
		/* Lion Cove; a store from Golden Cove on; Zen 3. */
		{ S(OP, LOAD) | S(LVL, MISS) | S(LVL, L3) | S(SNOOP, HITM),
		  M(LOADS) | M(LOAD_MISS) | M(TRANSFER) },
		{ S(OP, STORE) | S(LVL, HIT) | S(LVL, L3) | S(SNOOP, HITM),
		  M(STORES) | M(TRANSFER) },
		{ LOAD_HIT | S(LVL, L3) | S(LVL, REM_CCE1) | S(SNOOP, NA),
		  M(LOADS) | M(LOAD_LLC) | M(TRANSFER) },
	};

	check_readings(readings, ARRAY_SIZE(readings));
}

static void samples_without_an_address_or_operation_stop_early(void **state)
{
	assert_int_equal(mem_classify(0x1066a800842, 0),
			 M(RECORDS) | M(LOCKED) | M(LOADS) | M(LOAD_NO_ADDRESS));
	assert_int_equal(mem_classify(0x1e05080144, 0),
			 M(RECORDS) | M(STORES) | M(STORE_NO_ADDRESS));
	assert_int_equal(mem_classify(S(OP, NA) | S(SNOOP, HITM), ADDRESS),
			 M(RECORDS) | M(UNPARSED));
}

static void a_locked_access_reads_and_writes(void **state)
{
	assert_int_equal(mem_access_kind(M(LOADS)), ACCESS_LOAD);
	assert_int_equal(mem_access_kind(M(STORES)), ACCESS_STORE);
	assert_int_equal(mem_access_kind(M(LOADS) | M(LOCKED)), ACCESS_RMW);
	assert_int_equal(mem_access_kind(M(UNPARSED) | M(LOCKED)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_from_intel_cpus_read_as_in_perf),
		cmocka_unit_test(remote_accesses_keep_perfs_double_counts),
		cmocka_unit_test(transfers_that_perf_misses_are_counted),
		cmocka_unit_test(samples_without_an_address_or_operation_stop_early),
		cmocka_unit_test(a_locked_access_reads_and_writes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
