/* What every view and output format is given. */
#pragma once

#include "analyze/findings/findings.h"

struct machine;

enum view {
	VIEW_CACHELINES,
	VIEW_BRANCHES,
	VIEW_PROFILE,
	VIEW_ANNOTATE,
};

enum call_order {
	ORDER_DEFAULT,
	ORDER_CALLER,
	ORDER_CALLEE,
};

struct report_options {
	enum view view;
	struct findings_options findings;
	const char *sort, *fields, *coalesce; /* -s, --fields, -c as typed; NULL for the default */
	const char *symbol;		      /* to annotate; NULL for the hottest */
	const char *event;		      /* to show, of several; NULL for the first */
	unsigned int top;		      /* 0: all in JSON, a screenful in text */
	unsigned int max_stack;		      /* 0: no limit */
	unsigned int node_info;		      /* how often -N was given */
	unsigned int width;		      /* of text, in columns; 0 for REPORT_WIDTH */
	uint64_t branch_filter;		      /* -j, as PERF_SAMPLE_BRANCH_* */
	enum call_order order;
	bool no_callers; /* -g none */
	bool branch_history;
	bool group;
	bool stats;
	bool verbose; /* text has the raw evidence too */
	bool full_symbols;
	bool no_source;
	bool no_inline;
	bool color;
	bool compact;	     /* JSON on one line */
	bool hide_addresses; /* for what the agent serves */
	bool hide_source_text;
	unsigned int *explained; /* if not NULL: the notes that earlier periods have printed */
};

struct report {
	const struct profile *profile;
	const struct report_options *options;
	struct machine *machine;	 /* finds binaries and sources to annotate; may be NULL */
	const struct findings *findings; /* NULL unless the view shows them */
};

/* Works out the profile's findings, once for all that is made from the report and its copies. */
struct report report_create(const struct profile *profile, const struct report_options *options,
			    struct machine *machine);
void report_destroy(struct report *report);

/* For each of findings->all, its cost with that of the lines which it stands for. Free it. */
struct cost *costs_with_repeats(const struct findings *findings);

caveat_list report_caveats(const struct report *report);

/* Reports its own failure. The caller checks `out` for write errors. */
typedef int render_function(FILE *out, const struct report *report);

/* Checks a view's keys before anything starts; reports the wrong one, and the valid ones. */
typedef int check_function(const struct report_options *options);

check_function cachelines_check, branches_check, hotspots_check;

render_function cachelines_text, cachelines_json;
render_function branches_text, branches_json;
render_function hotspots_text, hotspots_json; /* `bpfc2c profile` */
render_function annotate_text, annotate_json;

/* These serve every view. */
render_function render_html, render_pprof, render_folded;
