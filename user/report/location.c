#include "report/location.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "report/shorten.h"

#define SHORTEST_FUNCTION 16

/* Parts of the paths of standard libraries, and of the kernel's primitives. */
static const char *const library_paths[] = {
	"/usr/include/",
	"/include/c++/",
	"/lib/gcc/",
	"/lib/clang/",
	"/rustc/",
	"/library/core/src/",
	"/library/alloc/src/",
	"/library/std/src/",
	"/src/sync/",
	"/internal/atomic/",
	"/internal/runtime/atomic/",
	"java/util/concurrent/",
	"java/lang/invoke/",
	"jdk/internal/",
	"/include/asm/",
	"/include/asm-generic/",
	"/include/linux/atomic/",
};

static bool is_library_frame(const struct profile *profile, uint32_t frame)
{
	const char *file = profile_text(profile, profile->frames.rows[frame].file);

	for (size_t i = 0; i < ARRAY_SIZE(library_paths); i++)
		if (strstr(file, library_paths[i]))
			return true;
	return false;
}

char *code_label(const struct report *report, uint32_t code)
{
	const struct profile *profile = report->profile;
	const struct code *row = &profile->codes.rows[code];
	const struct dso *dso = &profile->dsos.rows[row->dso];
	const char *symbol = profile_text(profile, row->symbol);
	const char *file = profile_text(profile, dso->name);

	if (*symbol && row->symbol_offset)
		return xasprintf("%s+0x%" PRIx32, symbol, row->symbol_offset);
	if (*symbol)
		return xstrdup(symbol);
	if (*file && dso->kind == DSO_FILE)
		return xasprintf("%s+0x%" PRIx64, file, row->address ?: row->offset);
	if (report->options->hide_addresses || !(row->ip ?: row->offset))
		return xstrdup(*file ? file : "[unknown]");
	return xasprintf("%s%s0x%" PRIx64, file, *file ? " " : "", row->ip ?: row->offset);
}

char *code_function(const struct report *report, uint32_t code)
{
	const struct profile *profile = report->profile;
	string_id name = code_real_function(profile, &profile->codes.rows[code]);

	return name ? xstrdup(profile_text(profile, name)) : code_label(report, code);
}

char *mark_privilege(const char *function, bool kernel)
{
	static const char unnamed[] = "[kernel] ";

	if (kernel && starts_with(function, unnamed))
		function += strlen(unnamed);
	return xasprintf("[%c] %s", kernel ? 'k' : '.', function);
}

uint32_t code_own_frame(const struct report *report, uint32_t code)
{
	const struct profile *profile = report->profile;
	uint32_t frame = profile->codes.rows[code].frame;

	while (profile->frames.rows[frame].outer &&
	       (report->options->no_inline || is_library_frame(profile, frame)))
		frame = profile->frames.rows[frame].outer;
	return frame;
}

char *source_label(const struct report *report, string_id file, uint32_t line)
{
	const char *name = basename(profile_text(report->profile, file));

	if (!*name || report->options->no_source)
		return xstrdup("");
	return line ? xasprintf("%s:%" PRIu32, name, line) : xstrdup(name);
}

char *frame_source(const struct report *report, uint32_t frame)
{
	const struct frame *row = &report->profile->frames.rows[frame];
	autofree char *label = source_label(report, row->file, row->line);

	return xasprintf("%s%s", row->approximate && *label ? "~" : "", label);
}

static struct code_place frame_place(const struct report *report, uint32_t code, uint32_t frame)
{
	const struct profile *profile = report->profile;
	const struct frame *row = &profile->frames.rows[frame];
	struct code_place place = { .source = frame_source(report, frame), .inlined = row->outer };

	if (place.inlined)
		place.function =
			xstrdup(row->function ? profile_text(profile, row->function) : "?");
	else if (*place.source || !profile->codes.rows[code].symbol)
		place.function = code_function(report, code);
	else
		place.function = code_label(report, code);
	return place;
}

place_list code_places(const struct report *report, uint32_t code)
{
	const struct frame *frames = report->profile->frames.rows;
	uint32_t own = code_own_frame(report, code);
	uint32_t first = report->options->no_inline ? own : report->profile->codes.rows[code].frame;
	autofree VEC(uint32_t) chain = {};
	place_list places = {};

	while (first != own && frames[first].outer != own)
		first = frames[first].outer;
	do
		vec_push(&chain, first);
	while ((first = frames[first].outer));
	while (chain.count)
		vec_push(&places, frame_place(report, code, chain.items[--chain.count]));
	return places;
}

void places_free(place_list *places)
{
	vec_for_each(place, places) {
		free(place->function);
		free(place->source);
	}
	vec_free(places);
}

char *place_suffix(const struct code_place *place)
{
	return xasprintf("%s%s%s", *place->source ? "  " : "", place->source,
			 place->inlined ? " (inlined)" : "");
}

char *place_text(const struct code_place *place, size_t columns)
{
	autofree char *suffix = place_suffix(place);
	size_t left = columns - MIN(columns, text_width(suffix));
	autofree char *function = shorten_name(place->function, MAX(left, SHORTEST_FUNCTION));

	return xasprintf("%s%s", function, suffix);
}
