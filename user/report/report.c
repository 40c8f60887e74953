#include "report/report.h"

struct report report_create(const struct profile *profile, const struct report_options *options,
			    struct machine *machine)
{
	struct findings *findings = NULL;

	/* What `annotate` shows of a profile without code samples is its accesses. */
	if (options->view == VIEW_CACHELINES ||
	    (options->view == VIEW_ANNOTATE && !profile->hits.count)) {
		findings = xcalloc(1, sizeof(*findings));
		findings_init(findings, profile, &options->findings);
	}
	return (struct report){ profile, options, machine, findings };
}

void report_destroy(struct report *report)
{
	autofree struct findings *findings = (struct findings *)take(report->findings);

	if (findings)
		findings_deinit(findings);
}

caveat_list report_caveats(const struct report *report)
{
	return list_caveats(report->profile,
			    report->options->view == VIEW_CACHELINES &&
				    report->profile->info.contents & CONTENT_CACHELINES);
}
