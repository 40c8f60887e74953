#include "report/diff/diff.h"

#include "base/diag.h"
#include "base/text.h"
#include "cli/gate.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/run.h"

static int read_side(const struct options *options, enum side side, struct profile *profile)
{
	struct machine *machine;
	int status = inputs_read(options, &options->inputs.items[side], 1, profile, &machine);

	machine_destroy(machine);
	return status;
}

static int compare(const struct options *options, const struct profile *before,
		   const struct profile *after, struct output *output)
{
	autofree char *before_name = text_printable(options->inputs.items[BEFORE]);
	autofree char *after_name = text_printable(options->inputs.items[AFTER]);
	struct report_options shape = options->report;
	struct findings_options usual = shape.findings;
	cleanup(findings_deinit) struct findings earlier, later;
	cleanup(diff_deinit) struct diff diff;
	struct diff_report report = { &diff, &shape, { before_name, after_name } };
	struct gate gate = { .options = options };

	/* Lines with only faint signs of sharing come and go by chance. */
	usual.show_all = false;
	findings_init(&earlier, before, &usual);
	findings_init(&later, after, &usual);
	diff_init(&diff, &earlier, &later);
	if (!diff.comparable)
		warning("one profile is from the timer engine and the other from hardware: "
			"their verdicts are compared, but not their costs or shares");
	shape.color = wants_color(options, fileno(output->file));
	(format_is(options, "json") ? diff_json : diff_text)(output->file, &report);
	if (output_commit(output) < 0)
		return STATUS_FAILED;
	gate_diff(&gate, &diff);
	return gate_status(&gate);
}

int diff_run(const struct options *options)
{
	cleanup(output_deinit) struct output output = {};
	cleanup(profile_deinit) struct profile before, after;

	profile_init(&before);
	profile_init(&after);
	if (output_check_inputs(options) < 0)
		return STATUS_USAGE;
	if (output_init(&output, options->output, OUTPUT_TEXT) < 0 ||
	    read_side(options, BEFORE, &before) < 0 || read_side(options, AFTER, &after) < 0)
		return STATUS_FAILED;
	return compare(options, &before, &after, &output);
}
