#include "cli/options/commands.h"

#include "base/clock.h"

const struct command commands[COMMAND_COUNT] = {
	[COMMAND_CACHELINES] = {
		.name = "",
		.usage = "[OPTIONS] [-- COMMAND]",
		.summary = "Show the cachelines that CPUs fight over, and what to change",
	},
	[COMMAND_RECORD] = {
		.name = "record",
		.usage = "[OPTIONS] [-- COMMAND]",
		.summary = "Save a profile, by default as " DEFAULT_PROFILE,
	},
	[COMMAND_REPORT] = {
		.name = "report",
		.usage = "[OPTIONS] [FILE|FOLDER]...",
		.summary = "Show saved profiles, a history folder or a perf.data",
		.operands = OPERANDS_FILES,
	},
	[COMMAND_BRANCHES] = {
		.name = "branches",
		.usage = "[OPTIONS] [-- COMMAND]",
		.summary = "Show taken branches, or with --branch-history whole paths",
		.view = VIEW_BRANCHES,
	},
	[COMMAND_PROFILE] = {
		.name = "profile",
		.usage = "[OPTIONS] [-- COMMAND]",
		.summary = "Show where time goes, by function and source line",
		.view = VIEW_PROFILE,
	},
	[COMMAND_ANNOTATE] = {
		.name = "annotate",
		.usage = "[OPTIONS] [SYMBOL] [-- COMMAND]",
		.summary = "Show a function's disassembly, with one column for each event",
		.operands = OPERANDS_SYMBOL,
		.view = VIEW_ANNOTATE,
	},
	[COMMAND_TOP] = {
		.name = "top",
		.usage = "[OPTIONS] [-- COMMAND]",
		.summary = "Explore a live run or a file in the terminal",
		.interval_ns = 2 * NS_PER_S,
	},
	[COMMAND_AGENT] = {
		.name = "agent",
		.usage = "[OPTIONS] [-- COMMAND]",
		.summary = "Sample all the time, serve metrics and keep a history",
		.interval_ns = 60 * NS_PER_S,
		.max_overhead = 0.25,
		.memory_limit = 1ULL << 30,
	},
	[COMMAND_DIFF] = {
		.name = "diff",
		.usage = "[OPTIONS] BEFORE AFTER",
		.summary = "Say whether sharing got better or worse between two profiles",
		.operands = OPERANDS_FILES,
	},
	[COMMAND_DOCTOR] = {
		.name = "doctor",
		.usage = "[OPTIONS]",
		.summary = "Say what this host can do, and what stands in the way",
	},
};

char *command_title(enum command_id command)
{
	if (command == COMMAND_CACHELINES)
		return xstrdup("the cacheline report");
	return xasprintf("`bpfc2c %s`", commands[command].name);
}
