#include "cli/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "cli/options/contents.h"
#include "cli/options/units.h"
#include "perfdata/perfdata.h"
#include "profile/filter.h"
#include "profile/schema.h"
#include "profile/storage/file.h"
#include "profile/timeline.h"
#include "symbols/missing.h"
#include "symbols/rename.h"
#include "symbols/symbolize.h"

#define MOST_MERGED_ACCESSES (1U << 21)
/* Saved profiles are named many at a time, since reading debug information is slow. */
#define MOST_WAITING_FILES 1024
#define MOST_WAITING_ROWS (1U << 19)

struct input_reading {
	const struct options *options;
	struct profile *merged;
	struct machine **machine;
	/* Profiles that have yet to be merged, and where each came from. */
	VEC(struct profile) waiting;
	VEC(const char *) waiting_paths;
	size_t waiting_rows;
	struct machine *finder; /* of the files of saved profiles */
	bool several;		/* one bad file is then no reason to give up */
	bool found_target, read_recording, skipped;
	size_t merged_count, outside_count;
	uint64_t first_ns, last_ns; /* of the profiles outside the time range */
};

int merge_bounded(struct profile *into, const struct profile *from, enum merge_match match)
{
	if (profile_merge(into, from, match) < 0)
		return -1;
	if (into->accesses.count > MOST_MERGED_ACCESSES) {
		warning_once("there are too many contended lines; the coolest are left out");
		profile_prune(into, MOST_MERGED_ACCESSES / 2);
	}
	return 0;
}

static struct profile_filter filter_of(const struct collect_options *collect)
{
	return (struct profile_filter){
		.pids = collect->target.pids,
		.pid_count = collect->target.pid_count,
		.cpus = collect->target.cpus,
		.cgroup = collect->target.cgroup,
		.exclude_user = collect->exclude_user,
		.exclude_kernel = collect->exclude_kernel,
	};
}

static int read_perfdata(struct input_reading *reading, FILE *file, const char *name,
			 struct profile *profile)
{
	const struct options *options = reading->options;
	const struct collect_options *collect = &options->collect;
	struct perfdata_options wanted = {
		.contents = collect->contents,
		.pool_branches = options->command == COMMAND_BRANCHES && !options->report.sort &&
				 !options->report.fields,
		.filter = filter_of(collect),
	};
	unsigned int held = 0;

	/* Each recording has its own processes. */
	reading->read_recording = true;
	machine_destroy(*reading->machine);
	*reading->machine = machine_create(&options->machine);
	if (perfdata_read(file, name, &wanted, *reading->machine, profile, &held) < 0 ||
	    contents_check(options, name, held, true) < 0)
		return -1;
	symbolize(*reading->machine, profile, &(struct symbolize_options){});
	warn_of_missing_names(*reading->machine, profile);
	reading->found_target |= profile_samples(profile) != 0;
	return 0;
}

static int read_saved(struct input_reading *reading, FILE *file, const char *name,
		      struct profile *profile)
{
	const struct options *options = reading->options;
	struct profile_filter filter = filter_of(&options->collect);

	if (profile_read(profile, file, name) < 0 ||
	    contents_check(options, name, profile->info.contents, false) < 0)
		return -1;
	if (filter.cpus && options->report.view != VIEW_CACHELINES)
		return fail(
			"-C had to be given at record time: %s knows the CPUs of cachelines only",
			name);
	if (profile_filter(profile, &filter) && profile->info.contents & CONTENT_CACHELINES &&
	    options->report.view == VIEW_CACHELINES)
		warning_once(
			"a saved profile is filtered by row: its sample totals, and its sites' "
			"counts, still cover all that was recorded");
	reading->found_target |= profile->accesses.count || profile->hits.count ||
				 profile->branches.count || profile->paths.count;
	return 0;
}

static int cannot_open(const char *path)
{
	const char *remedy = "";

	if (errno == EACCES)
		remedy = "; recordings are private to their owner, so use sudo or chown";
	else if (errno == ENOENT && !strcmp(path, DEFAULT_PROFILE) && !access("perf.data", F_OK))
		remedy = "; to read the perf.data here, add -i perf.data";
	else if (errno == ENOENT && !strcmp(path, DEFAULT_PROFILE))
		remedy = "; `bpfc2c record` makes it, and -i names another file";
	return fail("cannot read %s: %s%s", path, strerror(errno), remedy);
}

static int not_a_profile(const char *name, const char *magic, size_t size)
{
	static const struct {
		const char *start, *what;
	} known[] = {
		{ "\x1f\x8b", "is compressed with gzip; unpack it first" },
		{ "\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first" },
		{ "\xfd"
		  "7zXZ",
		  "is compressed with xz; unpack it first" },
		{ "BZh", "is compressed with bzip2; unpack it first" },
		{ "{", "looks like a JSON report; only what `bpfc2c record` saves can be read" },
		{ "<!", "looks like an HTML report; only what `bpfc2c record` saves can be read" },
		{ "bpfc2c: ",
		  "looks like a text report; only what `bpfc2c record` saves can be read" },
		{ "\177ELF", "is a program; `bpfc2c -- PROGRAM` runs and samples one" },
		{ "2ELIFREP", "is a perf.data of a big-endian host, which cannot be read" },
	};

	if (!size)
		return fail("%s is empty", name);
	if (!memcmp(magic, PROFILE_MAGIC, size) || !memcmp(magic, PERFDATA_MAGIC, size))
		return fail("%s is cut short at offset %zu", name, size);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!memcmp(magic, known[i].start, strlen(known[i].start)))
			return fail("%s %s", name, known[i].what);
	return fail("%s is neither a saved profile nor a perf.data", name);
}

static int read_file(struct input_reading *reading, const char *path, struct profile *profile,
		     bool *saved)
{
	bool piped = !strcmp(path, "-");
	const char *name = piped ? "standard input" : path;
	autofclose FILE *opened = piped ? NULL : fopen(path, "re");
	FILE *file = piped ? stdin : opened;
	char magic[PROFILE_MAGIC_SIZE] = {};

	if (!file)
		return cannot_open(path);
	if (isatty(fileno(file)))
		return fail("%s is a terminal; pipe a recording into it, or name a file", name);

	size_t size = fread(magic, 1, sizeof(magic), file);

	if (ferror(file))
		return cannot_open(name);
	if (!memcmp(magic, PERFDATA_MAGIC, sizeof(magic)))
		return read_perfdata(reading, file, name, profile);
	*saved = !memcmp(magic, PROFILE_MAGIC, sizeof(magic));
	if (*saved)
		return read_saved(reading, file, name, profile);
	return not_a_profile(name, magic, size);
}

/* Whether any part of the profile lies between --since and --until. Counts those that do not. */
static bool is_in_range(struct input_reading *reading, const struct profile_info *info)
{
	const struct options *options = reading->options;
	uint64_t end = info->start_ns + info->duration_ns;

	if ((!options->since_ns || end > options->since_ns) &&
	    (!options->until_ns || (info->start_ns && info->start_ns < options->until_ns)))
		return true;
	reading->outside_count++;
	if (info->start_ns) {
		reading->first_ns = MIN(reading->first_ns ?: UINT64_MAX, info->start_ns);
		reading->last_ns = MAX(reading->last_ns, end);
	}
	return false;
}

/* Goes on without a file whose fault has been reported, if that is safe. */
static int skip_file(struct input_reading *reading, const char *path)
{
	if (!reading->several)
		return -1;
	if (has_gate(reading->options))
		return fail("%s cannot judge the rest without %s", gate_option(reading->options),
			    path);
	warning("skipped %s", path);
	reading->skipped = true;
	return 0;
}

static int merge_file(struct input_reading *reading, const char *path, struct profile *profile)
{
	if (reading->several) {
		profile_add_timeline(profile);
		if (merge_bounded(reading->merged, profile, MATCH_NAME) < 0)
			return skip_file(reading, path);
	} else {
		profile_deinit(reading->merged);
		*reading->merged = take_or(*profile, (struct profile){});
	}
	reading->merged_count++;
	return 0;
}

/* Lines are matched by their names, so those come first. */
static int merge_waiting(struct input_reading *reading)
{
	size_t count = take_or(reading->waiting.count, 0);
	int status = 0;

	rename_profiles(reading->finder, reading->waiting.items, count);
	for (size_t i = 0; i < count; i++) {
		status = status
				 ?: merge_file(reading, reading->waiting_paths.items[i],
					       &reading->waiting.items[i]);
		profile_deinit(&reading->waiting.items[i]);
	}
	reading->waiting_paths.count = reading->waiting_rows = 0;
	return status;
}

static int add_file(struct input_reading *reading, const char *path)
{
	cleanup(profile_deinit) struct profile profile;
	bool saved = false;

	profile_init(&profile);
	if (read_file(reading, path, &profile, &saved) < 0)
		return skip_file(reading, path);
	if (!is_in_range(reading, &profile.info))
		return 0;
	if (!saved)
		return merge_waiting(reading) ?: merge_file(reading, path, &profile);
	for (const struct section *const *section = profile_sections; *section; section++)
		reading->waiting_rows += section_table(*section, &profile)->count;
	vec_push(&reading->waiting, take_or(profile, (struct profile){}));
	vec_push(&reading->waiting_paths, path);
	if (reading->waiting.count < MOST_WAITING_FILES &&
	    reading->waiting_rows < MOST_WAITING_ROWS)
		return 0;
	return merge_waiting(reading);
}

static void reading_deinit(struct input_reading *reading)
{
	vec_for_each(profile, &reading->waiting)
		profile_deinit(profile);
	vec_free(&reading->waiting);
	vec_free(&reading->waiting_paths);
	machine_destroy(reading->finder);
}

static int is_profile_name(const struct dirent *entry)
{
	return !fnmatch("*.data", entry->d_name, FNM_PERIOD);
}

static int empty_folder(const char *path)
{
	autofree char *header = xasprintf("%s/data", path);

	if (access(header, F_OK) == 0)
		return fail("%s is a folder that perf wrote; make one file of it with "
			    "`perf inject -i %s -o FILE`, or give -i %s",
			    path, path, header);
	return fail("the folder %s holds no profiles (*.data)", path);
}

/* Adds the path, or the profiles in it if it is a folder. */
static int list_files(string_list *files, const char *path)
{
	autofree struct dirent **entries = NULL;
	size_t before = files->count;
	struct stat status = {};

	if (strcmp(path, "-") != 0 && stat(path, &status) < 0)
		return cannot_open(path);
	if (!S_ISDIR(status.st_mode)) {
		vec_push(files, xstrdup(path));
		return 0;
	}

	int count = scandir(path, &entries, is_profile_name, alphasort);

	if (count < 0)
		return cannot_open(path);
	for (int i = 0; i < count; i++) {
		autofree struct dirent *entry = entries[i];
		autofree char *file = xasprintf("%s/%s", path, entry->d_name);

		/* Opening a FIFO would wait for ever. */
		if (stat(file, &status) == 0 && S_ISREG(status.st_mode))
			vec_push(files, take(file));
	}
	if (files->count == before)
		return empty_folder(path);
	return 0;
}

static void free_files(string_list *files)
{
	vec_for_each(file, files)
		free(*file);
	vec_free(files);
}

struct file_identity {
	uint64_t device, inode;
};

/* A file that is named twice, or beside its folder, or through a link, must count once. */
static void drop_repeats(string_list *files)
{
	TABLE(struct file_identity) seen;
	size_t kept = 0;

	table_init(&seen.table, sizeof(struct file_identity), sizeof(struct file_identity));
	vec_for_each(file, files) {
		uint32_t known = seen.count;
		struct stat status;

		if (strcmp(*file, "-") != 0 && stat(*file, &status) == 0 &&
		    table_id(&seen, status.st_dev, status.st_ino) <= known) {
			warning_once("%s is among the inputs twice; each file counts once", *file);
			free(*file);
			continue;
		}
		files->items[kept++] = *file;
	}
	files->count = kept;
	table_deinit(&seen.table);
}

static int nothing_read(const struct input_reading *reading)
{
	if (!reading->outside_count)
		return fail("none of the files could be read");
	if (!reading->first_ns)
		return fail("--since and --until cannot be used: the input does not say when it "
			    "was recorded");

	autofree char *first = timestamp_text(reading->first_ns);
	autofree char *last = timestamp_text(reading->last_ns);

	return fail("no profile lies in the range of --since and --until; they cover %s to %s",
		    first, last);
}

/* A mistyped pid must not pass for a target without contention. */
static int check_target_found(const struct input_reading *reading)
{
	const struct options *options = reading->options;
	const struct target_options *target = &options->collect.target;

	if (reading->found_target || !(target->pid_count || target->cgroup || target->cpus))
		return 0;
	diag_print(has_gate(options) ? DIAG_ERROR : DIAG_WARNING,
		   "the input holds nothing of this target, which may not have been sampled; "
		   "leave out -p, -G and -C to see what it does hold");
	return has_gate(options) ? -1 : 0;
}

int inputs_read(const struct options *options, char *const *paths, size_t count,
		struct profile *profile, struct machine **machine)
{
	cleanup(reading_deinit) struct input_reading reading = {
		.options = options,
		.merged = profile,
		.machine = machine,
		.finder = machine_create(&options->machine),
	};
	cleanup(free_files) string_list files = {};

	*machine = machine_create(&options->machine);
	for (size_t i = 0; i < count; i++)
		if (list_files(&files, paths[i]) < 0)
			return -1;
	drop_repeats(&files);
	reading.several = files.count > 1;

	vec_for_each(file, &files)
		if (add_file(&reading, *file) < 0)
			return -1;
	if (merge_waiting(&reading) < 0)
		return -1;
	if (!reading.read_recording)
		machine_use_kernel_of(*machine, profile);
	if (reading.skipped)
		profile_add_caveat(reading.merged, "skipped-file", true,
				   "Some of the files given could not be used, and are left out.");
	return reading.merged_count ? check_target_found(&reading) : nothing_read(&reading);
}
