#include "cli/options/resolve.h"

#include <string.h>

#include "base/diag.h"
#include "base/sort.h"
#include "cli/options/contents.h"
#include "cli/options/option_table.h"
#include "cli/options/units.h"
#include "cli/options/unused_options.h"
#include "collect/engines/engines.h"

static void sort_pids(struct options *options)
{
	struct target_options *target = &options->collect.target;
	pid_t *pids = options->pids.items;

	vec_sort(&options->pids, compare_int);
	vec_for_each(pid, &options->pids)
		if (!target->pid_count || pids[target->pid_count - 1] != *pid)
			pids[target->pid_count++] = *pid;
	target->pids = pids;
}

static void choose_view(struct options *options)
{
	struct report_options *report = &options->report;

	report->view = commands[options->command].view;
	if (options->command == COMMAND_REPORT && options->code_samples)
		report->view = VIEW_PROFILE;
	if (options->command == COMMAND_REPORT && options->branches)
		report->view = VIEW_BRANCHES;
	report->branch_filter = options->collect.branch_filter;
	report->compact = options->interval_ns;
	if (options->inputs.count)
		report->event = options->collect.events;
}

static unsigned int wanted_contents(const struct options *options)
{
	const struct report_options *report = &options->report;
	unsigned int contents = view_contents(report->view);
	bool live = !options->inputs.count;

	if (report->view == VIEW_ANNOTATE && live && options->collect.events)
		contents = CONTENT_HITS;
	if (options->code_samples || options->collect.events || options->command == COMMAND_TOP)
		contents |= CONTENT_HITS;
	if (options->branches || options->collect.branch_filter)
		contents |= CONTENT_BRANCHES;
	if (!live && 1U << options->command & IN_ANY_VIEW)
		contents |= CONTENT_HITS | CONTENT_BRANCHES;
	if (report->branch_history)
		contents |= CONTENT_BRANCHES | CONTENT_PATHS | CONTENT_CALLERS;
	/* `-g none` hides call trees, but Children still needs the callers. */
	if (options->callers && (!report->no_callers || report->view == VIEW_PROFILE))
		contents |= CONTENT_CALLERS;
	if (!live && (!report->no_callers || report->view == VIEW_PROFILE))
		contents |= CONTENT_CALLERS;
	if (!live && contents & CONTENT_CACHELINES)
		contents |= CONTENT_MEM_CLASSES;
	return contents;
}

static void fill_defaults(struct options *options)
{
	const struct command *command = &commands[options->command];

	options->machine.live = !options->inputs.count && 1U << options->command & IN_SAMPLERS;
	if (options->machine.live && !options->interval_ns)
		options->interval_ns = command->interval_ns;
	if (!options->collect.max_overhead)
		options->collect.max_overhead = command->max_overhead;
	if (!options->agent.memory_limit)
		options->agent.memory_limit = command->memory_limit;
	if (options->command == COMMAND_REPORT && !options->inputs.count)
		vec_push(&options->inputs, (char *)DEFAULT_PROFILE);
	if (options->command == COMMAND_RECORD && !options->output)
		options->output = DEFAULT_PROFILE;
	if (options->output && !strcmp(options->output, "-"))
		options->output = NULL;
	options->collect.max_stack = options->report.max_stack;
	sort_pids(options);
	choose_view(options);
	options->collect.contents = wanted_contents(options);
}

/* Shows how they were read: a bare time of day may have meant yesterday. */
static int empty_range(const struct options *options)
{
	autofree char *since = timestamp_text(options->since_ns);
	autofree char *until = timestamp_text(options->until_ns);

	return fail("--since (%s) is later than --until (%s)", since, until);
}

static int check_source(const struct options *options)
{
	bool live = options->machine.live;
	unsigned int from_stdin = 0;

	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (!options->given[spec - option_table])
			continue;
		if (!live && spec->flags & OPTION_SAMPLING)
			return fail("--%s had to be given at record time: it cannot change a file",
				    spec->name);
		if (live && spec->flags & OPTION_READING)
			return fail("--%s chooses among saved profiles: give their folder with -i",
				    spec->name);
	}
	if (!live && options->collect.target.command)
		return fail("-i reads a file, and a command starts a live run: give one of them");
	vec_for_each(input, &options->inputs)
		from_stdin += !strcmp(*input, "-");
	if (from_stdin > 1)
		return fail("standard input can be read only once");
	if (options->until_ns && options->since_ns > options->until_ns)
		return empty_range(options);
	if (options->command == COMMAND_DIFF && options->inputs.count != 2)
		return fail("`bpfc2c diff` needs two profiles, BEFORE and AFTER, but was given %zu",
			    options->inputs.count);
	return 0;
}

static int check_target(const struct options *options)
{
	const struct collect_options *collect = &options->collect;
	const struct target_options *target = &collect->target;

	if (target->all && target->pid_count)
		return fail("-a is the whole host, and -p a part of it: give one of them");
	if (options->machine.live && target->pid_count && target->cgroup)
		return fail("-p and -G are two targets: give one of them");
	if (target->with_children && !target->pid_count && !target->command)
		return fail("--with-children needs a parent: give -p PID, or -- COMMAND");
	if (target->user && !target->command)
		return fail("--user says who runs the command, but none follows --; "
			    "for user code only, use -u");
	if (collect->exclude_user && collect->exclude_kernel)
		return fail("-u is user code only, and -k kernel code only; "
			    "for both, give neither");
	if (collect->load_latency && collect->engine == ENGINE_TIMER)
		return fail("-l needs hardware sampling: the timer engine measures no latency");
	return options->machine.live && collect->events ? plan_check_events(collect->events) : 0;
}

static int check_report(const struct options *options)
{
	struct words formats = option_choices(option_by_name("format"), 1U << options->command);
	const struct report_options *report = &options->report;

	if (options->interval_count && !options->interval_ns)
		return fail("--interval-count needs --interval");
	if (options->ignore.count && !has_gate(options))
		return fail(
			"--ignore excuses names from --fail-on or --fail-above; give one of them");
	if (options->command == COMMAND_REPORT && options->branches && options->code_samples)
		return fail("-b and --profile are two views: give one of them");
	if (has_gate(options) && report->view != VIEW_CACHELINES)
		return fail("%s needs the cacheline view, which has the verdicts and costs",
			    gate_option(options));
	if (words_find(formats, options->format->name) < 0)
		return fail("`bpfc2c %s` writes text or json, not %s",
			    commands[options->command].name, options->format->name);
	if (!options->agent.history &&
	    (options->agent.history_age_ns || options->agent.history_bytes))
		return fail("--history-age and --history-size need --history FOLDER");
	return report->sort || report->fields || report->coalesce ? view_check(report) : 0;
}

int options_resolve(struct options *options)
{
	fill_defaults(options);
	if (check_source(options) < 0 || check_target(options) < 0 || check_report(options) < 0)
		return -1;
	warn_of_unused_options(options);
	return 0;
}
