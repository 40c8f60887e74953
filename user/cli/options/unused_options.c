#include "cli/options/unused_options.h"

#include <fnmatch.h>
#include <string.h>

#include "base/diag.h"
#include "cli/options/option_table.h"

#define VIEW(name) (1U << VIEW_##name)
#define EVERY_VIEW ((1U << VIEW_COUNT) - 1)

#define STACK_FORMATS " pprof folded "
#define ALL_BUT_HTML " text json pprof folded "

/* In the lists, each word stands between two spaces. The first rule that fits an option speaks. */
static const struct unused_rule {
	const char *options;
	unsigned int views;
	const char *formats;	    /* NULL: all */
	const char *with, *without; /* another option that must have been given, or not */
	const char *complaint;
} rules[] = {
	{ " coalesce node-info stats double-cl ", EVERY_VIEW & ~VIEW(CACHELINES),
	  .complaint = "has no effect: it is for the cacheline view" },
	{ " show-all ", VIEW(PROFILE) | VIEW(BRANCHES),
	  .complaint = "has no effect: it is for the cacheline view and annotations" },
	{ " show-all ", VIEW(ANNOTATE), " json pprof folded ",
	  .complaint = "has no effect: this format folds nothing" },
	{ " display ", VIEW(PROFILE) | VIEW(BRANCHES), ALL_BUT_HTML,
	  .complaint = "has no effect: it is for the cacheline view and annotations" },
	{ " sort fields coalesce order node-info group symbol ", EVERY_VIEW, STACK_FORMATS,
	  .complaint = "has no effect: this format holds stacks, and no table" },
	{ " top ", EVERY_VIEW & ~VIEW(CACHELINES), STACK_FORMATS,
	  .complaint = "has no effect: this format holds every stack" },
	{ " fields node-info ", EVERY_VIEW, " html ",
	  .complaint = "does not change the columns of an HTML page" },
	{ " stats ", EVERY_VIEW, " json html pprof folded ",
	  .complaint = "has no effect: it is for --format text" },
	{ " group ", EVERY_VIEW & ~VIEW(ANNOTATE), ALL_BUT_HTML,
	  .complaint = "has no effect: `bpfc2c annotate` shows events side by side" },
	{ " event ", VIEW(CACHELINES) | VIEW(BRANCHES), ALL_BUT_HTML,
	  .complaint = "has no effect: it chooses among code samples, which --profile shows" },
	{ " profile ", VIEW(CACHELINES), ALL_BUT_HTML,
	  .complaint = "has no effect on this report: `bpfc2c profile` shows code samples" },
	{ " branch-filter ", EVERY_VIEW & ~VIEW(BRANCHES), .without = "branch-history",
	  .complaint = "has no effect on this report: `bpfc2c branches` shows branches" },
	{ " branch-history ", VIEW(PROFILE),
	  .complaint = "has no effect on this report: `bpfc2c branches` takes it" },
	{ " call-graph max-stack order ", VIEW(BRANCHES), .without = "branch-history",
	  .complaint = "has no effect on branches without --branch-history" },
	{ " call-graph max-stack ", VIEW(ANNOTATE), " text json ",
	  .complaint = "has no effect: an annotation shows no callers" },
	{ " top ", VIEW(ANNOTATE), .with = "symbol",
	  .complaint = "has no effect: a symbol names one function" },
};

static bool is_listed(const char *list, const char *word)
{
	autofree char *spaced = xasprintf(" %s ", word);

	return strstr(list, spaced);
}

static bool rule_fits(const struct unused_rule *rule, const struct options *options,
		      const char *name)
{
	return is_listed(rule->options, name) && rule->views & 1U << options->report.view &&
	       (!rule->formats || is_listed(rule->formats, options->format->name)) &&
	       (!rule->with || option_given(options, rule->with)) &&
	       (!rule->without || !option_given(options, rule->without));
}

static void warn_if_unused(const struct options *options, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (rule_fits(&rules[i], options, name)) {
			warning("--%s %s", name, rules[i].complaint);
			return;
		}
	}
}

/* The name of a file never chooses its format. */
static void warn_of_extension(const struct options *options)
{
	const char *dot = strrchr(options->output ?: "", '.');
	struct words formats = option_choices(option_by_name("format"), 1U << options->command);
	bool is_pprof = dot && !fnmatch("*.pb.gz", options->output, FNM_CASEFOLD);
	int index = dot ? words_find(formats, is_pprof ? "pprof" : dot + 1) : -1;

	if (index >= 0 && !format_is(options, words_at(formats, index)) &&
	    !option_given(options, "format"))
		warning("%s will hold text; add --format %s", options->output,
			words_at(formats, index));
}

void warn_of_unused_options(const struct options *options)
{
	if (option_by_name("format")->commands & 1U << options->command)
		warn_of_extension(options);
	if (!(1U << options->command & IN_VIEWS))
		return;
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (options->given[spec - option_table])
			warn_if_unused(options, spec->name);
}
