/* A diff as text and as JSON. */
#pragma once

#include "analyze/diff.h"
#include "report/report.h"

struct diff_report {
	const struct diff *diff;
	const struct report_options *options;
	const char *names[SIDE_COUNT]; /* of the files; printable */
};

void diff_text(FILE *out, const struct diff_report *report);
void diff_json(FILE *out, const struct diff_report *report);

/* One side as a report of its own. */
static inline struct report side_report(const struct diff_report *report, enum side side)
{
	return (struct report){ .profile = report->diff->profiles[side],
				.options = report->options };
}

/* The hottest member of a change's group on one side. */
static inline const struct line_finding *changed_line(const struct diff *diff,
						      const struct change *change, enum side side)
{
	return &diff->findings[side].lines.items[change->sides[side]->members.items[0]];
}

static inline const struct site_finding *changed_site(const struct diff *diff,
						      const struct change *change, enum side side)
{
	return &diff->findings[side].sites.items[change->sides[side]->members.items[0]];
}
