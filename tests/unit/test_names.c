/* Builds the programs in naming/, and compares the names of their data with what they expect. */
#include <string.h>
#include <sys/wait.h>

#include "symbols/symbolize.h"
#include "unit/builder.h"
#include "unit/unit.h"

#define SOURCES "tests/unit/naming/"
#define PROBE " -D_GNU_SOURCE " SOURCES "probe.c -o $OUT"
#define CXX_PROBE " -x c" PROBE
#define RUSTC(source)                                                              \
	"gcc -c" PROBE ".o && /usr/bin/rustc --edition=2021 -O -g " SOURCES source \
	" -Clink-arg=$OUT.o -Clink-arg=-lc -o $OUT"
#define FOLDED " -O2 -g -ffunction-sections -Wl,--icf=all " SOURCES "folded.c"

struct expectation {
	uint64_t ip, address;
	uint32_t size;
	char name[128];
};

struct subject {
	char folder[32];
	pid_t pid;
	int input;
	struct machine *machine;
	VEC(struct expectation) expectations;
};

static void read_expectations(struct subject *subject, int fd)
{
	autofclose FILE *output = fdopen(fd, "r");
	struct expectation next;
	char line[256];

	while (fgets(line, sizeof(line), output) && strcmp(line, "end\n") != 0) {
		assert_int_equal(sscanf(line, "%lx %lx %u %127[^\n]", &next.ip, &next.address,
					&next.size, next.name),
				 4);
		vec_push(&subject->expectations, next);
	}
	assert_string_equal(line, "end\n");
}

static void start(struct subject *subject, const char *command)
{
	int input[2] = { -1, -1 }, output[2] = { -1, -1 };

	*subject = (struct subject){ .folder = "/tmp/bpfc2c-names-XXXXXX" };
	assert_non_null(mkdtemp(subject->folder));

	autofree char *script = xasprintf("OUT=%s/data; %s && exec $OUT", subject->folder, command);

	assert_false(pipe(input) || pipe(output));
	subject->pid = fork();
	if (!subject->pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		close(input[1]);
		execl("/bin/sh", "sh", "-c", script, NULL);
		_exit(127);
	}
	close(input[0]);
	close(output[1]);
	subject->input = input[1];
	read_expectations(subject, output[0]);
	subject->machine = machine_create(&(struct machine_options){ .live = true });
	assert_int_equal(machine_scan(subject->machine, subject->pid, 1), 0);
}

static void stop(struct subject *subject)
{
	autofree char *removal = xasprintf("rm -r %s", subject->folder);

	close(subject->input);
	waitpid(subject->pid, NULL, 0);
	machine_destroy(subject->machine);
	vec_free(&subject->expectations);
	assert_int_equal(system(removal), 0);
}

static uint32_t add_access(struct subject *subject, struct profile *profile,
			   const struct expectation *access, uint64_t shift)
{
	uint64_t address = access->address + shift;

	return build_access(
		profile,
		.line = machine_line(subject->machine, profile, subject->pid, 1,
				     address - address % LINE_SIZE, 0),
		.code = machine_code(subject->machine, profile, subject->pid, 1, access->ip),
		.offset = address % LINE_SIZE, .size = access->size, .samples = 100);
}

static const char *name_of(const struct profile *profile, uint32_t access)
{
	return profile_text(profile,
			    profile->fields.rows[profile->accesses.rows[access].field].name);
}

/* Accesses to the trap page each get a line of their own, so that none helps another. */
static void check_build(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct subject subject;
	uint32_t id = 0, wrong = 0;

	start(&subject, *state);
	build_profile(&profile, "timer");
	vec_for_each(expected, &subject.expectations) {
		id = add_access(&subject, &profile, expected, 0);
		if (!expected->ip)
			continue;
		profile.accesses.rows[id].size = 0;
		profile.accesses.rows[id].line =
			table_id(&profile.lines, .object = id, .address = expected->address);
	}
	assert_int_equal(id, subject.expectations.count);
	symbolize(subject.machine, &profile, &(struct symbolize_options){});
	vec_for_each(expected, &subject.expectations) {
		uint32_t access = expected - subject.expectations.items + 1;
		const char *got = name_of(&profile, access), *want = expected->name;

		if (strcmp(*got ? got : "-", want) != 0) {
			print_error("case %u: got '%s', want '%s'\n", access, got, want);
			wrong++;
		}
	}
	stop(&subject);
	assert_int_equal(wrong, 0);
}

static const struct expectation *find(const struct subject *subject, const char *name)
{
	vec_for_each(expected, &subject->expectations)
		if (!strcmp(expected->name, name))
			return expected;
	fail_msg("the program has no case for %s", name);
	return NULL;
}

static const struct part *object_of(const struct profile *profile, uint32_t access)
{
	uint32_t part = profile->fields.rows[profile->accesses.rows[access].field].part;

	while (profile->parts.rows[part].outer)
		part = profile->parts.rows[part].outer;
	return &profile->parts.rows[part];
}

static const struct line *line_of(const struct profile *profile, uint32_t access)
{
	return &profile->lines.rows[profile->accesses.rows[access].line];
}

static void accesses_on_one_line_inform_each_other(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct subject subject;

	start(&subject, "gcc -O2 -g " SOURCES "data.c" PROBE);
	build_profile(&profile, "timer");

	const struct expectation *misses = find(&subject, "(struct stats).misses");
	const struct expectation *tail = find(&subject, "(Ring).tail");
	const struct expectation *refs = find(&subject, "(struct shard).refs");
	const struct expectation nameless = { .address = misses->address - 8 };
	uint32_t first = add_access(&subject, &profile, misses, 0);
	uint32_t neighbour = add_access(&subject, &profile, misses, 32);
	uint32_t beside = add_access(&subject, &profile, &nameless, 0);
	uint32_t outer = add_access(&subject, &profile, refs, 128);
	uint32_t inner = add_access(&subject, &profile, misses, 128 + 8);
	uint32_t one_view = add_access(&subject, &profile, misses, 256);
	uint32_t other_view = add_access(&subject, &profile, tail, 256);
	uint32_t global = add_access(&subject, &profile, find(&subject, "shards[3].stats.hits"), 0);
	uint32_t in_union = add_access(&subject, &profile, tail, 512 + 8);

	add_access(&subject, &profile, find(&subject, "(struct slot).state"), 512);
	symbolize(subject.machine, &profile, &(struct symbolize_options){});
	stop(&subject);

	assert_string_equal(name_of(&profile, in_union), "(struct slot).as.ring.tail");

	assert_string_equal(name_of(&profile, neighbour), "(struct stats).misses");
	assert_ptr_not_equal(object_of(&profile, first), object_of(&profile, neighbour));
	assert_string_equal(name_of(&profile, beside), "(struct stats).hits");
	assert_ptr_equal(object_of(&profile, first), object_of(&profile, beside));
	assert_string_equal(profile_text(&profile, line_of(&profile, first)->data),
			    "(struct stats)");

	assert_string_equal(name_of(&profile, inner), "(struct shard).stats.misses");
	assert_ptr_equal(object_of(&profile, inner), object_of(&profile, outer));
	assert_string_equal(profile_text(&profile, line_of(&profile, outer)->id),
			    "data:(struct shard).refs");

	assert_string_equal(name_of(&profile, one_view), "");
	assert_string_equal(name_of(&profile, other_view), "");
	assert_string_equal(profile_text(&profile, line_of(&profile, one_view)->id),
			    "data:[private]@by_parameter");

	assert_memory_equal(profile_text(&profile, line_of(&profile, global)->id), "data:shards+",
			    strlen("data:shards+"));
}

static void memory_with_several_uses_gets_no_wrong_name(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct subject subject;

	start(&subject, "gcc -O2 -g " SOURCES "reuse.c" PROBE);
	build_profile(&profile, "timer");

	const struct expectation *frees = find(&subject, "(struct chunk).forward");
	const struct expectation *pools = find(&subject, "(struct link).next");
	uint32_t read = add_access(&subject, &profile, find(&subject, "u[]"), 0);
	uint32_t written = add_access(&subject, &profile, find(&subject, "v[]"), 0);
	uint32_t only_written = add_access(&subject, &profile, find(&subject, "v[]"), 64);
	uint32_t only_read = add_access(&subject, &profile, find(&subject, "u[]"), 64 + 8);
	uint32_t free_block = add_access(&subject, &profile, frees, 128);
	uint32_t in_chunk = add_access(&subject, &profile, find(&subject, "a word"), 192);
	uint32_t in_pool = add_access(&subject, &profile, find(&subject, "a byte"), 256 + 3);
	uint32_t in_link = add_access(&subject, &profile, find(&subject, "a word"), 320 - 8);

	add_access(&subject, &profile, frees, 192);
	add_access(&subject, &profile, pools, 256);
	add_access(&subject, &profile, pools, 320);
	profile.accesses.rows[in_pool].kind = profile.accesses.rows[in_link].kind = ACCESS_STORE;
	symbolize(subject.machine, &profile, &(struct symbolize_options){});
	stop(&subject);

	assert_string_equal(name_of(&profile, read), "(double)[]");
	assert_string_equal(name_of(&profile, written), "(double)[]");
	assert_string_equal(name_of(&profile, only_written), "v[]");
	assert_string_equal(name_of(&profile, only_read), "u[]");
	assert_string_equal(name_of(&profile, free_block), "(struct chunk).forward");
	assert_string_equal(name_of(&profile, in_chunk), "");
	assert_string_equal(name_of(&profile, in_pool), "");
	assert_string_equal(name_of(&profile, in_link), "(struct link).next");
}

static void the_type_of_a_merged_function_yields_to_the_one_that_fits(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	struct subject subject;

	start(&subject, RUSTC("merged.rs"));
	build_profile(&profile, "timer");
	assert_int_equal(find(&subject, "scan 0")->ip, find(&subject, "scan 3")->ip);

	uint32_t ids[] = { add_access(&subject, &profile, find(&subject, "scan 0"), 0),
			   add_access(&subject, &profile, find(&subject, "own 0"), 0),
			   add_access(&subject, &profile, find(&subject, "scan 3"), 64),
			   add_access(&subject, &profile, find(&subject, "own 3"), 64) };

	symbolize(subject.machine, &profile, &(struct symbolize_options){});
	stop(&subject);
	assert_string_equal(name_of(&profile, ids[0]), "(merged::Worker<0>).link");
	assert_string_equal(name_of(&profile, ids[1]), "(merged::Worker<0>).state");
	assert_string_equal(name_of(&profile, ids[2]), "(merged::Worker<3>).link");
	assert_string_equal(name_of(&profile, ids[3]), "(merged::Worker<3>).state");
}

#define BUILD(command)                                                                  \
	{                                                                               \
		.name = (command), .test_func = check_build, .initial_state = (command) \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BUILD("gcc -O2 -g " SOURCES "data.c" PROBE),
		BUILD("gcc -O0 -g " SOURCES "data.c" PROBE),
		BUILD("gcc -O1 -gdwarf-4 -no-pie -fno-pie " SOURCES "data.c" PROBE),
		BUILD("gcc -O2 -g -fPIC -shared " SOURCES "data.c" PROBE
		      ".so && gcc $OUT.so -o $OUT"),
		BUILD("gcc -O2 -g -gsplit-dwarf " SOURCES "data.c" PROBE),
		BUILD("clang -O2 -g " SOURCES "data.c" PROBE),
		BUILD("clang -O0 -g " SOURCES "data.c" PROBE),
		BUILD("gcc -O2 " SOURCES "stripped.c" PROBE),
		BUILD("g++ -O2 -g " SOURCES "data.cc" CXX_PROBE),
		BUILD("clang++ -O2 -g " SOURCES "data.cc" CXX_PROBE),
		BUILD("clang++ -O0 -g " SOURCES "data.cc" CXX_PROBE),
		BUILD("clang -O2 -g -c -D_GNU_SOURCE -gsplit-dwarf " SOURCES
		      "probe.c -o $OUT-1.o && "
		      "clang -O2 -g -c -gsplit-dwarf " SOURCES "data.c -o $OUT-2.o && "
		      "clang $OUT-?.o -o $OUT && llvm-dwp $OUT-?.dwo -o $OUT.dwp && rm $OUT-?.dwo"),
		BUILD(RUSTC("data.rs")),
		BUILD("GOCACHE=$OUT.cache /usr/bin/go build -o $OUT " SOURCES "data.go"),
		BUILD("clang -fuse-ld=lld" FOLDED PROBE),
		BUILD("gcc -fno-ipa-icf -fuse-ld=gold" FOLDED PROBE),
		BUILD("clang++ -fuse-ld=lld -x c++" FOLDED CXX_PROBE),
		cmocka_unit_test(accesses_on_one_line_inform_each_other),
		cmocka_unit_test(memory_with_several_uses_gets_no_wrong_name),
		cmocka_unit_test(the_type_of_a_merged_function_yields_to_the_one_that_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
