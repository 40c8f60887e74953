#include "tui/browser.h"

#include <string.h>

#include "tui/pages.h"
#include "tui/terminal.h"

#define MAX_MESSAGES 200
#define SIDEWAYS_STEP 16
#define MOST_SIDEWAYS 1024

static const struct page_type *const list_types[LIST_COUNT] = { &lines_page, &sites_page,
								&functions_page, &branches_page };

static void release_pages(struct browser *browser)
{
	for (size_t i = 0; i < LIST_COUNT; i++)
		page_release(&browser->lists[i]);
	for (size_t i = 0; i < browser->depth; i++)
		page_release(&browser->opened[i]);
}

void browser_forget(struct browser *browser)
{
	release_pages(browser);
	if (take_or(browser->has_scene, false))
		scene_deinit(&browser->scene);
}

void browser_deinit(struct browser *browser)
{
	browser_forget(browser);
	vec_for_each(message, &browser->messages)
		free(*message);
	vec_free(&browser->messages);
}

bool browser_has_list(const struct browser *browser, size_t list)
{
	return browser->scene.report.profile->info.contents & list_types[list]->contents;
}

/* The first that has rows. Until the user presses a key, findings that appear take its place. */
static void choose_first_list(struct browser *browser)
{
	const struct scene *scene = &browser->scene;
	size_t first = 0;

	while (first < LIST_COUNT && !browser_has_list(browser, first))
		first++;
	browser->list = first % LIST_COUNT;
	browser->has_chosen_list = scene->listing.summary.count;
	for (size_t i = first; i < LIST_COUNT && !browser->has_chosen_list; i++) {
		if (!browser_has_list(browser, i))
			continue;
		page_build(&browser->lists[i]);
		if (!browser->lists[i].rows.count)
			continue;
		browser->list = i;
		if (!first)
			browser->notice =
				"There are no findings of contention: press 1 for what that means.";
		return;
	}
}

int browser_show(struct browser *browser, const struct profile *profile,
		 const struct report_options *options, struct machine *machine)
{
	browser_forget(browser);
	browser->has_scene = true;
	browser->notice = NULL;
	if (scene_init(&browser->scene, profile, options, machine, &browser->messages) < 0)
		return -1;
	browser->scene.options.width = browser->width;
	for (size_t i = 0; i < LIST_COUNT; i++) {
		browser->lists[i].type = list_types[i];
		browser->lists[i].scene = &browser->scene;
	}
	if (!browser->has_chosen_list)
		choose_first_list(browser);
	return 0;
}

void browser_prepare(struct browser *browser)
{
	for (size_t i = 0; i < LIST_COUNT; i++)
		if (browser->has_scene && browser_has_list(browser, i))
			page_build(&browser->lists[i]);
}

void browser_add_message(struct browser *browser, const char *message)
{
	vec_for_each(known, &browser->messages)
		if (!strcmp(*known, message))
			return;
	if (browser->messages.count < MAX_MESSAGES)
		vec_push(&browser->messages, xstrdup(message));
}

void browser_set_width(struct browser *browser, size_t width)
{
	if (take_or(browser->width, width) != width)
		release_pages(browser);
	browser->scene.options.width = width;
}

struct page *browser_page(struct browser *browser)
{
	struct page *page = browser->depth ? &browser->opened[browser->depth - 1]
					   : &browser->lists[browser->list];

	page_build(page);
	return page;
}

static void open_page(struct browser *browser, struct link_to link)
{
	struct page *from = browser_page(browser);

	if (!link.type || (link.type == from->type && link.subject == from->subject))
		return;
	if (browser->depth == MAX_DEPTH) {
		browser->notice = "Too many pages are open: q goes back.";
		return;
	}
	/* To come back to this row, wherever it has moved to by then. */
	page_move(from, (ptrdiff_t)from->cursor);
	browser->opened[browser->depth++] =
		(struct page){ link.type, &browser->scene, .subject = link.subject,
			       .settings = link.settings };
}

static void close_pages(struct browser *browser, size_t depth)
{
	while (browser->depth > depth)
		page_release(&browser->opened[--browser->depth]);
}

static void annotate(struct browser *browser, const struct row *row)
{
	if (row && row->code)
		open_page(browser,
			  (struct link_to){ &annotation_page,
					    .subject = code_key(&browser->scene, row->code) });
	else
		browser->notice = "This row has no code to annotate.";
}

static void choose_list(struct browser *browser, size_t list)
{
	static const char *const lacks[LIST_COUNT] = {
		"There are no memory samples: `bpfc2c record` collects them.",
		"There are no memory samples: `bpfc2c record` collects them.",
		"There are no code samples: `bpfc2c record --profile` collects them.",
		"There are no branch records: -b collects them, on a CPU that has them.",
	};

	if (!browser_has_list(browser, list)) {
		browser->notice = lacks[list];
		return;
	}
	close_pages(browser, 0);
	browser->list = list;
}

static void next_list(struct browser *browser, size_t step)
{
	size_t list = (browser->list + step) % LIST_COUNT;

	while (list != browser->list && !browser_has_list(browser, list))
		list = (list + step) % LIST_COUNT;
	choose_list(browser, list);
}

static void start_from_top(struct page *page)
{
	page->has_selection = false;
	page->cursor = 0;
	page_arrange(page);
}

static void search(struct browser *browser, struct page *page)
{
	if (*page->pattern && !page_search(page))
		browser->notice = "Not found.";
}

static void type_key(struct browser *browser, struct page *page, int key)
{
	size_t length = strlen(page->pattern);

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		browser->typing = false;
	if (key == PRESS_ESCAPE) {
		length = 0;
	} else if (key == PRESS_ERASE) {
		/* Back over the bytes that continue a character, and its first. */
		while (length && (page->pattern[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key < PRESS_UP && length + 1 < MAX_PATTERN) {
		page->pattern[length++] = (char)key;
	}
	page->pattern[length] = '\0';
	if (page_is_table(page))
		page_arrange(page);
	else if (key == PRESS_ENTER)
		search(browser, page);
}

static bool move_key(struct page *page, int key, ptrdiff_t height)
{
	ptrdiff_t cursor = (ptrdiff_t)page->cursor;

	if (key == PRESS_UP || key == 'k') {
		page_move(page, cursor - 1);
	} else if (key == PRESS_DOWN || key == 'j') {
		page_move(page, cursor + 1);
	} else if (key == PRESS_PAGE_UP) {
		page->top -= MIN(page->top, (size_t)height);
		page_move(page, cursor - height);
	} else if (key == PRESS_PAGE_DOWN || key == ' ') {
		page->top += height;
		page_move(page, cursor + height);
	} else if (key == PRESS_HOME || key == 'g') {
		page_move(page, 0);
	} else if (key == PRESS_END || key == 'G') {
		page_move(page, PTRDIFF_MAX);
	} else if (key == '<') {
		page->shift -= MIN(page->shift, SIDEWAYS_STEP);
	} else if (key == '>') {
		page->shift = MIN(page->shift + SIDEWAYS_STEP, MOST_SIDEWAYS);
	} else {
		return false;
	}
	return true;
}

static bool can_sort_by(const struct page *page, size_t column)
{
	const struct grid_column *chosen = &page->grid.columns.items[column - 1];

	/* The rank is the order that the rows have anyway. */
	return chosen->width && strcmp(chosen->title, "#") != 0;
}

static bool sort_key(struct page *page, int key)
{
	size_t choices = page->grid.columns.count + 1;

	if (!page_is_table(page) || (key != 's' && key != 'S' && key != 'r'))
		return false;
	page->reversed = key == 'r' && !page->reversed;
	while (key != 'r') {
		page->sort_column = (page->sort_column + (key == 's' ? 1 : choices - 1)) % choices;
		if (!page->sort_column || can_sort_by(page, page->sort_column))
			break;
	}
	start_from_top(page);
	return true;
}

static void enter(struct browser *browser, struct page *page)
{
	const struct row *row = page_selected(page);

	if (row && page->type->enter)
		open_page(browser, page->type->enter(page, row));
	else if (row && row->code)
		annotate(browser, row);
}

static void go_back(struct browser *browser, struct page *page)
{
	if (browser->depth) {
		close_pages(browser, browser->depth - 1);
	} else {
		*page->pattern = '\0';
		page_arrange(page);
	}
}

static void page_key(struct browser *browser, struct page *page, int key)
{
	if (key == PRESS_ENTER || key == PRESS_RIGHT || key == 'd') {
		enter(browser, page);
	} else if (key == 'a') {
		annotate(browser, page_selected(page));
	} else if (key == 'q' || key == PRESS_ESCAPE || key == PRESS_LEFT) {
		go_back(browser, page);
	} else if (key >= '1' && key < '1' + LIST_COUNT) {
		choose_list(browser, key - '1');
	} else if (key == PRESS_TAB || key == PRESS_BACK_TAB) {
		next_list(browser, key == PRESS_TAB ? 1 : LIST_COUNT - 1);
	} else if (key == '/') {
		*page->pattern = '\0';
		page_arrange(page);
		browser->typing = true;
	} else if (key == 'n' && !page_is_table(page)) {
		search(browser, page);
	} else if (key == '?' || key == 'h' || key == PRESS_HELP) {
		open_page(browser, (struct link_to){ .type = &help_page });
	} else if (key == 'w') {
		browser->messages_read = browser->messages.count;
		open_page(browser, (struct link_to){ .type = &messages_page });
	}
}

static enum browser_request run_key(struct browser *browser, int key)
{
	if (browser->state == RUN_LIVE || browser->state == RUN_PAUSED)
		return key == 'z' ? REQUEST_RESET : REQUEST_PAUSE;
	browser->notice = "Nothing is being sampled.";
	return REQUEST_NOTHING;
}

enum browser_request browser_key(struct browser *browser, int key)
{
	browser->notice = NULL;
	if (!browser->typing && (key == 'Q' || (key == 'q' && !browser->depth)))
		return REQUEST_QUIT;
	if (!browser->has_scene)
		return REQUEST_NOTHING;

	struct page *page = browser_page(browser);

	browser->has_chosen_list = true;
	if (browser->typing)
		type_key(browser, page, key);
	else if (key == 'p' || key == 'f' || key == 'z')
		return run_key(browser, key);
	else if (!(page->type->key && page->type->key(page, key)) && !sort_key(page, key) &&
		 !move_key(page, key, (ptrdiff_t)MAX(browser->page_height, 1)))
		page_key(browser, page, key);
	return REQUEST_NOTHING;
}
