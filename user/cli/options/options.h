/* The command line, parsed and checked. */
#pragma once

#include <signal.h>
#include <string.h>

#include "collect/collector.h"
#include "report/formats/formats.h"

enum exit_status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_FOUND,			    /* by --fail-on, --fail-above or --self-test */
	STATUS_CLOSED_PIPE = 128 + SIGPIPE, /* as a shell would give it */
};

enum command_id {
	COMMAND_CACHELINES, /* no command word */
	COMMAND_RECORD,
	COMMAND_REPORT,
	COMMAND_BRANCHES,
	COMMAND_PROFILE,
	COMMAND_ANNOTATE,
	COMMAND_TOP,
	COMMAND_AGENT,
	COMMAND_DIFF,
	COMMAND_DOCTOR,
	COMMAND_COUNT,
};

#define DEFAULT_PROFILE "bpfc2c.data"
#define MAX_OPTIONS 128

typedef VEC(char *) string_list;

struct agent_options {
	const char *listen;	   /* as typed; NULL: the default */
	string_list allowed_users; /* names or uids, as typed */
	const char *history;	   /* a folder; NULL: keep none */
	uint64_t history_age_ns;   /* 0 here and below: the default */
	uint64_t history_bytes;
	uint64_t memory_limit; /* in bytes */
	unsigned int max_series;
	bool expose_addresses, expose_source;
};

/* Strings point into argv or into `owned`. */
struct options {
	enum command_id command;
	bool help, version, self_test;

	/* `contents` is what the command asks of any source; targets filter `inputs`. */
	struct collect_options collect;
	struct machine_options machine;
	struct report_options report;
	struct agent_options agent;

	string_list inputs;	     /* files and history folders; none: a live run */
	uint64_t since_ns, until_ns; /* since the Unix epoch; 0: no bound */
	uint64_t duration_ns;	     /* 0: until the target ends */
	uint64_t interval_ns;	     /* 0: one period */
	unsigned int interval_count; /* 0: no limit */
	bool callers;		     /* -g */
	bool branches, code_samples; /* -b, --profile */

	const char *output; /* NULL: standard output */
	const struct format *format;
	unsigned int color; /* enum color_mode */
	bool quiet;

	unsigned int fail_on; /* a mask of 1 << enum verdict */
	struct cost_limit {
		bool given;
		double percent;
	} fail_above;
	string_list ignore;

	/* The parser's own. */
	bool given[MAX_OPTIONS]; /* by index in option_table[] */
	VEC(pid_t) pids;
	string_list owned;
};

enum color_mode {
	COLOR_WHEN_TERMINAL,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

/* Whether what is found decides the exit status. */
static inline bool has_gate(const struct options *options)
{
	return options->fail_on || options->fail_above.given;
}

/* The option that messages about the gate name. */
static inline const char *gate_option(const struct options *options)
{
	return options->fail_on ? "--fail-on" : "--fail-above";
}

static inline bool format_is(const struct options *options, const char *name)
{
	return !strcmp(options->format->name, name);
}
