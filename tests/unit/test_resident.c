/* Naming period after period, on a copy of this program that is large enough to be kept parsed. */
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "base/diag.h"
#include "symbols/symbolize.h"
#include "symbols/worker.h"

#define COPY_BYTES (128 << 20)

static const struct symbolize_options periodic = { .periodic = true };

static struct {
	long hits, misses;
} tally __attribute__((aligned(LINE_SIZE), used));

struct world {
	struct machine *machine;
	struct profile profile;
	char path[32];
	int fd;
	char *copy;
	off_t size; /* of the program itself */
	unsigned int warnings;
};

static int __attribute__((noinline)) name_before(void)
{
	return __LINE__;
}

static void count_warning(enum diag_level level, const char *message, void *context)
{
	((struct world *)context)->warnings++;
}

static int begin(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));
	autoclose int own = open("/proc/self/exe", O_RDONLY);

	strcpy(world->path, "/tmp/resident-XXXXXX");
	world->fd = mkstemp(world->path);
	world->size = sendfile(world->fd, own, NULL, COPY_BYTES);
	assert_int_equal(ftruncate(world->fd, COPY_BYTES), 0);
	world->copy = mmap(NULL, COPY_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, world->fd, 0);
	world->machine = machine_create(&(struct machine_options){ .live = true });
	profile_init(&world->profile);
	diag_redirect(count_warning, world);
	return machine_scan(world->machine, getpid(), 1);
}

static int end(void **state)
{
	autofree struct world *world = *state;

	diag_redirect(NULL, NULL);
	machine_destroy(world->machine);
	profile_deinit(&world->profile);
	munmap(world->copy, COPY_BYTES);
	close(world->fd);
	return unlink(world->path);
}

static uint32_t code_at(struct world *world, uint64_t ip)
{
	return machine_code(world->machine, &world->profile, getpid(), 2, ip);
}

/* Each `into` gives code that has not been named before, so the cache of names does not serve. */
static void begin_period(struct world *world, uint64_t into)
{
	uint64_t offset;

	profile_deinit(&world->profile);
	profile_init(&world->profile);
	machine_expire(world->machine, 1);
	machine_binary_at(world->machine, getpid(), 2, (uint64_t)name_before, &offset);
	assert_int_equal(code_at(world, (uint64_t)world->copy + offset + into), 1);
}

static const char *function_of(const struct world *world, uint32_t code)
{
	const struct profile *profile = &world->profile;

	return profile_text(profile,
			    profile->frames.rows[profile->codes.rows[code].frame].function);
}

static const char *name_period(struct world *world, uint64_t into)
{
	begin_period(world, into);
	assert_int_equal(symbolize(world->machine, &world->profile, &periodic), 0);
	return function_of(world, 1);
}

/* Between periods, the other workers have ended or can be ended. */
static pid_t resident_pid(void)
{
	autofree char *path = xasprintf("/proc/self/task/%d/children", getpid());
	char text[32] = "";

	query_stop_workers(true);

	autoclose int fd = open(path, O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) < 0)
		skip(); /* The kernel lacks CONFIG_PROC_CHILDREN. */
	return strtol(text, NULL, 10);
}

static void one_worker_names_code_and_data_in_every_period(void **state)
{
	struct world *world = *state;
	struct profile *profile = &world->profile;
	pid_t first = 0;

	for (int period = 0; period < 3; period++) {
		begin_period(world, period);
		table_id(&profile->accesses, .code = 1, .offset = 8, .size = 8,
			 .kind = ACCESS_STORE,
			 .line = machine_line(world->machine, profile, getpid(), 2,
					      (uint64_t)&tally, 0));
		symbolize(world->machine, profile, &periodic);
		assert_string_equal(function_of(world, 1), "name_before");
		assert_string_equal(
			profile_text(profile,
				     profile->fields.rows[profile->accesses.rows[1].field].name),
			"tally.misses");
		first = first ?: resident_pid();
		assert_int_not_equal(first, 0);
		assert_int_equal(resident_pid(), first);
	}
	assert_int_not_equal(workers_cpu_ns(), 0);
	assert_int_equal(world->warnings, 0);
}

static void small_files_keep_no_worker(void **state)
{
	struct world *world = *state;

	code_at(world, getauxval(AT_SYSINFO_EHDR));
	symbolize(world->machine, &world->profile, &periodic);
	assert_int_equal(resident_pid(), 0);
}

/* Its path, inode, size and even its build-id stay the same. */
static void a_rewritten_file_is_parsed_again(void **state)
{
	struct world *world = *state;
	const char *old = name_period(world, 0);
	autofree char *name = xstrdup(old);
	pid_t first = resident_pid();

	assert_string_equal(name, "name_before");
	for (char *at = world->copy; (at = memmem(at, world->copy + world->size - at, name, 12));)
		assert_int_equal(pwrite(world->fd, "name_later_", 11, at++ - world->copy), 11);
	assert_int_equal(futimens(world->fd, (struct timespec[]){ { 1, 0 }, { 1, 0 } }), 0);
	assert_string_equal(name_period(world, 1), "name_later_");
	assert_int_equal(resident_pid(), first);
}

static void no_file_is_blamed_for_the_end_of_an_idle_worker(void **state)
{
	struct world *world = *state;

	name_period(world, 0);

	pid_t first = resident_pid();

	assert_true(first > 0);
	assert_int_equal(kill(first, SIGKILL), 0);
	assert_int_equal(waitid(P_PID, first, &(siginfo_t){}, WEXITED | WNOWAIT), 0);
	assert_string_equal(name_period(world, 1), "name_before");
	assert_string_equal(name_period(world, 2), "name_before");
	assert_int_not_equal(resident_pid(), 0);
	assert_int_equal(world->warnings, 0);
}

static void the_kernels_symbols_reach_a_worker_that_is_older(void **state)
{
	struct world *world = *state;
	struct elf_symbol symbol;

	name_period(world, 0);

	uint64_t text = kernel_text_address(&world->machine->kernel);

	if (!text)
		skip(); /* The kernel hides its addresses. */
	for (int tries = 0; !machine_kernel_symbol(world->machine, text, &symbol); text += 4096)
		assert_true(++tries < 4096);
	begin_period(world, 1);

	uint32_t code = code_at(world, text);

	symbolize(world->machine, &world->profile, &periodic);
	assert_string_equal(function_of(world, code), symbol.name);
}

static void a_waiting_period_keeps_a_file_that_is_gone(void **state)
{
	struct world *world = *state;

	begin_period(world, 0);
	assert_int_equal(unlink(world->path), 0);
	machine_exec(world->machine, getpid(), 3);
	for (int later = 0; later < 3; later++) {
		machine_keep_files(world->machine, &world->profile);
		machine_expire(world->machine, 4);
	}
	symbolize(world->machine, &world->profile, &periodic);
	assert_string_equal(function_of(world, 1), "name_before");
	close(creat(world->path, 0600));
}

static void a_naming_that_is_given_up_leaves_no_worker(void **state)
{
	struct world *world = *state;

	begin_period(world, 0);

	struct naming *naming = naming_begin(world->machine, &world->profile, &periodic);

	/* The worker has yet to be handed its file. */
	assert_false(naming_advance(naming, false));
	naming_end(naming);
	assert_int_equal(resident_pid(), 0);
	assert_string_equal(name_period(world, 0), "name_before");
}

#define WITH_WORLD(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_WORLD(one_worker_names_code_and_data_in_every_period),
		WITH_WORLD(small_files_keep_no_worker),
		WITH_WORLD(a_rewritten_file_is_parsed_again),
		WITH_WORLD(no_file_is_blamed_for_the_end_of_an_idle_worker),
		WITH_WORLD(the_kernels_symbols_reach_a_worker_that_is_older),
		WITH_WORLD(a_waiting_period_keeps_a_file_that_is_gone),
		WITH_WORLD(a_naming_that_is_given_up_leaves_no_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
