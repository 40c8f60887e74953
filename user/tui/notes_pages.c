/* The help, and the warnings. */
#include "report/cachelines/overview.h"
#include "tui/pages.h"

#define NOTES_HINTS "Up and Down scroll  / search  q back"

static const struct {
	const char *keys; /* NULL for a heading */
	const char *action;
} help[] = {
	{ NULL, "Everywhere" },
	{ "Up Down PgUp PgDn", "move; also Space, Home and End. < and > scroll sideways" },
	{ "Enter, Right, d", "open the row: cost, accesses, layout, advice and callers" },
	{ "a", "annotate the row's code" },
	{ "q, Esc, Left", "go back; on a list, q quits. Q and Ctrl-C always do" },
	{ "1 2 3 4, Tab", "findings, instructions, profile, branches; the next view" },
	{ "p or f, z", "pause a live run's screen; forget its samples so far" },
	{ "w", "warnings, and how much the run could see" },
	{ NULL, "In a list" },
	{ "s, S, r", "sort by the next column, by the previous, in reverse" },
	{ "/", "filter; Esc clears it" },
	{ "e", "in the profile, show the next event" },
	{ NULL, "In an annotation" },
	{ "Tab, Shift-Tab, H", "the next hot line, the previous, the hottest" },
	{ "Enter", "follow a jump, or a call to a function that has samples" },
	{ "s, j", "show or hide the source, the jump arrows" },
	{ "o, t", "offsets for addresses; samples for percentages" },
	{ "/, n", "search; find the next" },
};

static void build_help(struct page *page)
{
	const struct report_options *options = &page->scene->options;
	struct capture capture;
	FILE *out = capture_start(&capture);

	for (size_t i = 0; i < ARRAY_SIZE(help); i++) {
		autofree char *keys = xasprintf("%-19s", help[i].keys ?: "");

		if (help[i].keys)
			print_paragraph(out, options, 3, STYLE_CYAN, keys, help[i].action);
		else
			print_paragraph(out, options, 1, STYLE_BOLD, help[i].action, "");
	}
	page_add_lines(page, &capture, 0);
	free(capture_finish(&capture));
}

const struct page_type help_page = { .name = "Help", .hints = NOTES_HINTS, .build = build_help };

static void build_messages(struct page *page)
{
	const struct scene *scene = page->scene;
	struct capture capture;
	FILE *out = capture_start(&capture);

	print_header(out, &scene->report);
	if (scene->report.profile->info.contents & CONTENT_CACHELINES) {
		autofree char *coverage = describe_coverage(&scene->listing);

		print_paragraph(out, &scene->options, 0, STYLE_PLAIN, "", coverage);
	}
	vec_for_each(text, scene->messages)
		print_paragraph(out, &scene->options, 0, STYLE_YELLOW, "Warning: ", *text);
	page_add_lines(page, &capture, 0);
	free(capture_finish(&capture));
}

const struct page_type messages_page = {
	.name = "Warnings",
	.hints = NOTES_HINTS,
	.build = build_messages,
};
