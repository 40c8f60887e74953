/* Which function writes which view in which format. */
#pragma once

#include "report/report.h"

#define VIEW_COUNT (VIEW_ANNOTATE + 1)

struct format {
	const char *name;	/* as --format takes it */
	const char *media_type; /* for HTTP */
	bool binary;		/* not for a terminal */
	bool repeats;		/* one file may hold a report for each interval */
	render_function *render[VIEW_COUNT];
};

/* Reports an unknown name, with the valid ones, and gives NULL. */
const struct format *format_find(const char *name);

static inline int format_render(const struct format *format, FILE *out, const struct report *report)
{
	return format->render[report->options->view](out, report);
}

/* Checks -s, --fields and -c against the keys of options->view. */
check_function view_check;
