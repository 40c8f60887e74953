/* `doctor --self-test`: samples each built-in workload under each engine that the host has. */
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run.h"
#include "collect/host/features.h"
#include "collect/pmu/pmu_survey.h"
#include "selftest/scorecard.h"
#include "symbols/symbolize.h"

#define PATIENCE_NS (60 * NS_PER_S)

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };

/* They wait until the workload is over and we have cleaned up, and then end us as usual. */
static sigset_t hold_signals(void)
{
	sigset_t held, before;
	struct sigaction action;

	sigemptyset(&held);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		if (!sigaction(ending_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&held, ending_signals[i]);
	sigprocmask(SIG_BLOCK, &held, &before);
	return before;
}

static bool interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		if (sigismember(&pending, ending_signals[i]))
			return true;
	return false;
}

static int run_trial(struct trial *trial, const struct runner *runner, struct collector *collector,
		     struct machine *machine)
{
	cleanup(profile_deinit) struct profile profile;
	struct findings findings;

	profile_init(&profile);
	if (interrupted() || runner_start(runner, trial->workload) < 0 ||
	    collector_run(collector, now_ns() + PATIENCE_NS, runner->socket) == COLLECTOR_FAILED)
		return -1;

	int running = runner_result(runner);

	if (running < 0 || collector_take(collector, &profile) < 0)
		return -1;
	trial->two_cores = runner->two_cores;
	trial->running = running;
	trial->most_rate = highest_sample_rate();
	symbolize(machine, &profile, &(struct symbolize_options){ .symbols_only = true });
	findings_init(&findings, &profile, &(struct findings_options){});
	score_trial(trial, &findings);
	findings_deinit(&findings);
	return 0;
}

static int try_engine(trial_list *trials, const struct runner *runner, enum engine engine,
		      const char *name)
{
	struct collect_options options = {
		.target = { .pids = &runner->pid, .pid_count = 1 },
		.engine = engine,
		.contents = CONTENT_CACHELINES,
	};
	struct machine *machine = machine_create(&(struct machine_options){ .live = true });
	struct collector *collector = collector_create(&options, machine);
	int status = collector ? 0 : -1;

	for (size_t i = 0; i < WORKLOAD_COUNT && !status; i++) {
		struct trial trial = { .engine = name, .workload = &workloads[i] };

		status = run_trial(&trial, runner, collector, machine);
		vec_push(trials, trial);
	}
	collector_destroy(collector);
	machine_destroy(machine);
	return status;
}

static int try_engines(struct scorecard *card, struct survey *survey)
{
	cleanup(runner_deinit) struct runner runner;

	if (runner_init(&runner) < 0 ||
	    try_engine(&card->trials, &runner, ENGINE_TIMER, "timer") < 0)
		return -1;
	/* Without hardware, `auto` is the timer. */
	if (!survey_memory(survey, &(struct collect_options){})) {
		card->no_hardware = survey->problem;
		return 0;
	}

	const char *name = survey->plan.engine;

	if (try_engine(&card->trials, &runner, strcmp(name, "ibs") ? ENGINE_PEBS : ENGINE_IBS,
		       name) < 0)
		return -1;
	return try_engine(&card->trials, &runner, ENGINE_AUTO, "auto");
}

/* `key` is the start of a line, up to its colon. */
static char *cpuinfo_value(const char *cpuinfo, const char *key)
{
	const char *line = cpuinfo ? strstr(cpuinfo, key) : NULL;
	const char *value = line ? line + strlen(key) : "unknown";
	autofree char *raw = xstrndup(value, strcspn(value, "\n"));

	return text_printable(raw);
}

/* A hypervisor may give a vague name, so the numbers come too. */
static char *describe_processor(void)
{
	autofree char *cpuinfo = file_text("/proc/cpuinfo");

	/* An Arm processor has no name. */
	if (cpuinfo && strstr(cpuinfo, "\nCPU part")) {
		autofree char *maker = cpuinfo_value(cpuinfo, "\nCPU implementer\t: ");
		autofree char *part = cpuinfo_value(cpuinfo, "\nCPU part\t: ");

		return xasprintf("Arm (implementer %s, part %s)", maker, part);
	}

	autofree char *name = cpuinfo_value(cpuinfo, "\nmodel name\t: ");
	autofree char *family = cpuinfo_value(cpuinfo, "\ncpu family\t: ");
	autofree char *model = cpuinfo_value(cpuinfo, "\nmodel\t\t: ");

	return xasprintf("%s (family %s, model %s)", name, family, model);
}

static int test_and_print(const struct options *options)
{
	static const int statuses[] = {
		[GRADE_RIGHT] = STATUS_OK,
		[GRADE_INCONCLUSIVE] = STATUS_FAILED,
		[GRADE_WRONG] = STATUS_FOUND,
	};
	cleanup(output_deinit) struct output output = {};
	autofree char *processor = describe_processor();
	struct utsname host = {};
	struct survey survey;
	struct scorecard card = { host.release, processor, .virtual = processor_is_virtual() };
	int status = STATUS_FAILED;

	uname(&host);
	if (output_init(&output, options->output, OUTPUT_TEXT) == 0 &&
	    try_engines(&card, &survey) == 0) {
		(format_is(options, "json") ? scorecard_json : scorecard_text)(output.file, &card);
		if (output_commit(&output) == 0)
			status = statuses[worst_grade(&card.trials)];
	}
	vec_free(&card.trials);
	return status;
}

int self_test_run(const struct options *options)
{
	sigset_t before = hold_signals();
	int status = test_and_print(options);

	sigprocmask(SIG_SETMASK, &before, NULL);
	return status;
}
