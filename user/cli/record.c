#include "base/clock.h"
#include "base/diag.h"
#include "cli/gate.h"
#include "cli/options/contents.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/source.h"
#include "profile/storage/file.h"
#include "report/text_format.h"

static void announce(const struct profile *profile, const char *path)
{
	uint64_t samples = profile_samples(profile);

	note("saved %s sample%s of %.1f s; `bpfc2c %s -i %s` shows the report", commas(samples),
	     plural(samples), (double)profile->info.duration_ns / NS_PER_S,
	     contents_command(profile->info.contents), path);
}

static int record(const struct options *options, struct source *source, struct output *output)
{
	cleanup(profile_deinit) struct profile profile;
	struct gate gate = { .options = options };

	profile_init(&profile);
	if (source_merge(source, &profile) < 0 ||
	    profile_write(&profile, output->file, output->name) < 0 || output_commit(output) < 0)
		return STATUS_FAILED;
	if (output->is_file && !output->replacement.is_stream && !options->quiet)
		announce(&profile, output->name);
	gate_profile(&gate, &profile);
	return gate_status(&gate);
}

int record_run(const struct options *options)
{
	cleanup(output_deinit) struct output output = {};

	if (output_check_inputs(options) < 0)
		return STATUS_USAGE;
	if (output_init(&output, options->output, OUTPUT_PROFILE) < 0)
		return STATUS_FAILED;

	struct source *source = source_open(options);

	return source ? source_close(source, record(options, source, &output)) : STATUS_FAILED;
}
