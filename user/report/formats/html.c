/* --format html: the page in page/, with the view's JSON and the data of its charts inside. */
#include <string.h>

#include "base/capture.h"
#include "report/annotate/annotate.h"
#include "report/cachelines/cachelines.h"
#include "report/formats/charts.h"
#include "report/formats/formats.h"

#define DATA_MARK "@DATA@"

/* How many of the hottest functions the cacheline and profile pages show the code of. */
#define ANNOTATED_FUNCTIONS 3

static const char page[] = {
#include "page.inc"
	0
};

/* JSON has a '<' only inside strings. Spelled as an escape, no name can end the element. */
static void write_escaped(FILE *out, const char *bytes, size_t size)
{
	const char *end = bytes + size;

	for (const char *bracket; (bracket = memchr(bytes, '<', end - bytes));
	     bytes = bracket + 1) {
		fwrite(bytes, 1, bracket - bytes, out);
		fputs("\\u003c", out);
	}
	fwrite(bytes, 1, end - bytes, out);
}

/* Writes the view's JSON, and adds to `charts` what depends on the order of its rows. */
static int write_view(FILE *data, const struct report *report, json_t *charts)
{
	if (report->options->view != VIEW_CACHELINES)
		return format_render(format_find("json"), data, report);

	cleanup(listing_deinit) struct listing listing;

	if (listing_init(&listing, report))
		return -1;
	json_put(charts, "timeline", timeline_json(&listing));
	return envelope_print(data, report, summary_tree(&listing));
}

/* One object, {"report": ..., "charts": ...}. */
static int write_data(FILE *data, const struct report *report)
{
	cleanup(json_decrefp) json_t *charts = json_object();

	fputs("{\"report\":", data);
	if (write_view(data, report, charts))
		return -1;

	json_t *flame = flame_json(report);

	if (!flame)
		return -1;
	json_put(charts, "flame", flame);
	if (report->options->view == VIEW_CACHELINES || report->options->view == VIEW_PROFILE)
		json_put(charts, "annotations", annotations_json(report, ANNOTATED_FUNCTIONS));
	fputs(",\"charts\":", data);
	envelope_print(data, report, take(charts));
	fputc('}', data);
	return 0;
}

int render_html(FILE *out, const struct report *report)
{
	struct report_options options = *report->options;
	struct report compact = { report->profile, &options, report->machine, report->findings };
	const char *mark = strstr(page, DATA_MARK);
	struct capture capture;

	options.compact = true;

	/* The data comes first, so that a failure leaves no half of a page. */
	int status = write_data(capture_start(&capture), &compact);
	autofree char *data = capture_finish(&capture);

	if (status)
		return -1;
	fwrite(page, 1, mark - page, out);
	write_escaped(out, data, capture.size);
	fputs(mark + strlen(DATA_MARK), out);
	return 0;
}
