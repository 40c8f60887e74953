/* --format html: the page in page/, with the view's JSON and the data of its charts inside. */
#include <string.h>

#include "base/capture.h"
#include "base/sort.h"
#include "report/cachelines/cachelines.h"
#include "report/cachelines/evidence.h"
#include "report/cachelines/overview.h"
#include "report/formats/formats.h"
#include "report/formats/page_data.h"

#define DATA_MARK "@DATA@"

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

static void add_addresses(json_t *object, const struct report *report,
			  const struct finding *finding, size_t rank)
{
	autofree char *key = xasprintf("%zu", rank);
	autofree uint32_t *lines = xcalloc(finding->accesses.count, sizeof(*lines));
	size_t count = 0;

	if (!json_object_get(object, key))
		json_put(object, key, json_array());
	vec_for_each(placed, &finding->accesses)
		lines[count++] = placed->row->line;
	count = sort_unique_u32(lines, count);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			json_object_get(object, key),
			address_json(report, report->profile->lines.rows[lines[i]].address));
}

/* For the filter: by rank, the lines of each group, and those that a line stands for. */
static json_t *members_json(const struct listing *listing)
{
	const struct report *report = listing->report;
	const finding_list *all = &report->findings->all;
	autofree size_t *places = xcalloc(all->count, sizeof(*places));
	json_t *object = json_object();

	for (size_t rank = 0; rank < listed_count(listing); rank++)
		places[listing->summary.items[rank].finding - all->items] = rank + 1;
	vec_for_each(finding, all) {
		size_t place = places[(finding->repeats ?: finding) - all->items];

		if (place && (finding->repeats || is_group(finding)))
			add_addresses(object, report, finding, place - 1);
	}
	return object;
}

/* Adds the flame graph and the code. `listing` is NULL but in the cacheline view. */
static int add_charts(json_t *charts, const struct report *report, const struct listing *listing)
{
	autofree wanted_codes codes = {};
	json_t *flame = flame_json(report, &codes), *code;

	if (!flame)
		return -1;
	json_put(charts, "flame", flame);
	code = report->options->view == VIEW_ANNOTATE ? annotated_code_json(report)
						      : page_code_json(report, listing, &codes);
	return code ? json_put(charts, "code", code) : -1;
}

static int write_cachelines(FILE *data, const struct report *report, json_t *charts)
{
	cleanup(listing_deinit) struct listing listing;

	if (listing_init(&listing, report))
		return -1;
	json_put(charts, "timeline", timeline_json(&listing));
	json_put(charts, "members", members_json(&listing));
	json_put(charts, "coverage", sentence_json(describe_coverage(&listing)));
	json_put(charts, "show_all", json_boolean(report->options->findings.show_all));
	return envelope_print(data, report, summary_tree(&listing))
		       ?: add_charts(charts, report, &listing);
}

/* Writes the view's JSON, and adds to `charts` what else the page draws. */
static int write_view(FILE *data, const struct report *report, json_t *charts)
{
	if (report->options->view == VIEW_CACHELINES)
		return write_cachelines(data, report, charts);
	if (report->options->view == VIEW_ANNOTATE)
		return add_charts(charts, report, NULL)
			       ?: envelope_print(data, report, envelope_json(report, "annotate"));
	return format_render(format_find("json"), data, report) ?: add_charts(charts, report, NULL);
}

/* One object, {"report": ..., "charts": ...}. */
static int write_data(FILE *data, const struct report *report)
{
	cleanup(json_decrefp) json_t *charts = json_object();

	fputs("{\"report\":", data);
	if (write_view(data, report, charts))
		return -1;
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
