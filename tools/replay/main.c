/* A developer's tool: saves a run's raw observations, and makes a profile of them later. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "capture.h"

#include "collect/target/command.h"
#include "profile/storage/file.h"
#include "replay.h"

static const char usage[] =
	"Usage: replay capture [--exact] TRACE [OPTIONS OF bpfc2c record] TARGET\n"
	"       replay profile TRACE PROFILE\n"
	"       replay counts PROFILE\n"
	"docs/internals/replay.md explains them.\n";

/* `words` begins with the trace's path. */
static int capture(char **words, bool exact)
{
	const char *path = take_or(words[0], (char *)"record");
	cleanup(options_deinit) struct options options = {};
	cleanup(trace_deinit) struct trace trace;
	cleanup(profile_deinit) struct profile live;

	trace_init(&trace);
	profile_init(&live);
	child_save_signals();
	if (options_parse(&options, words, clock_ns(CLOCK_REALTIME)))
		return STATUS_USAGE;
	if (!options.machine.live || options.interval_ns ||
	    !(options.collect.contents & CONTENT_CACHELINES)) {
		diag_print(DIAG_ERROR,
			   "a trace is one period of a live run that finds cachelines.");
		return STATUS_USAGE;
	}

	int status = capture_run(&options, &trace, &live);

	if (status)
		return status;
	if (trace_save(&trace, path, exact) ||
	    (strcmp(options.output, DEFAULT_PROFILE) != 0 && profile_save(&live, options.output)))
		return STATUS_FAILED;
	if (!trace.lost)
		return STATUS_OK;
	diag_print(DIAG_ERROR,
		   "%s lacks %" PRIu64 " observations. Capture it again with a lower -F.", path,
		   trace.lost);
	return STATUS_FAILED;
}

static int make_profile(const char *path, const char *output)
{
	cleanup(trace_deinit) struct trace trace;
	cleanup(profile_deinit) struct profile profile;

	trace_init(&trace);
	profile_init(&profile);
	if (trace_load(&trace, path))
		return STATUS_FAILED;
	if (trace.lost)
		warning("%s lacks %" PRIu64 " observations, which its capture dropped.", path,
			trace.lost);

	cleanup(replay_deinit) struct replay replay;

	replay_init(&replay, &trace);
	vec_for_each(entry, &trace.entries)
		replay_add(&replay, entry);
	replay_finish(&replay, &profile);
	return profile_save(&profile, output) ? STATUS_FAILED : STATUS_OK;
}

static void print_numbers(const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		printf(" %" PRIu64, numbers[i]);
	putchar('\n');
}

/* A line for each row: what it is, a colon, and its counts in the order of their enum. */
static int print_counts(const char *path)
{
	autofclose FILE *file = fopen(path, "re");
	cleanup(profile_deinit) struct profile profile;
	char magic[PROFILE_MAGIC_SIZE];

	profile_init(&profile);
	if (!file || !fread(magic, sizeof(magic), 1, file) ||
	    memcmp(magic, PROFILE_MAGIC, sizeof(magic)) != 0) {
		diag_print(DIAG_ERROR, "%s cannot be read, or is not a saved profile.", path);
		return STATUS_FAILED;
	}
	if (profile_read(&profile, file, path))
		return STATUS_FAILED;
	fputs("fates:", stdout);
	print_numbers(profile.info.fates, FATE_COUNT);
	table_for_each(id, &profile.accesses) {
		const struct access *row = &profile.accesses.rows[id];
		const struct line *line = &profile.lines.rows[row->line];

		printf("access %#" PRIx64 "+%u size %u kind %u ip %#" PRIx64 " caller %#" PRIx64
		       " tid %u cpu %u changed %#" PRIx64 " watched %#" PRIx64 ":",
		       line->address, row->offset, row->size, row->kind, row->ip,
		       profile.codes.rows[profile.stacks.rows[row->stack].code].ip,
		       profile.tasks.rows[row->task].tid, row->cpu, row->changed, line->watched);
		print_numbers(row->seen, SEEN_COUNT);
	}
	table_for_each(id, &profile.sites) {
		const struct site *site = &profile.sites.rows[id];

		printf("site %#" PRIx64 " kind %u:", site->ip, site->kind);
		print_numbers(site->seen, SEEN_COUNT);
		printf("revisits %#" PRIx64 ":", site->ip);
		print_numbers(&site->revisits, 1);
	}
	return STATUS_OK;
}

int main(int argc, char **argv)
{
	const char *command = argc > 2 ? argv[1] : "";
	bool exact = argc > 2 && !strcmp(argv[2], "--exact");

	/* With no word after the trace, the target would be the whole host. */
	if (!strcmp(command, "capture") && argc > 3 + exact)
		return capture(argv + 2 + exact, exact);
	if (!strcmp(command, "profile") && argc == 4)
		return make_profile(argv[2], argv[3]);
	if (!strcmp(command, "counts") && argc == 3)
		return print_counts(argv[2]);
	fputs(usage, stderr);
	return STATUS_USAGE;
}
