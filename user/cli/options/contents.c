#include "cli/options/contents.h"

#include "base/diag.h"
#include "cli/options/commands.h"
#include "report/text_format.h"

static const struct content {
	unsigned int bit;
	const char *noun;
	const char *shown_by; /* a command; NULL if it only adds to another view */
	const char *recorded_by, *recorded_by_perf;
} contents[] = {
	{ CONTENT_HITS, "code samples", "profile", "bpfc2c record --profile", "perf record" },
	{ CONTENT_CACHELINES, "memory samples", "report", "bpfc2c record", "perf c2c record" },
	{ CONTENT_BRANCHES, "branch records", "branches", "bpfc2c record -b", "perf record -b" },
	{ CONTENT_PATHS, "branch histories", NULL, "bpfc2c record --branch-history",
	  "perf record -b" },
	{ CONTENT_CALLERS, "callers", NULL, "bpfc2c record -g", "perf record -g" },
};

unsigned int view_contents(enum view view)
{
	static const unsigned int needs[VIEW_COUNT] = {
		[VIEW_CACHELINES] = CONTENT_CACHELINES,
		[VIEW_BRANCHES] = CONTENT_BRANCHES,
		[VIEW_PROFILE] = CONTENT_HITS,
		[VIEW_ANNOTATE] = CONTENT_HITS | CONTENT_CACHELINES,
	};

	return needs[view];
}

const char *contents_command(unsigned int held)
{
	if (held & CONTENT_CACHELINES)
		return "report";
	return held & CONTENT_BRANCHES ? "branches" : "profile";
}

/* ". It does hold code samples (`bpfc2c profile -i x` shows them)", or "". */
static char *describe_held(const char *name, unsigned int held)
{
	struct sentence text = {};

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++)
		if (held & contents[i].bit && contents[i].shown_by)
			sentence_add(&text, "%s %s (`bpfc2c %s -i %s` shows them)",
				     text.length ? " and" : ". It does hold", contents[i].noun,
				     contents[i].shown_by, name);
	return sentence_finish(&text);
}

/* The contents of which the file must hold one, but holds none; else 0. */
static unsigned int missing_contents(const struct options *options, unsigned int held)
{
	const struct report_options *report = &options->report;
	unsigned int needed = view_contents(report->view);

	if (1U << options->command & IN_ANY_VIEW)
		needed = CONTENT_CACHELINES | CONTENT_HITS | CONTENT_BRANCHES;
	if (!(held & needed))
		return needed;
	if (report->branch_history)
		return CONTENT_PATHS & ~held;
	return options->callers && !report->no_callers ? CONTENT_CALLERS & ~held : 0;
}

int contents_check(const struct options *options, const char *name, unsigned int held,
		   bool is_perfdata)
{
	unsigned int missing = missing_contents(options, held);
	const struct content *content = contents;

	if (!missing)
		return 0;
	while (!(missing & content->bit))
		content++;

	autofree char *instead = describe_held(name, content->shown_by ? held : 0);

	return fail("%s holds no %s: they had to be asked for at record time, with `%s`%s", name,
		    content->noun, is_perfdata ? content->recorded_by_perf : content->recorded_by,
		    instead);
}
