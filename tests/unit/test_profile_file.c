#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "profile/merge.h"
#include "profile/storage/encoding.h"
#include "profile/storage/file.h"
#include "profile/storage/replacement.h"
#include "profile/storage/validate.h"
#include "unit/builder.h"
#include "unit/messages.h"
#include "unit/random_profile.h"
#include "unit/saved.h"
#include "unit/unit.h"

#define ROUNDS 40
#define PATH "saved.data"
#define HEADER_BYTES (PROFILE_MAGIC_SIZE + 4)
#define EMPTY_INFO "info\0\1\1"

static char folder[] = "/tmp/bpfc2c-test-XXXXXX";

static int enter_folder(void **state)
{
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
	unlink(PATH);
	return rmdir(folder);
}

static int files_in_folder(void)
{
	DIR *directory = opendir(".");
	int count = -2;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static byte_vec written(const struct profile *profile)
{
	byte_vec bytes = {};
	FILE *file = open_memstream((char **)&bytes.items, &bytes.count);

	assert_int_equal(profile_write(profile, file, "memory"), 0);
	fclose(file);
	return bytes;
}

/* `bytes` begin with the magic. */
static int read_back(struct profile *profile, void *bytes, size_t size)
{
	autofclose FILE *file = fmemopen(bytes, size, "r");

	fseek(file, PROFILE_MAGIC_SIZE, SEEK_SET);
	profile_init(profile);
	return profile_read(profile, file, "memory");
}

/* `make fuzz` starts from the profiles of these tests, and says where to put them. */
static void keep_as_seed(const byte_vec *bytes)
{
	static int count;

	if (!getenv("FUZZ_SEEDS"))
		return;

	autofree char *path = xasprintf("%s/profile/seed-%d", getenv("FUZZ_SEEDS"), count++);
	autofclose FILE *file = fopen(path, "we");

	assert_true(file && fwrite(bytes->items, bytes->count, 1, file));
}

static void save_and_load(struct profile *profile)
{
	autofree byte_vec bytes = written(profile), sections = {};

	assert_true(profile_encode(profile, &sections));
	keep_as_seed(&sections);
	keep_as_seed(&bytes);
	profile_deinit(profile);
	assert_int_equal(read_back(profile, bytes.items, bytes.count), 0);
}

static void saving_and_loading_changes_nothing_even_around_a_merge(void **state)
{
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		cleanup(profile_deinit) struct profile a, b, merged;
		enum merge_match match = round % 2 ? MATCH_NAME : MATCH_IDENTITY;

		random_profile(&a, &seed, 1 + round);
		random_profile(&b, &seed, 5);
		profile_init(&merged);
		assert_int_equal(
			profile_merge(&merged, &a, match) | profile_merge(&merged, &b, match), 0);

		uint64_t before = profile_print(&a);

		save_and_load(&a);
		assert_int_equal(profile_print(&a), before);
		save_and_load(&b);
		assert_int_equal(profile_merge(&a, &b, match), 0);
		save_and_load(&a);
		assert_int_equal(profile_print(&a), profile_print(&merged));
	}
}

static void a_cut_or_changed_file_is_refused_or_says_the_same(void **state)
{
	cleanup(profile_deinit) struct profile profile;
	uint64_t seed = 2;

	random_profile(&profile, &seed, 2);

	autofree byte_vec bytes = written(&profile);

	capture_messages();
	for (size_t at = PROFILE_MAGIC_SIZE; at < bytes.count; at++) {
		cleanup(profile_deinit) struct profile cut, changed;

		assert_int_equal(read_back(&cut, bytes.items, at), -1);
		assert_message("cut short");
		bytes.items[at] ^= 0x10;
		if (read_back(&changed, bytes.items, bytes.count))
			assert_message("memory");
		else
			assert_int_equal(profile_print(&changed), profile_print(&profile));
		bytes.items[at] ^= 0x10;
	}
}

static void a_newer_version_and_a_huge_frame_are_refused(void **state)
{
	char newer[] = PROFILE_MAGIC "\2\0\0\0";
	char huge[] = PROFILE_MAGIC "\1\0\0\0\x28\xb5\x2f\xfd\xe0\0\0\0\0\1\0\0\0";
	cleanup(profile_deinit) struct profile a, b;

	capture_messages();
	assert_int_equal(read_back(&a, newer, sizeof(newer)), -1);
	assert_message("format version 2");
	assert_int_equal(read_back(&b, huge, sizeof(huge)), -1);
	assert_message("4096 MiB, past the limit");
}

static void assert_refused(const void *bytes, size_t size, const char *why)
{
	cleanup(profile_deinit) struct profile profile;

	profile_init(&profile);

	autofree char *flaw = profile_decode(&profile, bytes, size);

	if (!flaw || !strstr(flaw, why))
		fail_msg("expected \"%s\", not \"%s\"", why, flaw ?: "success");
}
#define ASSERT_REFUSED(bytes, why) assert_refused(bytes, sizeof(bytes) - 1, why)

static void what_a_later_release_adds_is_skipped(void **state)
{
	/* Two CPUs that differ only in a key that we do not know. */
	static const char bytes[] = "future\0\3abc" EMPTY_INFO "cpus\0\x25\2"
				    "number\0\0\0\2\5\5"
				    "socket\0\0\7\2\1\2"
				    "number\0\1\0\2\6\6";
	cleanup(profile_deinit) struct profile profile;

	profile_init(&profile);
	assert_null(profile_decode(&profile, bytes, sizeof(bytes) - 1));
	assert_int_equal(profile.cpus.count, 1);
	assert_int_equal(profile.cpus.rows[1].number, 5);
	assert_int_equal(profile.cpus.rows[1].node, 0);
}

static void malformed_sections_are_refused(void **state)
{
	ASSERT_REFUSED("", "no info");
	ASSERT_REFUSED(EMPTY_INFO EMPTY_INFO, "two info");
	ASSERT_REFUSED(EMPTY_INFO "cpus\0\x7f\1", "past the end");
	ASSERT_REFUSED(EMPTY_INFO "cpus\0\4\xff\xff\xff\x7f", "more rows than the limit");
	ASSERT_REFUSED(EMPTY_INFO "cpus\0\3\xff\xff\x7f", "too short for its rows");
	ASSERT_REFUSED(EMPTY_INFO "cpus\0\x0c\2number\0\0\0\1\5", "too few values");
	ASSERT_REFUSED(EMPTY_INFO "cpus\0\x0c\1number\0\0\2\1\5", "unknown coding");
	ASSERT_REFUSED(EMPTY_INFO "strings\0\2\1a", "string runs past");
	ASSERT_REFUSED(EMPTY_INFO "tasks\0\x0a\1comm\0\0\0\1\1", "tasks.comm is out of range");
	ASSERT_REFUSED(EMPTY_INFO "stacks\0\x0c\1caller\0\0\0\1\1",
		       "stacks.caller is out of range");
}

static void assert_encoding_refused(const struct profile *profile, const char *why)
{
	autofree byte_vec bytes = {};

	assert_true(profile_encode(profile, &bytes));
	assert_refused(bytes.items, bytes.count, why);
}

#define ASSERT_VALUE_REFUSED(place, value, why)           \
	do {                                              \
		__auto_type good = take_or(place, value); \
		assert_encoding_refused(&profile, why);   \
		(place) = good;                           \
	} while (0)

static void values_that_views_could_trip_over_are_refused(void **state)
{
	cleanup(profile_deinit) struct profile profile;

	build_profile(&profile, "timer");
	build_false_sharing(&profile, 0x1000, "counters", 10);
	save_and_load(&profile);
	ASSERT_VALUE_REFUSED(profile.accesses.rows[1].offset, LINE_SIZE, "accesses.offset");
	ASSERT_VALUE_REFUSED(profile.accesses.rows[1].kind, 0, "accesses.kind");
	ASSERT_VALUE_REFUSED(profile.accesses.rows[1].line, 2, "accesses.line");
	ASSERT_VALUE_REFUSED(profile.accesses.rows[1].cpu, 1 << 20, "accesses.cpu");
	ASSERT_VALUE_REFUSED(profile.accesses.rows[1].seen[0], UINT64_MAX, "more than 64 bits");
	ASSERT_VALUE_REFUSED(profile.fields.rows[2].size, LINE_SIZE, "past its line");
	for (uint32_t stack = 0; stack <= MAX_CHAIN_DEPTH;)
		stack = table_id(&profile.stacks, .caller = stack);
	assert_encoding_refused(&profile, "deeper than the limit");
}

static void assert_file_holds(const struct profile *profile)
{
	cleanup(profile_deinit) struct profile loaded;

	profile_init(&loaded);
	load_saved(&loaded, PATH);
	assert_int_equal(profile_print(&loaded), profile_print(profile));
	assert_int_equal(files_in_folder(), 1);
}

static void a_file_is_private_and_never_written_through_a_link(void **state)
{
	cleanup(profile_deinit) struct profile first, second;
	struct stat status;
	uint64_t seed = 3;

	random_profile(&first, &seed, 5);
	random_profile(&second, &seed, 5);
	assert_int_equal(profile_save(&first, PATH) | chmod(PATH, 0666), 0);
	assert_int_equal(profile_save(&second, PATH) | stat(PATH, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);

	capture_messages();
	assert_int_equal(symlink(PATH, "link"), 0);
	assert_int_equal(profile_save(&first, "link"), -1);
	assert_message("symbolic link");
	unlink("link");
	assert_int_equal(profile_save(&first, "./"), -1);
	assert_message("is a directory");
	assert_int_equal(profile_save(&first, "missing/file"), -1);
	assert_message("No such file");
	assert_file_holds(&second);
}

static void a_full_disk_or_a_kill_leaves_the_old_file_and_no_litter(void **state)
{
	cleanup(profile_deinit) struct profile old, added;
	struct rlimit usual;
	uint64_t seed = 4;
	int status;

	random_profile(&old, &seed, 5);
	random_profile(&added, &seed, 5);
	assert_int_equal(profile_save(&old, PATH), 0);

	capture_messages();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ HEADER_BYTES, usual.rlim_max });
	status = profile_save(&added, PATH);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(status, -1);
	assert_message("cannot write " PATH);
	assert_file_holds(&old);

	if (!fork()) {
		struct replacement replacement;

		if (!replacement_init(&replacement, PATH) &&
		    !profile_write(&added, replacement.file, PATH))
			raise(SIGKILL);
		_exit(EXIT_FAILURE);
	}
	assert_true(wait(&status) > 0 && WIFSIGNALED(status));
	assert_file_holds(&old);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saving_and_loading_changes_nothing_even_around_a_merge),
		cmocka_unit_test(a_cut_or_changed_file_is_refused_or_says_the_same),
		cmocka_unit_test(a_newer_version_and_a_huge_frame_are_refused),
		cmocka_unit_test(what_a_later_release_adds_is_skipped),
		cmocka_unit_test(malformed_sections_are_refused),
		cmocka_unit_test(values_that_views_could_trip_over_are_refused),
		cmocka_unit_test(a_file_is_private_and_never_written_through_a_link),
		cmocka_unit_test(a_full_disk_or_a_kill_leaves_the_old_file_and_no_litter),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
