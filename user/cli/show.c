/* The commands that print a view. */
#include "cli/gate.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/source.h"
#include "report/text_format.h"

struct show {
	const struct options *options;
	struct source *source;
	struct output *output;
	size_t shown;
	bool periodic;
	unsigned int explained; /* for report_options */
	struct gate gate;
};

/* One report, from its findings to its last byte. */
struct printing {
	struct show *show;
	const struct profile *profile;
	struct machine *machine;
	struct report_options shape;
	struct report report;
	int status;
};

static void print_report(void *context)
{
	struct printing *printing = context;
	struct show *show = printing->show;
	const struct options *options = show->options;
	bool follows = show->shown++;
	FILE *out = show->output->file;

	printing->report = report_create(printing->profile, &printing->shape, printing->machine);
	if (format_is(options, "text")) {
		printing->shape.color = wants_color(options, fileno(out));
		fputs(follows ? "\n" : "", out);
		printing->shape.explained = &show->explained;
		if (show->periodic)
			print_period(out, &printing->report, options->interval_ns);
	}
	printing->status = format_render(options->format, out, &printing->report);
	/* A slow reader is waited for here. output_commit() reports a failure. */
	fflush(out);
}

static int show_profile(struct show *show, const struct profile *profile,
			void (*gate)(struct gate *gate, const struct findings *findings))
{
	const struct options *options = show->options;
	struct printing printing = { show, profile, .shape = options->report };

	/* Of the reports that repeat, only a disassembly reads the target's files. */
	if (show->periodic && options->report.view != VIEW_ANNOTATE) {
		source_sample_during(show->source, print_report, &printing);
	} else {
		printing.machine = source_machine(show->source);
		print_report(&printing);
	}

	cleanup(report_destroy) struct report report = printing.report;

	if (printing.status < 0 || output_commit(show->output) < 0)
		return -1;
	if (has_gate(options))
		gate(&show->gate, report.findings);
	return 0;
}

static int show_periods(struct show *show)
{
	cleanup(profile_deinit) struct profile period, whole;
	enum source_event event;

	profile_init(&period);
	profile_init(&whole);
	while ((event = source_next(show->source, &period)) == SOURCE_PROFILE) {
		if (show_profile(show, &period, gate_period) < 0)
			return -1;
		/* Periods too short to judge one by one may be enough together. */
		if (has_gate(show->options) && merge_bounded(&whole, &period, MATCH_IDENTITY) < 0)
			return -1;
	}
	if (event == SOURCE_FAILED)
		return -1;
	gate_profile(&show->gate, &whole);
	return 0;
}

static int show_whole(struct show *show)
{
	cleanup(profile_deinit) struct profile profile;

	profile_init(&profile);
	return source_merge(show->source, &profile) < 0 ? -1
							: show_profile(show, &profile, gate_run);
}

int show_run(const struct options *options)
{
	const struct format *format = options->format;
	cleanup(output_deinit) struct output output = {};
	struct show show = { .options = options,
			     .output = &output,
			     .periodic = options->interval_ns && format->repeats,
			     .gate = { .options = options } };

	if (output_check_inputs(options) < 0)
		return STATUS_USAGE;
	if (output_init(&output, options->output, format->binary ? OUTPUT_BINARY : OUTPUT_TEXT) < 0)
		return STATUS_FAILED;
	show.source = source_open(options);
	if (!show.source)
		return STATUS_FAILED;

	int shown = show.periodic ? show_periods(&show) : show_whole(&show);

	return source_close(show.source, shown < 0 ? STATUS_FAILED : gate_status(&show.gate));
}
