#include "report/formats.h"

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

static const struct {
	const char *name;
	check_function *check;
} views[VIEW_COUNT] = {
	[VIEW_CACHELINES] = { "cachelines", cachelines_check },
	[VIEW_BRANCHES] = { "branches", branches_check },
	[VIEW_PROFILE] = { "profile", hotspots_check },
	[VIEW_ANNOTATE] = { "annotate", NULL },
};

const struct format *format_find(const char *name)
{
	int index = words_choose(WORDS_OF(formats, name), name, "--format", "format");

	return index < 0 ? NULL : &formats[index];
}

const char *view_name(enum view view)
{
	return views[view].name;
}

int view_check(const struct report_options *options)
{
	check_function *check = views[options->view].check;

	return check ? check(options) : 0;
}
