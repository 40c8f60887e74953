/* The screen: a status bar, where the user is, the page, a preview of its row, and the keys. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/shorten.h"
#include "tui/browser.h"
#include "tui/terminal.h"

#define REVERSED "\033[7m"
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

/* The bars give way to the rows on a screen with fewer lines than these. */
#define LINES_FOR_PREVIEW 18
#define LINES_FOR_BARS 6

/* The lines that are still free. */
struct area {
	size_t top, bottom;
};

static char *describe_run(const struct browser *browser)
{
	static const char *const states[] = {
		[RUN_FILE] = "",
		[RUN_LIVE] = "live  ",
		[RUN_PAUSED] = "PAUSED  ",
		[RUN_ENDED] = "ended  ",
	};
	const struct profile *profile = browser->scene.report.profile;
	const struct profile_info *info = &profile->info;
	uint64_t samples = profile_samples(profile), dropped = info->fates[FATE_DROPPED];
	struct sentence text = {};

	sentence_add(&text, " bpfc2c top  %s%s", states[browser->state],
		     profile_text(profile, info->engine));
	if (info->duration_ns)
		sentence_add(&text, ", %.1f s", (double)info->duration_ns / NS_PER_S);
	sentence_add(&text, ", %s sample%s, %s dropped", commas(samples), plural(samples),
		     dropped ? commas(dropped) : "none");
	if (info->lost)
		sentence_add(&text, ", %s lost", commas(info->lost));
	return sentence_finish(&text);
}

/* Draws `left`, and `right` against the edge if there is room for it. Both are unstyled. */
static void draw_bar(const struct browser *browser, size_t line, const char *left,
		     const char *right)
{
	size_t used = text_width(left) + text_width(right) + 1;
	autofree char *text =
		used < browser->width
			? xasprintf("%s%*s%s", left, (int)(browser->width - used), "", right)
			: xstrdup(left);

	terminal_line(line, text, 0, true);
}

static void draw_status(const struct browser *browser, size_t line, const struct page *page)
{
	autofree char *run = describe_run(browser);
	autofree char *position = xasprintf("%s/%s", commas(page->cursor + !!page->shown.count),
					    commas(page->shown.count));

	draw_bar(browser, line, run, position);
}

static void add_tabs(struct sentence *text, const struct browser *browser, const struct page *page)
{
	for (size_t i = 0; i < LIST_COUNT; i++) {
		const char *name = browser->lists[i].type->name;

		if (i == browser->list)
			sentence_add(text, BOLD "[%zu %s]" PLAIN, i + 1, name);
		else if (browser_has_list(browser, i))
			sentence_add(text, " %zu %s ", i + 1, name);
	}
	if (page->title)
		sentence_add(text, "  %s", page->title);
}

static void draw_place(const struct browser *browser, size_t line, const struct page *page)
{
	struct sentence text = {};

	if (browser->depth) {
		size_t room = browser->width - MIN(browser->width / 2, 14);
		autofree char *title = shorten_name(page->title ?: "", room);

		sentence_add(&text, " " BOLD "%s" PLAIN "  %s", page->type->name, title);
	} else {
		add_tabs(&text, browser, page);
	}
	terminal_line(line, text.text, 0, false);
	free(text.text);
}

static char *describe_arrangement(const struct page *page)
{
	autofree char *pattern = text_printable(page->pattern);
	struct sentence text = {};

	if (page->sort_column && page->sort_column <= page->grid.columns.count)
		sentence_add(&text, "Sorted by %s.  ",
			     page->grid.columns.items[page->sort_column - 1].title);
	if (page->reversed)
		sentence_add(&text, "Reversed.  ");
	if (*pattern && page_is_table(page))
		sentence_add(&text, "Filter: %s (%s of %s; Esc clears it).  ", pattern,
			     commas(page->shown.count), commas(page->rows.count));
	return sentence_finish(&text);
}

static char *footer_text(const struct browser *browser, const struct page *page)
{
	autofree char *pattern = text_printable(page->pattern);
	autofree char *arrangement = describe_arrangement(page);

	if (browser->typing)
		return xasprintf("%s: %s" REVERSED " ", page_is_table(page) ? "Filter" : "Search",
				 pattern);
	if (browser->notice)
		return xasprintf(YELLOW "%s", browser->notice);
	if (*arrangement)
		return xasprintf(BOLD "%s" PLAIN DIM "? help", arrangement);
	return xasprintf(DIM "%s", page->type->hints);
}

/* The newest message until it has been read; else what limits the findings. */
static void draw_warning(const struct browser *browser, struct area *area)
{
	const message_list *messages = &browser->messages;
	const struct findings *findings = browser->scene.report.findings;
	bool limited = findings->caveats.count && !browser->depth &&
		       browser->lists[browser->list].type->contents & CONTENT_CACHELINES;
	const char *newest =
		messages->count > browser->messages_read ? messages->items[messages->count - 1]
		: limited ? blind_reason(&findings->caveats) ?: findings->caveats.items[0].text
			  : NULL;

	if (!newest)
		return;

	autofree char *text = xasprintf(YELLOW "Warning (w shows all): " PLAIN "%s", newest);

	terminal_line(--area->bottom, text, 0, false);
}

/* Draws as many of the lines as fit, and takes them off the area. */
static void draw_lines(struct area *area, const char *text, size_t shift)
{
	while (*text && area->top < area->bottom) {
		terminal_line(area->top++, text, shift, false);
		text = strchrnul(text, '\n');
		text += !!*text;
	}
}

static void draw_preview(const struct browser *browser, struct area *area, const struct page *page)
{
	const struct row *row = page_selected(page);
	struct capture capture;

	if (!row || !page->type->preview)
		return;
	fputs(DIM, capture_start(&capture));
	for (size_t i = 0; i < browser->width; i++)
		fputs("─", capture.out);
	fputc('\n', capture.out);
	page->type->preview(capture.out, page, row);

	autofree char *text = capture_finish(&capture);
	struct area pane = { area->bottom - page->type->preview_lines - 1, area->bottom };

	area->bottom = pane.top;
	draw_lines(&pane, text, 0);
}

static void draw_introduction(struct area *area, const struct page *page)
{
	struct area pane = { area->top, area->top + (area->bottom - area->top) / 3 };

	if (!page->introduction || !page->rows.count)
		return;
	draw_lines(&pane, page->introduction, 0);
	area->top = pane.top + 1;
}

/* A step past the edge scrolls by one; a leap lands in the middle, among its neighbours. */
static void scroll_to_cursor(struct page *page, size_t height)
{
	if (page->cursor + 1 == page->top)
		page->top--;
	else if (page->cursor == page->top + height)
		page->top++;
	else if (page->cursor < page->top || page->cursor > page->top + height)
		page->top = page->cursor - MIN(page->cursor, height / 2);
	page->top = MIN(page->top, page->shown.count - MIN(page->shown.count, height));
}

static void draw_rows(struct browser *browser, struct area *area, struct page *page)
{
	if (!page->rows.count) {
		area->top += area->bottom - area->top > LINES_FOR_BARS;
		draw_lines(area, page->empty ?: "", 0);
		return;
	}

	struct area heading = { area->top, area->top + (area->bottom - area->top) / 2 };

	draw_lines(&heading, page->heading ?: "", page->shift);
	area->top = heading.top;
	browser->page_height = area->bottom - area->top;
	scroll_to_cursor(page, browser->page_height);
	if (!page->shown.count)
		draw_lines(area, " No row passes the filter.", 0);
	for (size_t i = page->top; i < page->shown.count && area->top < area->bottom; i++) {
		autofree char *text = page_row_text(page, &page->rows.items[page->shown.items[i]]);

		terminal_line(area->top++, text, page->shift, i == page->cursor);
	}
}

static void draw_scene(struct browser *browser, size_t lines)
{
	struct page *page = browser_page(browser);
	autofree char *footer = footer_text(browser, page);
	struct area area = { 0, lines };

	if (lines >= LINES_FOR_BARS) {
		draw_status(browser, area.top++, page);
		draw_place(browser, area.top++, page);
	}
	if (lines >= LINES_FOR_BARS || browser->typing)
		terminal_line(--area.bottom, footer, 0, false);
	if (lines >= LINES_FOR_BARS)
		draw_warning(browser, &area);
	if (lines >= LINES_FOR_PREVIEW) {
		draw_preview(browser, &area, page);
		draw_introduction(&area, page);
	}
	draw_rows(browser, &area, page);
}

void browser_draw(struct browser *browser)
{
	size_t width, lines;

	terminal_size(&width, &lines);
	browser_set_width(browser, width);
	terminal_erase();
	if (browser->has_scene) {
		draw_scene(browser, lines);
	} else {
		draw_bar(browser, 0, " bpfc2c top  live", "");
		terminal_line(2, " Sampling: the first results are on their way. q quits.", 0,
			      false);
	}
	terminal_flush();
}
