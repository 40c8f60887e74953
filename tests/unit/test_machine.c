/* Address spaces by process and time, and the identity of lines. */
#include "unit.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "symbols/machine/machine_private.h"

#define PAGE 4096ULL

struct world {
	struct machine *machine;
	struct profile profile;
};

static int begin(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));

	world->machine = machine_create(&(struct machine_options){});
	profile_init(&world->profile);
	return 0;
}

static int end(void **state)
{
	autofree struct world *world = *state;

	machine_destroy(world->machine);
	profile_deinit(&world->profile);
	return 0;
}

static void map(struct world *world, uint32_t pid, uint64_t time, uint64_t page, uint64_t pages,
		uint64_t inode)
{
	machine_mmap(world->machine, pid, time,
		     &(struct mapping){ page * PAGE, (page + pages) * PAGE, .inode = inode,
					.prot = PROT_EXEC, .path = "/no/such/file" });
}

enum {
	PIDS = 4,
	PAGES = 24,
	STEPS = 200
};

/* What one page holds, in the plain model. */
struct page {
	uint64_t inode, offset;
};

static void change_at_random(struct world *world, struct page now[PIDS][PAGES], uint64_t time,
			     uint64_t *seed)
{
	uint32_t pid = random_below(seed, PIDS), parent = (pid + 1) % PIDS;
	uint64_t first = random_below(seed, PAGES),
		 pages = 1 + random_below(seed, PAGES - first) / 2;

	switch (random_below(seed, 12)) {
	case 0:
		machine_exec(world->machine, pid, time);
		memset(now[pid], 0, sizeof(now[pid]));
		break;
	case 1:
		machine_exit(world->machine, pid, time);
		machine_fork(world->machine, pid, parent, time);
		memcpy(now[pid], now[parent], sizeof(now[pid]));
		break;
	default:
		map(world, pid, time, first, pages, time);
		for (uint64_t i = 0; i < pages; i++)
			now[pid][first + i] = (struct page){ time, i * PAGE };
	}
}

static void check_moment(struct world *world, struct page then[PIDS][PAGES], uint64_t time)
{
	for (uint32_t pid = 0; pid < PIDS; pid++) {
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *found =
				machine_find(world->machine, pid, time, page * PAGE);

			assert_int_equal(found ? found->inode : 0, then[pid][page].inode);
			if (found)
				assert_int_equal(found->offset + page * PAGE - found->start,
						 then[pid][page].offset);
		}
	}
}

static void history_matches_a_plain_model(void **state)
{
	static struct page model[STEPS][PIDS][PAGES];

	for (uint64_t round = 0; round < 20; round++) {
		uint64_t seed = round, horizon = random_below(&seed, STEPS);

		begin(state);
		for (uint64_t time = 1; time < STEPS; time++) {
			memcpy(model[time], model[time - 1], sizeof(model[time]));
			change_at_random(*state, model[time], time, &seed);
		}
		for (uint64_t time = 0; time < STEPS; time++)
			check_moment(*state, model[time], time);
		machine_expire(((struct world *)*state)->machine, horizon);
		for (uint64_t time = horizon; time < STEPS; time++)
			check_moment(*state, model[time], time);
		end(state);
	}
}

/* Copying the mappings at each fork would take two billion of them. */
static void many_mappings_and_many_children(void **state)
{
	struct world *world = *state;
	uint64_t time = 0;

	for (uint64_t i = 0; i < 100000; i++)
		map(world, 1, ++time, 2 * i, 1, 1);
	for (uint32_t pid = 2; pid < 20002; pid++) {
		machine_fork(world->machine, pid, 1, ++time);
		map(world, pid, ++time, 2 * pid, 1, 2);
		machine_exit(world->machine, pid, ++time);
	}
	assert_int_equal(machine_find(world->machine, 500, time, 1000 * PAGE)->inode, 2);
	assert_int_equal(machine_find(world->machine, 500, time, 1002 * PAGE)->inode, 1);
	assert_int_equal(machine_find(world->machine, 1, time, 1000 * PAGE)->inode, 1);
	machine_expire(world->machine, time + 1);
	assert_int_equal(HASH_COUNT(world->machine->processes), 1);
	assert_int_equal(HASH_COUNT(world->machine->images.by_key), 1);
}

static void anonymous_churn_keeps_no_history(void **state)
{
	struct world *world = *state;

	for (uint64_t time = 1; time < 1000; time++)
		machine_mmap(world->machine, 1, time,
			     &(struct mapping){ PAGE, (2 + time % 7) * PAGE, .offset = time,
						.path = "//anon" });
	assert_int_equal(machine_process(world->machine, 1)->versions.count, 1);
}

static void line_identity(void **state)
{
	struct world *world = *state;
	struct machine *machine = world->machine;
	struct profile *profile = &world->profile;
	struct mapping shared = { PAGE, 9 * PAGE, .inode = 5, .shared = true,
				  .path = "/dev/shm/ring" };

	machine_mmap(machine, 1, 1, &shared);
	map(world, 1, 1, 20, 1, 6);
	machine_fork(machine, 2, 1, 2);
	shared.start = 100 * PAGE;
	shared.end = 101 * PAGE;
	shared.offset = 2 * PAGE;
	machine_mmap(machine, 3, 3, &shared);

	uint32_t line = machine_line(machine, profile, 1, 5, 3 * PAGE + 8, 0);

	assert_int_equal(profile->lines.rows[line].position, 2 * PAGE);
	assert_int_equal(machine_line(machine, profile, 2, 5, 3 * PAGE, 0), line);
	assert_int_equal(machine_line(machine, profile, 3, 5, 100 * PAGE + 63, 0), line);
	line = machine_line(machine, profile, 1, 5, 20 * PAGE, 0);
	assert_int_not_equal(machine_line(machine, profile, 2, 5, 20 * PAGE, 0), line);
	machine_exec(machine, 1, 6);
	assert_int_not_equal(machine_line(machine, profile, 1, 7, 20 * PAGE, 0), line);
	assert_int_equal(machine_line(machine, profile, 1, 5, 20 * PAGE, 0), line);
}

static void a_row_keeps_its_file_until_the_next_report(void **state)
{
	struct world *world = *state;

	map(world, 1, 1, 1, 1, 7);
	machine_code(world->machine, &world->profile, 1, 2, PAGE);
	machine_exit(world->machine, 1, 3);
	machine_forget(world->machine, 4);
	machine_expire(world->machine, 4);
	assert_non_null(world->machine->images.all);
	machine_expire(world->machine, 5);
	assert_null(world->machine->images.all);
}

static void a_scan_fills_the_past_and_sees_munmap(void **state)
{
	struct machine *machine = machine_create(&(struct machine_options){ .live = true });
	uint64_t page = (uint64_t)mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t code = (uint64_t)begin;

	/* Two records that come before the first scan, the second displacing the first. */
	machine_mmap(machine, getpid(), 5, &(struct mapping){ PAGE, 2 * PAGE, .path = "/a" });
	machine_mmap(machine, getpid(), 6, &(struct mapping){ PAGE, 2 * PAGE, .path = "/b" });
	assert_int_equal(machine_scan(machine, getpid(), 10), 0);
	assert_true(machine_find(machine, getpid(), 1, code)->prot & PROT_EXEC);
	assert_string_equal(machine_find(machine, getpid(), 5, PAGE)->path, "/a");
	munmap((void *)page, PAGE);
	assert_int_equal(machine_scan(machine, getpid(), 20), 0);
	assert_true(machine_find(machine, getpid(), 15, page)->shared);

	const struct mapping *after = machine_find(machine, getpid(), 20, page);

	assert_true(!after || !after->shared);
	assert_true(machine_scan(machine, INT32_MAX, now_ns()) < 0);
	machine_destroy(machine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(history_matches_a_plain_model),
		cmocka_unit_test_setup_teardown(many_mappings_and_many_children, begin, end),
		cmocka_unit_test_setup_teardown(anonymous_churn_keeps_no_history, begin, end),
		cmocka_unit_test_setup_teardown(line_identity, begin, end),
		cmocka_unit_test_setup_teardown(a_row_keeps_its_file_until_the_next_report, begin,
						end),
		cmocka_unit_test(a_scan_fills_the_past_and_sees_munmap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
