#include "collect/doctor.h"

#include <bpf/libbpf.h>
#include <jansson.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "arch/arch.h"
#include "collect/engines/engines.h"
#include "collect/host/features.h"
#include "collect/pmu/pmu_survey.h"
#include "collect/sampler/loader.h"

enum health {
	HEALTH_OK,
	HEALTH_LIMITED, /* a live report works, but can say less */
	HEALTH_BLOCKED,
	HEALTH_UNKNOWN, /* an earlier problem stands in the way of the test */
};

static const char *const health_names[] = { "ok", "limited", "blocked", "unknown" };

struct check {
	const char *name;
	enum health health;
	char detail[256];
	const char *remedy;
};

struct examination {
	VEC(struct check) checks;
	bool blocked;
	const char *engine; /* that `auto` would choose */
};

#define add_check(examination, name_, health_, remedy_, ...)                 \
	do {                                                                 \
		struct check check_ = { .name = (name_),                     \
					.health = (health_),                 \
					.remedy = (remedy_) };               \
		snprintf(check_.detail, sizeof(check_.detail), __VA_ARGS__); \
		(examination)->blocked |= check_.health == HEALTH_BLOCKED;   \
		vec_push(&(examination)->checks, check_);                    \
	} while (0)

static void add_unknown(struct examination *exam, const char *name)
{
	add_check(exam, name, HEALTH_UNKNOWN, NULL, "cannot be tested until the above is fixed");
}

static void check_features(struct examination *exam)
{
	for (const struct feature *feature = features; feature->name; feature++) {
		if (feature->slow && exam->blocked)
			add_unknown(exam, feature->name);
		else if (feature->present())
			add_check(exam, feature->name, HEALTH_OK, NULL, "%s", "");
		else
			add_check(exam, feature->name, HEALTH_BLOCKED, feature->remedy, "%s",
				  feature->problem);
	}
}

/* Every kernel on which the programs are tested has growing hashes. An older verifier must be
 * asked. */
static void check_programs(struct examination *exam)
{
	const struct collect_options options = { .engine = ENGINE_TIMER,
						 .contents = CONTENT_CACHELINES | CONTENT_CALLERS };
	struct loader loader cleanup(loader_deinit) = {};
	struct plan plan cleanup(plan_deinit) = {};

	if (exam->blocked || has_growing_hashes() || loader_init(&loader) ||
	    plan_init(&plan, &options, 1, loader.bpf))
		return;
	loader_configure(&loader, &plan, &(struct target){ .scope = SCOPE_CPUS }, &options);

	int error = -sampler__load(loader.bpf);

	if (error)
		add_check(exam, "bpf-programs", HEALTH_BLOCKED,
			  "Run it with BPFC2C_DEBUG=1 for the verifier's log, and report that.",
			  "the kernel refused the BPF programs: %s", strerror(error));
	else
		add_check(exam, "bpf-programs", HEALTH_OK, NULL,
			  "they load, with their maps preallocated");
}

static void check_timer(struct examination *exam)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
	};
	long paranoid = kernel_setting("perf_event_paranoid", 0);
	autoclose int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		add_check(exam, "timer", HEALTH_OK, NULL, "cpu-clock events open");
	else if (paranoid > 2)
		add_check(
			exam, "timer", HEALTH_BLOCKED,
			"Run it with sudo, or allow CAP_PERFMON: sudo sysctl kernel.perf_event_paranoid=2",
			"with kernel.perf_event_paranoid=%ld, any event takes CAP_SYS_ADMIN",
			paranoid);
	else
		add_check(exam, "timer", HEALTH_BLOCKED,
			  "Run it with sudo; a container must allow perf_event_open.",
			  "cpu-clock events do not open: %m");
}

static void check_memory(struct examination *exam)
{
	const struct pmu_plan *plan;
	struct survey survey;

	if (!survey_memory(&survey, &(struct collect_options){})) {
		add_check(exam, "memory-sampling", HEALTH_LIMITED, survey.remedy,
			  "%s, so no HITM counts or latencies", survey.problem);
		return;
	}
	plan = &survey.plan;
	exam->engine = plan->engine;
	add_check(exam, "memory-sampling", HEALTH_OK, NULL, "%s%s", plan->events[0].name,
		  plan->events[0].whole_cpu_only
			  ? " is listed, but cannot be tried on a single task"
			  : " delivers addresses");
	if (processor_lacks_hitm())
		add_check(exam, "hitm", HEALTH_LIMITED, NULL,
			  "Zen 3 reports no HITM, so lines are ranked by transfers between caches");
}

static void check_branches(struct examination *exam)
{
	struct survey survey;

	if (survey_branches(&survey, &(struct collect_options){}))
		add_check(exam, "branch-records", HEALTH_OK, NULL, "%u branches in each sample",
			  survey.plan.depth);
	else
		add_check(exam, "branch-records", HEALTH_LIMITED, survey.remedy,
			  "%s, so no `branches` or --branch-history", survey.problem);
}

static void check_processor(struct examination *exam)
{
	const struct arch *arch = arch_host();

	if (!arch->has_costs)
		add_check(exam, "costs", HEALTH_LIMITED, NULL,
			  "there is no model of them for %s, so findings have none", arch->name);
	if (processor_line_size() > arch->line_size)
		add_check(exam, "line-size", HEALTH_LIMITED, NULL,
			  "lines have %u bytes, but sharing is found only within each %u",
			  processor_line_size(), arch->line_size);
}

static void check_rate(struct examination *exam)
{
	long rate = kernel_setting("perf_event_max_sample_rate", 0);
	bool low = rate < PMU_DEFAULT_FREQUENCY;

	if (rate)
		add_check(exam, "sample-rate", low ? HEALTH_LIMITED : HEALTH_OK,
			  low ? "sudo sysctl kernel.perf_event_max_sample_rate=100000" : NULL,
			  "the kernel allows up to %ld Hz", rate);
}

/* The kernel hides addresses by printing zeros, as it does anyway for per-CPU data. */
static bool kernel_shows_addresses(void)
{
	autofclose FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024], *rest;

	while (symbols && fgets(line, sizeof(line), symbols)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (!strncasecmp(rest, " t ", 3))
			return address;
	}
	return false;
}

static void check_kernel_symbols(struct examination *exam)
{
	if (kernel_shows_addresses())
		add_check(exam, "kernel-symbols", HEALTH_OK, NULL, "%s", "");
	else
		add_check(exam, "kernel-symbols", HEALTH_LIMITED,
			  kernel_setting("kptr_restrict", 0) > 1
				  ? "sudo sysctl kernel.kptr_restrict=1"
				  : "Run it with sudo, or with CAP_SYSLOG.",
			  "/proc/kallsyms hides its addresses, so kernel code has no names");
}

static void examine(struct examination *exam)
{
	/* A probe that fails is a finding, and not for libbpf to print. */
	libbpf_set_print(NULL);
	check_features(exam);
	check_programs(exam);
	check_timer(exam);
	if (exam->blocked) {
		add_unknown(exam, "memory-sampling");
		add_unknown(exam, "branch-records");
	} else {
		check_memory(exam);
		check_branches(exam);
	}
	check_processor(exam);
	check_rate(exam);
	check_kernel_symbols(exam);
}

static void print_text(FILE *out, const struct examination *exam, const char *kernel)
{
	fprintf(out, "Linux %s%s\n\n", kernel,
		processor_is_virtual() ? ", in a virtual machine" : "");
	vec_for_each(check, &exam->checks) {
		fprintf(out, "  %-8s %-*s%s\n", health_names[check->health],
			*check->detail ? 17 : 0, check->name, check->detail);
		if (check->remedy)
			fprintf(out, "%28sFix: %s\n", "", check->remedy);
	}
	if (exam->blocked)
		fputs("\nbpfc2c cannot sample here as things are. It can read saved profiles and perf.data, with -i.\n",
		      out);
	else
		fprintf(out,
			"\nbpfc2c works here, and finds contended cachelines with the %s engine.\n",
			exam->engine);
}

static void print_json(FILE *out, const struct examination *exam, const char *kernel)
{
	json_t *checks = json_array();

	vec_for_each(check, &exam->checks)
		json_array_append_new(checks,
				      json_pack("{ss ss ss? ss?}", "name", check->name, "status",
						health_names[check->health], "detail",
						*check->detail ? check->detail : NULL, "remedy",
						check->remedy));

	json_t *root = json_pack("{si ss ss sb ss? so}", "version", 1, "view", "doctor", "kernel",
				 kernel, "virtual", processor_is_virtual(), "engine",
				 exam->blocked ? NULL : exam->engine, "checks", checks);

	json_dumpf(root, out, JSON_INDENT(1));
	json_decref(root);
	fputc('\n', out);
}

int doctor_run(FILE *out, bool json)
{
	struct examination exam = { .engine = "timer" };
	struct utsname host = {};

	uname(&host);
	examine(&exam);
	(json ? print_json : print_text)(out, &exam, host.release);
	vec_free(&exam.checks);
	return exam.blocked ? -1 : 0;
}
