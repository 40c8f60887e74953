#include "cli/options/option_table.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/clock.h"

#define AT(member, parser) .offset = offsetof(struct options, member), .parse = parse_##parser
#define RANGE(low, high) .least = (low), .most = (high)
#define CHOICES(array) .choices = { (array), ARRAY_SIZE(array), sizeof((array)[0]) }
#define MASKS(array) .choices = { &(array)[0].name, ARRAY_SIZE(array), sizeof((array)[0]) }

#define NS_PER_YEAR (366 * 24 * 3600 * NS_PER_S)
#define MIB (1ULL << 20)

#define IN_SOURCES (IN_SAMPLERS | IN(REPORT))
#define IN_SCREENS (IN_VIEWS | IN(TOP))
#define IN_READERS (IN_SCREENS | IN(RECORD))
#define IN_TABLES (IN_SCREENS & ~IN(ANNOTATE))
#define IN_GATES (IN(CACHELINES) | IN(REPORT) | IN(RECORD) | IN(DIFF))
#define IN_C2C (IN(CACHELINES) | IN(REPORT) | IN(TOP))

static const char *const engines[] = {
	[ENGINE_AUTO] = "auto",
	[ENGINE_TIMER] = "timer",
	[ENGINE_PEBS] = "pebs",
	[ENGINE_IBS] = "ibs",
};

static const char *const displays[] = {
	[DISPLAY_TOTAL] = "tot",
	[DISPLAY_LOCAL] = "lcl",
	[DISPLAY_REMOTE] = "rmt",
	[DISPLAY_PEER] = "peer",
};

static const char *const orders[] = {
	[ORDER_CALLER] = "caller",
	[ORDER_CALLEE] = "callee",
};

static const char *const colors[] = {
	[COLOR_WHEN_TERMINAL] = "auto",
	[COLOR_ALWAYS] = "always",
	[COLOR_NEVER] = "never",
};

/* diff and doctor write only the first two. */
static const char *const formats[] = { "text", "json", "html", "pprof", "folded" };

static const struct named_mask branch_kinds[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call", PERF_SAMPLE_BRANCH_CALL },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "cond", PERF_SAMPLE_BRANCH_COND },
	{ "u", PERF_SAMPLE_BRANCH_USER },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL },
	{ "hv", PERF_SAMPLE_BRANCH_HV },
	{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX },
	{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX },
	{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX },
	{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
	{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
	{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
};

static const struct named_mask verdict_sets[] = {
	{ "false-sharing", 1 << VERDICT_FALSE }, { "true-sharing", 1 << VERDICT_TRUE },
	{ "mixed", 1 << VERDICT_MIXED },	 { "unknown", 1 << VERDICT_UNKNOWN },
	{ "any", (1 << VERDICT_COUNT) - 1 },
};

/* clang-format off */
const struct option_spec option_table[] = {
	{ .heading = "Target",
	  .name = "pid", .letter = 'p', .value = "PID,...", AT(pids, pids),
	  .commands = IN_SOURCES, .flags = OPTION_LIST,
	  .help = "these processes, with all their threads" },
	{ .name = "with-children", AT(collect.target.with_children, flag),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "also the children that -p has already, or that COMMAND leaves running" },
	{ .name = "cgroup", .letter = 'G', .value = "CGROUP", AT(collect.target.cgroup, string),
	  .commands = IN_SOURCES, .flags = OPTION_ONCE,
	  .help = "a cgroup, such as a service or a container" },
	{ .name = "cpu", .alias = "cpus", .letter = 'C', .value = "CPUS",
	  AT(collect.target.cpus, cpus), .commands = IN_SOURCES, .flags = OPTION_LIST,
	  .help = "what runs on these CPUs, such as 0,2-5" },
	{ .name = "all-cpus", .alias = "all", .letter = 'a', AT(collect.target.all, flag),
	  .commands = IN_SOURCES,
	  .help = "the whole host; the default when there is no other target" },
	{ .name = "user", .value = "USER", AT(collect.target.user, string),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "run COMMAND as this user" },
	{ .name = "input", .letter = 'i', .value = "FILE", AT(inputs, append),
	  .commands = IN_READERS,
	  .help = "read a saved profile, a perf.data or a folder; targets then filter" },

	{ .heading = "Time",
	  .name = "duration", .value = "TIME", AT(duration_ns, time), RANGE(NS_PER_MS, NS_PER_YEAR),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "stop after this long: 2, 0.5, 500ms, 10s, 5m, 1h" },
	{ .name = "interval", .value = "TIME", AT(interval_ns, time),
	  RANGE(10 * NS_PER_MS, NS_PER_YEAR), .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "report once in each period of this length" },
	{ .name = "interval-count", .value = "N", AT(interval_count, number), RANGE(1, UINT32_MAX),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "stop after this many periods" },
	{ .name = "since", .value = "WHEN", AT(since_ns, timestamp),
	  .commands = IN_READERS, .flags = OPTION_READING,
	  .help = "read only profiles from then on: 2h, 09:30, '2026-01-31 09:30'" },
	{ .name = "until", .value = "WHEN", AT(until_ns, timestamp),
	  .commands = IN_READERS, .flags = OPTION_READING,
	  .help = "read only profiles up to then" },

	{ .heading = "Sampling",
	  .name = "engine", .value = "ENGINE", AT(collect.engine, choice), CHOICES(engines),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "how to sample memory" },
	{ .name = "freq", .alias = "frequency", .letter = 'F', .value = "HZ",
	  AT(collect.frequency, number), RANGE(1, 1000000),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "keep to this many samples a second on each busy CPU" },
	{ .name = "ldlat", .letter = 'l', .value = "CYCLES",
	  AT(collect.load_latency, number), RANGE(1, UINT16_MAX),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "have the hardware sample only loads at least this slow" },
	{ .name = "all-user", .letter = 'u', AT(collect.exclude_kernel, flag),
	  .commands = IN_SOURCES,
	  .help = "user code only" },
	{ .name = "all-kernel", .letter = 'k', .letter_commands = IN_SAMPLERS,
	  AT(collect.exclude_user, flag), .commands = IN_SOURCES,
	  .help = "kernel code only" },
	{ .name = "call-graph", .letter = 'g', .value = "HOW", .is_value = is_call_graph,
	  AT(callers, call_graph), .commands = IN_SOURCES,
	  .help = "collect and show callers; HOW is caller, callee or none" },
	{ .name = "event", .letter = 'e', .value = "EVENT,...", AT(collect.events, events),
	  .commands = IN(RECORD) | IN(REPORT) | IN(PROFILE) | IN(ANNOTATE) | IN(TOP),
	  .flags = OPTION_LIST,
	  .help = "the events of code samples; for a file, the one to show" },
	{ .name = "branch-any", .alias = "branch-stack", .letter = 'b', AT(branches, flag),
	  .commands = IN(RECORD) | IN(REPORT) | IN(BRANCHES) | IN(TOP),
	  .help = "collect branches too; with report, show them" },
	{ .name = "branch-filter", .letter = 'j', .value = "KIND,...",
	  AT(collect.branch_filter, branch_filter), MASKS(branch_kinds),
	  .commands = IN(CACHELINES) | IN(RECORD) | IN(REPORT) | IN(BRANCHES) | IN(TOP),
	  .flags = OPTION_LIST,
	  .help = "only these kinds of branch" },
	{ .name = "branch-history", AT(report.branch_history, flag),
	  .commands = IN_TABLES | IN(RECORD),
	  .help = "collect and show the branches that led to each sample" },
	{ .name = "profile", AT(code_samples, flag),
	  .commands = IN(CACHELINES) | IN(RECORD) | IN(REPORT) | IN(AGENT),
	  .help = "collect code samples too; with report, show them" },
	{ .name = "max-overhead", .value = "PERCENT", AT(collect.max_overhead, percent),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "sample in bursts, to take at most this much of each CPU" },
	{ .name = "map-entries", .value = "N", AT(collect.map_entries, number), RANGE(1, 1 << 24),
	  .commands = IN_SAMPLERS, .flags = OPTION_SAMPLING,
	  .help = "rows in each BPF map; raise it if samples are dropped" },

	{ .heading = "Cachelines",
	  .name = "display", .letter = 'd', .value = "HITMS",
	  AT(report.findings.display, choice), CHOICES(displays),
	  .commands = IN_C2C | IN(ANNOTATE) | IN(DIFF),
	  .help = "the hardware count that ranks lines" },
	{ .name = "coalesce", .letter = 'c', .value = "KEY,...", AT(report.coalesce, keys),
	  .commands = IN_C2C, .flags = OPTION_LIST,
	  .help = "what tells a line's rows apart: pid, tid, iaddr, dso" },
	{ .name = "node-info", .letter = 'N', AT(report.node_info, repeat), .commands = IN_C2C,
	  .help = "show NUMA nodes; repeat it for more" },
	{ .name = "stats", AT(report.stats, flag), .commands = IN(CACHELINES) | IN(REPORT),
	  .help = "show only the totals" },
	{ .name = "show-all", AT(report.findings.show_all, flag),
	  .commands = IN_C2C | IN(ANNOTATE) | IN(DIFF),
	  .help = "also show negligible findings, faint lines and cold instructions" },
	{ .name = "double-cl", AT(report.findings.double_lines, flag),
	  .commands = IN_C2C | IN(DIFF),
	  .help = "treat adjacent lines as one of 128 bytes" },

	{ .heading = "Shape",
	  .name = "sort", .letter = 's', .value = "KEY,...", AT(report.sort, keys),
	  .commands = IN_TABLES, .flags = OPTION_LIST,
	  .help = "the sort keys; findings go by cost, or by their samples with percent" },
	{ .name = "fields", .value = "KEY,...", AT(report.fields, keys),
	  .commands = IN_TABLES, .flags = OPTION_LIST,
	  .help = "the columns" },
	{ .name = "symbol", .letter = 's', .value = "SYMBOL", AT(report.symbol, string),
	  .commands = IN(ANNOTATE), .flags = OPTION_ONCE,
	  .help = "the function to annotate; the default is the hottest" },
	{ .name = "top", .value = "N", AT(report.top, number), RANGE(1, UINT32_MAX),
	  .commands = IN_SCREENS | IN(DIFF),
	  .help = "show only the first N" },
	{ .name = "group", AT(report.group, flag),
	  .commands = IN(REPORT) | IN(PROFILE) | IN(ANNOTATE) | IN(TOP),
	  .help = "in an annotation, show the events of a group side by side" },
	{ .name = "order", .value = "ORDER", AT(report.order, choice), CHOICES(orders),
	  .commands = IN_TABLES,
	  .help = "which end of a call chain comes first" },
	{ .name = "max-stack", .value = "N", AT(report.max_stack, number), RANGE(1, UINT16_MAX),
	  .commands = IN_SOURCES,
	  .help = "use at most N frames of each call chain" },
	{ .name = "inline", AT(report.no_inline, clear), .commands = IN_SCREENS,
	  .help = "show inlined functions; the default" },
	{ .name = "no-inline", AT(report.no_inline, flag), .commands = IN_SCREENS,
	  .help = "show only real functions" },
	{ .name = "full-symbols", AT(report.full_symbols, flag), .commands = IN_SCREENS | IN(DIFF),
	  .help = "never shorten a name" },
	{ .name = "no-source", AT(report.no_source, flag), .commands = IN_SCREENS,
	  .help = "leave out source lines" },
	{ .name = "verbose", .letter = 'v', AT(report.verbose, flag), .commands = IN_C2C,
	  .help = "add the counts behind each verdict, and every access's callers" },

	{ .heading = "Symbols",
	  .name = "symfs", .value = "FOLDER", AT(machine.symfs, string),
	  .commands = IN_SOURCES | IN(DIFF),
	  .help = "look for binaries and debug files under this folder" },
	{ .name = "vmlinux", .letter = 'k', .letter_commands = IN(REPORT) | IN(DIFF),
	  .value = "FILE", AT(machine.vmlinux, string), .commands = IN_SOURCES | IN(DIFF),
	  .help = "the kernel's image, for its source lines and data names" },
	{ .name = "debuginfod", AT(machine.debuginfod, flag), .commands = IN_SOURCES | IN(DIFF),
	  .help = "fetch missing debug files from the servers in DEBUGINFOD_URLS" },

	{ .heading = "Output",
	  .name = "format", .value = "FORMAT", AT(format, format), CHOICES(formats),
	  .commands = IN_VIEWS | IN(DIFF) | IN(DOCTOR),
	  .help = "what to write" },
	{ .name = "output", .letter = 'o', .value = "FILE", AT(output, string),
	  .commands = IN_VIEWS | IN(RECORD) | IN(DIFF) | IN(DOCTOR),
	  .help = "write to this file; - is standard output" },
	{ .name = "color", .alias = "colour", .value = "WHEN", .is_value = is_color,
	  AT(color, color), CHOICES(colors), .commands = IN_SCREENS | IN(DIFF),
	  .help = "colour the text" },
	{ .name = "no-color", .alias = "no-colour", AT(color, no_color),
	  .commands = IN_SCREENS | IN(DIFF),
	  .help = "the same as --color never" },
	{ .name = "stdio", .commands = IN_VIEWS | IN(DIFF),
	  .help = "does nothing: reports are always printed, as with perf's --stdio" },
	{ .name = "quiet", .letter = 'q', AT(quiet, flag), .commands = IN_SOURCES,
	  .help = "show no progress" },
	{ .name = "fail-on", .value = "VERDICT,...", AT(fail_on, verdicts), MASKS(verdict_sets),
	  .commands = IN_GATES, .flags = OPTION_LIST,
	  .help = "exit 3 if a finding that is not negligible has such a verdict" },
	{ .name = "fail-above", .value = "PERCENT", AT(fail_above, cost_limit), .commands = IN_GATES,
	  .help = "exit 3 if sharing surely costs more than this much of the CPU time" },
	{ .name = "ignore", .value = "NAME,...", AT(ignore, names),
	  .commands = IN_GATES, .flags = OPTION_LIST,
	  .help = "let these variables, fields, types or functions fail no run" },

	{ .heading = "Agent",
	  .name = "listen", .value = "ADDR:PORT", AT(agent.listen, string), .commands = IN(AGENT),
	  .help = "serve metrics and reports here; the default is on loopback" },
	{ .name = "allow-user", .value = "USER,...", AT(agent.allowed_users, names),
	  .commands = IN(AGENT), .flags = OPTION_LIST,
	  .help = "serve these local users too, besides root and the agent's own" },
	{ .name = "history", .value = "FOLDER", AT(agent.history, string), .commands = IN(AGENT),
	  .help = "save one profile for each period in this folder" },
	{ .name = "history-age", .value = "TIME", AT(agent.history_age_ns, time),
	  RANGE(NS_PER_S, 100 * NS_PER_YEAR), .commands = IN(AGENT),
	  .help = "delete profiles older than this: 12h, 7d" },
	{ .name = "history-size", .value = "SIZE", AT(agent.history_bytes, size),
	  RANGE(1024, 1ULL << 50), .commands = IN(AGENT),
	  .help = "delete the oldest profiles beyond this size: 500M, 2G" },
	{ .name = "max-series", .value = "N", AT(agent.max_series, number), RANGE(1, 1000000),
	  .commands = IN(AGENT),
	  .help = "export at most this many series of each metric" },
	{ .name = "memory-limit", .value = "SIZE", AT(agent.memory_limit, size),
	  RANGE(MIB, 1ULL << 50), .commands = IN(AGENT),
	  .help = "the most that reading debug files may take" },
	{ .name = "expose-addresses", AT(agent.expose_addresses, flag), .commands = IN(AGENT),
	  .help = "serve raw addresses" },
	{ .name = "expose-source", AT(agent.expose_source, flag), .commands = IN(AGENT),
	  .help = "serve source text" },

	{ .heading = "Doctor",
	  .name = "self-test", AT(self_test, flag), .commands = IN(DOCTOR),
	  .help = "check each engine on built-in workloads whose answers are known" },

	{ .heading = "Help",
	  .name = "help", .letter = 'h', AT(help, flag), .commands = IN_ALL,
	  .help = "show the options of a command" },
	{ .name = "version", .letter = 'V', AT(version, flag), .commands = IN_ALL,
	  .help = "show the version" },
	{},
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(option_table) <= MAX_OPTIONS, "raise MAX_OPTIONS");

const struct option_spec *option_by_letter(char letter, enum command_id command)
{
	const struct option_spec *elsewhere = NULL;

	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (spec->letter != letter)
			continue;
		if ((spec->letter_commands ?: spec->commands) & 1U << command)
			return spec;
		elsewhere = elsewhere ?: spec;
	}
	return elsewhere;
}

const struct option_spec *option_by_name(const char *name)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (!strcmp(spec->name, name) || (spec->alias && !strcmp(spec->alias, name)))
			return spec;
	return NULL;
}

struct words option_choices(const struct option_spec *spec, unsigned int in_commands)
{
	struct words choices = spec->choices;

	if (choices.first == formats && !(in_commands & IN_VIEWS))
		choices.count = 2;
	return choices;
}

bool option_given(const struct options *options, const char *name)
{
	return options->given[option_by_name(name) - option_table];
}
