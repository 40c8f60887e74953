/* A diff as text and as JSON. */
#pragma once

#include "analyze/diff/diff.h"
#include "report/report.h"

struct diff_report {
	const struct diff *diff;
	const struct report_options *options;
	const char *names[SIDE_COUNT]; /* of the files; printable */
};

void diff_text(FILE *out, const struct diff_report *report);
void diff_json(FILE *out, const struct diff_report *report);

/* "Better: sharing cost an estimated ...", in whole sentences. The caller frees it. */
char *diff_summary(const struct diff *diff);

/* One side as a report of its own. */
static inline struct report side_report(const struct diff_report *report, enum side side)
{
	const struct findings *findings = report->diff->findings[side];

	return (struct report){ findings->profile, report->options, .findings = findings };
}
