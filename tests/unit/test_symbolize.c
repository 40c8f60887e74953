/* The batch call and its worker, on this very program. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/diag.h"
#include "symbols/rename.h"
#include "symbols/symbolize.h"
#include "symbols/worker.h"

#define MEMORY (512 << 20)
#define KERNEL_TEXT 0xffffffff9a000000

static char zeroed[1 << 20] __attribute__((aligned(LINE_SIZE)));

struct world {
	struct machine *machine;
	struct profile profile;
	unsigned int warnings;
	char last_warning[1024];
};

static void keep_warning(enum diag_level level, const char *message, void *context)
{
	struct world *world = context;

	world->warnings++;
	snprintf(world->last_warning, sizeof(world->last_warning), "%s", message);
}

static int begin(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));

	world->machine = machine_create(&(struct machine_options){ .live = true });
	profile_init(&world->profile);
	diag_redirect(keep_warning, world);
	return machine_scan(world->machine, getpid(), 1);
}

static int end(void **state)
{
	autofree struct world *world = *state;

	diag_redirect(NULL, NULL);
	machine_destroy(world->machine);
	profile_deinit(&world->profile);
	return 0;
}

static uint32_t code_at(struct world *world, uint64_t ip)
{
	return machine_code(world->machine, &world->profile, getpid(), 2, ip);
}

static const struct frame *frame_of(const struct world *world, uint32_t code)
{
	return &world->profile.frames.rows[world->profile.codes.rows[code].frame];
}

static const char *function_of(const struct world *world, uint32_t code)
{
	return profile_text(&world->profile, frame_of(world, code)->function);
}

/* Names a stretch of this program, and gives all that was found as text. */
static char *describe(int reports)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct world *world;

	begin((void **)&world);
	while (reports--) {
		profile_deinit(&world->profile);
		profile_init(&world->profile);
		machine_expire(world->machine, 1);
		for (uint64_t i = 0; i < 500; i++)
			code_at(world, (uint64_t)symbolize + 7 * i - 2000);
		assert_int_equal(symbolize(world->machine, &world->profile,
					   &(struct symbolize_options){ .worker_memory = MEMORY }),
				 0);
	}
	table_for_each(code, &world->profile.codes)
		for (const struct frame *frame = frame_of(world, code); frame->function;
		     frame = &world->profile.frames.rows[frame->outer])
			fprintf(out, "%u %s %s:%u\n", code,
				profile_text(&world->profile, frame->function),
				profile_text(&world->profile, frame->file), frame->line);
	assert_int_equal(world->warnings, 0);
	end((void **)&world);
	fclose(out);
	return text;
}

static void remembered_names_are_the_same(void **state)
{
	autofree char *first = describe(1), *again = describe(2);

	assert_non_null(strstr(first, "user/symbols/symbolize.c:"));
	assert_string_equal(first, again);
}

static void bss_belongs_to_its_file(void **state)
{
	struct world *world = *state;
	uint32_t id = machine_line(world->machine, &world->profile, getpid(), 2,
				   (uint64_t)&zeroed[999936], 0);
	const struct line *line = &world->profile.lines.rows[id];
	struct elf_symbol symbol;

	assert_string_equal(profile_text(&world->profile, line->mapping), "[bss]");
	assert_true(binary_symbol(machine_binary_of(world->machine, &world->profile, line->dso),
				  line->dso_address, &symbol));
	assert_string_equal(symbol.name, "zeroed");
	assert_int_equal(line->dso_address - symbol.address, 999936);

	id = machine_line(world->machine, &world->profile, getpid(), 2, (uint64_t)world, 0);
	assert_int_equal(world->profile.lines.rows[id].dso, 0);
}

static void function_bounds(void **state)
{
	struct world *world = *state;
	uint64_t offset, address, start, stop;
	struct binary *binary =
		machine_binary_at(world->machine, getpid(), 2, (uint64_t)describe + 9, &offset);
	struct elf_symbol symbol;

	assert_true(binary_address(binary, offset, &address));
	assert_true(binary_function(binary, address, &start, &stop));
	assert_true(binary_symbol(binary, address, &symbol));
	assert_int_equal(start, address - 9);
	assert_int_equal(stop - start, symbol.size);
}

static void a_file_beyond_the_descriptor_budget_is_found_again(void **state)
{
	struct world *world = *state;
	uint32_t code = code_at(world, (uint64_t)describe);

	world->machine->images.open_budget = 0;
	machine_forget(world->machine, 1);
	assert_int_equal(world->machine->images.open_count, 0);
	symbolize(world->machine, &world->profile,
		  &(struct symbolize_options){ .symbols_only = true });
	assert_string_equal(function_of(world, code), "describe");
	assert_int_equal(frame_of(world, code)->line, 0);
}

static struct worker_failure
run_job(struct world *world, void (*run)(struct machine *, struct profile *), unsigned int limit_ms)
{
	struct worker_job job = { world->machine, &world->profile, .memory = MEMORY,
				  .limit_ms = limit_ms, .run = run };
	struct worker_failure failure;

	code_at(world, (uint64_t)describe);
	vec_push(&job.images, machine_image_of(world->machine, &world->profile, 1));
	binary_find_debug_files(image_binary(job.images.items[0]));
	if (worker_run(&job, &failure))
		failure.cause = "";
	vec_free(&job.images);
	return failure;
}

static void crash(struct machine *machine, struct profile *profile)
{
	binary_dwarf(machine_binary_of(machine, profile, 1));
	profile->codes.rows[1].address = 1;
	__builtin_trap();
}

static void hang(struct machine *machine, struct profile *profile)
{
	for (;;)
		continue;
}

static bool maps(size_t size, int rights)
{
	return mmap(NULL, size, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
	       MAP_FAILED;
}

/* Warns of each thing that it should not be able to do, but can. */
static void report_rights(struct machine *machine, struct profile *profile)
{
	const struct {
		const char *name;
		bool can;
	} rights[] = {
		{ "print", fcntl(STDERR_FILENO, F_GETFD) >= 0 },
		{ "open", open("/dev/null", O_RDONLY) >= 0 },
		{ "open, the old way", syscall(SYS_open, "/dev/null", O_RDONLY) >= 0 },
		{ "look for files", !stat("/dev/null", &(struct stat){}) },
		{ "make sockets", socket(AF_UNIX, SOCK_STREAM, 0) >= 0 },
		{ "send signals", !kill(0, 0) },
		{ "make an unlisted call", syscall(SYS_getppid) > 0 },
		{ "pass its memory limit", maps(2ULL * MEMORY, PROT_WRITE) },
		{ "make code", maps(1, PROT_EXEC) },
	};

	warning("it runs");
	for (size_t i = 0; i < ARRAY_SIZE(rights); i++)
		if (rights[i].can)
			warning("it can %s", rights[i].name);
}

static void a_failed_worker_names_its_file_and_changes_nothing(void **state)
{
	struct world *world = *state;
	struct worker_failure failure = run_job(world, crash, 60000);

	assert_non_null(strstr(failure.cause, "damaged"));
	assert_string_equal(failure.image->name, "test_symbolize");
	assert_int_equal(world->profile.codes.rows[1].address, 0);
	assert_non_null(strstr(run_job(world, hang, 50).cause, "too long"));
}

static void the_worker_has_no_privileges(void **state)
{
	struct world *world = *state;

	assert_string_equal(run_job(world, report_rights, 60000).cause, "");
	assert_string_equal(world->last_warning, "it runs");
}

static struct binary *own_binary(struct world *world, uint64_t *address)
{
	struct binary *binary =
		machine_binary_at(world->machine, getpid(), 2, (uint64_t)describe, address);

	assert_true(binary_address(binary, *address, address));
	return binary;
}

static void the_main_process_parses_nothing(void **state)
{
	uint64_t address;
	struct binary *binary = own_binary(*state, &address);
	struct rule_list rules;

	assert_true(binary_symbol(binary, address, &(struct elf_symbol){}));
	assert_int_equal(binary_unwind_rules(binary, address, &rules), QUERY_ANSWERED);
	assert_int_equal(rules.items[0].kind, UNWIND_STACK);
	assert_null(binary_elf(binary));
	assert_null(binary_dwarf(binary));
	assert_null(binary->cfi);
	assert_int_equal(binary->names.symbols.entries.count + binary->bounds.entries.count, 0);
}

static void a_chunk_has_the_same_rules_in_any_block(void **state)
{
	uint64_t address;
	struct binary *binary = own_binary(*state, &address);
	struct rule_list first, later;

	for (uint64_t back = UNWIND_CHUNK_SIZE; back < UNWIND_BLOCK_SIZE; back *= 2) {
		binary_unwind_rules(binary, address + 1, &first); /* displaces the last answer */
		assert_int_equal(binary_unwind_rules(binary, address, &first), QUERY_ANSWERED);
		binary_unwind_rules(binary, address - back, &later);
		assert_int_equal(binary_unwind_rules(binary, address, &later), QUERY_ANSWERED);
		assert_int_equal(first.count, later.count);
		assert_memory_equal(first.items, later.items, first.count * sizeof(*first.items));
	}
}

static size_t answer_slowly(const struct query *query, void *answer)
{
	while (now_ns() < query->address)
		continue;
	memset(answer, 0xff, sizeof(struct bounds));
	return sizeof(struct bounds);
}

static size_t answer_fatally(const struct query *query, void *answer)
{
	__builtin_trap();
}

static void sampling_does_not_wait_for_a_slow_worker(void **state)
{
	uint64_t address, start, stop;
	struct binary *binary = own_binary(*state, &address);
	struct query slow = { answer_slowly, binary_for_query(binary),
			      .address = now_ns() + NS_PER_S, .urgent = true };
	struct rule_list rules;

	assert_int_equal(query_run(&slow, &start, sizeof(start)), QUERY_LATE);
	assert_int_equal(binary_function_now(binary, address, &start, &stop), QUERY_LATE);
	assert_int_equal(binary_unwind_rules(binary, address, &rules), QUERY_LATE);
	assert_true(build_id_of_file(binary->fd).hex[0]);
	/* The late answer is not taken for that of the next question. */
	assert_true(binary_function(binary, address, &start, &stop));
	assert_int_equal(start, address);
}

static void a_file_that_kills_its_worker_costs_only_its_own_answers(void **state)
{
	struct world *world = *state;
	uint64_t address, start, stop;
	struct binary *binary = own_binary(world, &address);
	struct binary *twin = binary_create(binary->fd, "twin", NULL, binary->search);

	assert_int_equal(
		query_run(&(struct query){ answer_fatally, .file = binary_for_query(twin) }, &start,
			  sizeof(start)),
		QUERY_FAILED);
	assert_non_null(strstr(world->last_warning, "twin"));
	assert_false(binary_function(twin, address, &start, &stop));
	assert_true(binary_function(binary, address, &start, &stop));
	binary_destroy(twin);
}

static void a_foreign_file_gives_names_but_no_code(void **state)
{
	struct world *world = *state;
	uint64_t address;
	struct binary *own = own_binary(world, &address);
	autoclose int fd = memfd_create("foreign", 0);
	struct rule_list rules;
	uint8_t byte;

	while (sendfile(fd, own->fd, NULL, INT_MAX) > 0)
		continue;
	assert_int_equal(pwrite(fd, &(uint16_t){ EM_RISCV }, 2, offsetof(Elf64_Ehdr, e_machine)),
			 2);

	struct binary *foreign = binary_create(fd, "foreign", own->origin, own->search);

	assert_true(binary_read(own, address, &byte, 1));
	assert_false(binary_read(foreign, address, &byte, 1));
	assert_int_equal(binary_unwind_rules(foreign, address, &rules), QUERY_FAILED);
	assert_true(binary_symbol(foreign, address, &(struct elf_symbol){}));
	binary_destroy(foreign);
}

static void kernel_interfaces_are_not_opened(void **state)
{
	assert_int_equal(origin_open(&(struct origin){}, "/proc/self/status"), -ENODEV);
}

/* Starts again with a recording whose kernel had `anchor` at KERNEL_TEXT. */
static uint32_t recorded_kernel_code(struct world *world, const char *vmlinux, const char *anchor,
				     uint8_t id_size)
{
	autofree char *path = xasprintf("[kernel.kallsyms]%s", anchor);

	machine_destroy(world->machine);
	world->machine = machine_create(&(struct machine_options){ .vmlinux = vmlinux });
	machine_mmap(world->machine, KERNEL_PID, 0,
		     &(struct mapping){ KERNEL_TEXT, UINT64_MAX, KERNEL_TEXT,
					.build_id_size = id_size, .build_id = { 1 },
					.path = path });

	uint32_t code = code_at(world, KERNEL_TEXT + 4);

	symbolize(world->machine, &world->profile, &(struct symbolize_options){});
	return code;
}

static void vmlinux_is_moved_to_where_the_kernel_ran(void **state)
{
	struct world *world = *state;
	uint32_t code = recorded_kernel_code(world, "/proc/self/exe", "machine_create", 0);

	assert_string_equal(function_of(world, code), "machine_create");
	assert_int_equal(world->profile.codes.rows[code].symbol_offset, 4);
	assert_int_not_equal(frame_of(world, code)->line, 0);
}

/* A stand-in for the kernel, which needs the one symbol that a profile saves the address of. */
int _text(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int _text(void)	 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
{
	return __LINE__;
}

static void a_saved_kernel_is_named_from_a_vmlinux_given_later(void **state)
{
	struct world *world = *state;
	uint32_t code = recorded_kernel_code(world, NULL, "_text", 0);
	struct dso *kernel = &world->profile.dsos.rows[1];
	struct machine *later =
		machine_create(&(struct machine_options){ .vmlinux = "/proc/self/exe" });

	assert_int_equal(kernel->kernel_text, KERNEL_TEXT);
	kernel->build_id = profile_string(&world->profile, "0123");
	rename_profiles(later, &world->profile, 1);
	assert_string_equal(function_of(world, code), "");
	assert_non_null(strstr(world->last_warning, "build-id"));

	kernel->build_id = 0;
	rename_profiles(later, &world->profile, 1);
	assert_string_equal(function_of(world, code), "_text");
	assert_int_not_equal(frame_of(world, code)->line, 0);
	machine_destroy(later);
}

static void vmlinux_of_another_build_is_refused(void **state)
{
	struct world *world = *state;

	assert_string_equal(function_of(world, recorded_kernel_code(world, "/proc/self/exe",
								    "machine_create", 20)),
			    "");
	assert_int_equal(world->warnings, 2);
}

static void a_foreign_kernel_is_not_named_from_this_one(void **state)
{
	struct world *world = *state;

	assert_string_equal(function_of(world, recorded_kernel_code(world, NULL, "_text", 20)), "");
	assert_string_equal(function_of(world, recorded_kernel_code(world, NULL, "_text", 0)), "");
	assert_non_null(strstr(world->last_warning, "--vmlinux"));
}

#define WITH_WORLD(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(remembered_names_are_the_same),
		WITH_WORLD(bss_belongs_to_its_file),
		WITH_WORLD(function_bounds),
		WITH_WORLD(a_file_beyond_the_descriptor_budget_is_found_again),
		WITH_WORLD(a_failed_worker_names_its_file_and_changes_nothing),
		WITH_WORLD(the_worker_has_no_privileges),
		WITH_WORLD(the_main_process_parses_nothing),
		WITH_WORLD(a_chunk_has_the_same_rules_in_any_block),
		WITH_WORLD(sampling_does_not_wait_for_a_slow_worker),
		WITH_WORLD(a_file_that_kills_its_worker_costs_only_its_own_answers),
		WITH_WORLD(a_foreign_file_gives_names_but_no_code),
		cmocka_unit_test(kernel_interfaces_are_not_opened),
		WITH_WORLD(vmlinux_is_moved_to_where_the_kernel_ran),
		WITH_WORLD(a_saved_kernel_is_named_from_a_vmlinux_given_later),
		WITH_WORLD(vmlinux_of_another_build_is_refused),
		WITH_WORLD(a_foreign_kernel_is_not_named_from_this_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
