#include "collect/pmu/pmu_survey.h"

#include <errno.h>
#include <string.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "collect/host/features.h"
#include "collect/pmu/pmu_trial.h"

#define BARE_METAL "Use a bare-metal host with an Intel or AMD CPU."

struct job {
	enum pmu_plan_result (*plan)(struct pmu_plan *plan, const char *root,
				     const struct collect_options *options);
	const char *feature, *yield;
	const char *hardware; /* the remedy on a real CPU that lacks it */
};

static const struct job memory_job = {
	pmu_plan_memory,
	"memory sampling",
	"addresses",
	"It takes an Intel CPU with PEBS or an AMD CPU with IBS, a kernel that knows the model, and sometimes a firmware setting.",
};

static const struct job branch_job = {
	pmu_plan_branches,
	"branch records",
	"branches",
	"They take an Intel CPU with LBR, or an AMD CPU from Zen 3 on, and a kernel that knows the model.",
};

#define problem(survey, advice, ...)                                          \
	(snprintf((survey)->problem, sizeof((survey)->problem), __VA_ARGS__), \
	 (survey)->remedy = (advice), false)

uint64_t interrupt_allowance_ns(void)
{
	long percent = kernel_setting("perf_cpu_time_max_percent", 0);

	return percent > 0 && percent < 100 ? NS_PER_S / highest_sample_rate() * percent / 100 : 0;
}

static bool judge_plan(struct survey *survey, const struct job *job, enum pmu_plan_result result)
{
	bool is_vm = processor_is_virtual();

	survey->bad_option = result == PLAN_BAD_LATENCY || result == PLAN_BAD_FILTER;
	if (result == PLAN_BAD_FILTER)
		return problem(survey, "Give -j only any, u or k.",
			       "this CPU cannot filter branches by kind");
	if (result == PLAN_BAD_LATENCY)
		return problem(
			survey,
			"Leave out -l. Intel takes up to 65535 cycles, and AMD from Zen 5 on takes 128 to 2048.",
			"this CPU cannot filter loads by that latency");
	return result == PLAN_READY ||
	       problem(survey, is_vm ? BARE_METAL : job->hardware, "this %s has no %s",
		       is_vm ? "VM" : "host", job->feature);
}

static bool judge_trial(struct survey *survey, const struct job *job, struct trial trial)
{
	const char *in_use =
		"Stop whatever else uses the PMU, such as another profiler, and try again.";
	const char *remedy = processor_is_virtual() ? BARE_METAL : in_use;

	survey->error = trial.error;
	switch (trial.outcome) {
	case TRIAL_REFUSED:
		if (trial.error == EACCES || trial.error == EPERM)
			remedy = "Run it with sudo.";
		return problem(survey, remedy, "the event for %s does not open: %s", job->feature,
			       strerror(trial.error));
	case TRIAL_UNSCHEDULED:
		return problem(survey, in_use, "the event for %s never gets a counter",
			       job->feature);
	case TRIAL_NO_SAMPLES:
		return problem(survey, remedy, "the event for %s delivers no samples",
			       job->feature);
	case TRIAL_EMPTY_SAMPLES:
		return problem(survey, remedy, "the event for %s delivers no %s", job->feature,
			       job->yield);
	default:
		return true;
	}
}

static bool survey_job(struct survey *survey, const struct job *job, struct collect_options options)
{
	unsigned int default_rate = MIN(PMU_DEFAULT_FREQUENCY, highest_sample_rate());
	struct pmu_plan sample_plan;

	*survey = (struct survey){};
	options.frequency = options.frequency ?: default_rate;
	if (!judge_plan(survey, job, job->plan(&survey->plan, PMU_SYSFS, &options)))
		return false;

	/* The trial's own code must pass whatever filters the user chose. */
	options.frequency = default_rate;
	options.load_latency = 0;
	options.exclude_user = false;
	options.branch_filter = 0;
	job->plan(&sample_plan, PMU_SYSFS, &options);

	struct trial trial = pmu_trial(&sample_plan);

	/* Before Linux 6.2, IBS opens only on whole CPUs, where a trial would sample others. */
	if (trial.error == EINVAL && !strcmp(survey->plan.engine, "ibs")) {
		survey->plan.events[0].whole_cpu_only = true;
		return kernel_decodes_ibs() || problem(survey, "Use Linux 6.1 or later.",
						       "this kernel gives no addresses from IBS");
	}
	return judge_trial(survey, job, trial);
}

bool survey_memory(struct survey *survey, const struct collect_options *options)
{
	struct collect_options plain = *options;

	if (survey_job(survey, &memory_job, *options))
		return true;
	/* Something else, such as Intel PT, may hold the branch records. */
	plain.contents &= ~CONTENT_PATHS;
	return survey->error && survey->plan.depth && survey_job(survey, &memory_job, plain);
}

bool survey_branches(struct survey *survey, const struct collect_options *options)
{
	return survey_job(survey, &branch_job, *options);
}
