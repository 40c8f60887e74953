#include "report/formats/formats.h"

#include "base/suggest.h"

#define EVERY_VIEW(function)                           \
	{                                              \
		function, function, function, function \
	}

static const struct format formats[] = {
	{
		.name = "text",
		.media_type = "text/plain; charset=utf-8",
		.repeats = true,
		.render = { cachelines_text, branches_text, hotspots_text, annotate_text },
	},
	{
		.name = "json",
		.media_type = "application/json",
		.repeats = true,
		.render = { cachelines_json, branches_json, hotspots_json, annotate_json },
	},
	{
		.name = "html",
		.media_type = "text/html; charset=utf-8",
		.render = EVERY_VIEW(render_html),
	},
	{
		.name = "pprof",
		.media_type = "application/octet-stream",
		.binary = true,
		.render = EVERY_VIEW(render_pprof),
	},
	{
		.name = "folded",
		.media_type = "text/plain; charset=utf-8",
		.repeats = true,
		.render = EVERY_VIEW(render_folded),
	},
};

static check_function *const checks[VIEW_COUNT] = {
	[VIEW_CACHELINES] = cachelines_check,
	[VIEW_BRANCHES] = branches_check,
	[VIEW_PROFILE] = hotspots_check,
};

const struct format *format_find(const char *name)
{
	int index = words_choose(WORDS_OF(formats, name), name, "--format", "format");

	return index < 0 ? NULL : &formats[index];
}

int view_check(const struct report_options *options)
{
	check_function *check = checks[options->view];

	return check ? check(options) : 0;
}
