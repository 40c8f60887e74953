#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/diag.h"
#include "cli/options/help.h"
#include "cli/options/parse.h"
#include "cli/output.h"
#include "cli/run.h"
#include "collect/doctor.h"
#include "collect/target/command.h"

/* A file that we open must never become standard output by taking a closed one's number. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			exit(STATUS_FAILED);
}

/* Turns these into errors of write(). */
static void block_write_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

static int print_about(const struct options *options)
{
	cleanup(output_deinit) struct output output = {};

	if (output_init(&output, NULL, OUTPUT_TEXT) < 0)
		return STATUS_FAILED;
	if (options->help)
		help_print(output.file, options->command);
	else
		fputs("bpfc2c " BPFC2C_VERSION "\n", output.file);
	return output_commit(&output) < 0 ? STATUS_FAILED : STATUS_OK;
}

static int doctor_command(const struct options *options)
{
	cleanup(output_deinit) struct output output = {};

	if (output_init(&output, options->output, OUTPUT_TEXT) < 0)
		return STATUS_FAILED;

	int status = doctor_run(output.file, format_is(options, "json"));

	return output_commit(&output) < 0 || status ? STATUS_FAILED : STATUS_OK;
}

static command_function *const run[COMMAND_COUNT] = {
	[COMMAND_CACHELINES] = show_run, [COMMAND_RECORD] = record_run,
	[COMMAND_REPORT] = show_run,	 [COMMAND_BRANCHES] = show_run,
	[COMMAND_PROFILE] = show_run,	 [COMMAND_ANNOTATE] = show_run,
	[COMMAND_TOP] = top_run,	 [COMMAND_AGENT] = agent_run,
	[COMMAND_DIFF] = diff_run,	 [COMMAND_DOCTOR] = doctor_command,
};

static int run_command(const struct options *options)
{
	if (options->help || options->version)
		return print_about(options);
	if (options->machine.symfs && access(options->machine.symfs, X_OK) < 0)
		warning("--symfs %s cannot be searched: %m", options->machine.symfs);
	return options->self_test ? self_test_run(options) : run[options->command](options);
}

int main(int argc, char **argv)
{
	cleanup(options_deinit) struct options options = {};

	child_save_signals();
	fill_standard_descriptors();
	block_write_signals();
	if (argc < 1 || options_parse(&options, argv + 1, clock_ns(CLOCK_REALTIME)) < 0)
		return STATUS_USAGE;

	int status = run_command(&options);

	return output_pipe_closed() ? STATUS_CLOSED_PIPE : status;
}
