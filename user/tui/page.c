#include "tui/page.h"

#include <math.h>
#include <string.h>

/* Takes a line off the front of the text. The caller frees it. */
static char *take_line(const char **text)
{
	size_t length = strchrnul(*text, '\n') - *text;
	char *line = xstrndup(*text, length);

	*text += length + !!(*text)[length];
	return line;
}

void page_add_lines(struct page *page, struct capture *capture, uint32_t code)
{
	autofree char *text = capture_finish(capture);

	for (const char *rest = text; *rest;) {
		size_t number = page->rows.count;

		vec_push(&page->rows, (struct row){ number, number, code, take_line(&rest) });
	}
	capture_start(capture);
}

char *page_lay_out(struct page *page, struct grid *grid, size_t first)
{
	struct capture capture;

	grid_print(capture_start(&capture), grid);

	autofree char *text = capture_finish(&capture);
	const char *rest = text;
	char *titles = take_line(&rest);

	for (size_t i = first; i < page->rows.count; i++)
		page->rows.items[i].text = take_line(&rest);
	return titles;
}

void page_say_empty(struct page *page, const char *text)
{
	struct capture capture;

	print_paragraph(capture_start(&capture), &page->scene->options, 1, STYLE_PLAIN, "", text);
	free(page->empty);
	page->empty = capture_finish(&capture);
}

void page_build(struct page *page)
{
	if (take_or(page->built, true))
		return;
	page->grid = (struct grid){ .options = &page->scene->options, .indent = 1 };
	page->type->build(page);
	page_arrange(page);
}

void page_release(struct page *page)
{
	if (page->model)
		page->type->release(page);
	vec_for_each(row, &page->rows)
		free(row->text);
	vec_free(&page->rows);
	vec_free(&page->shown);
	grid_deinit(&page->grid);
	free(take(page->title));
	free(take(page->introduction));
	free(take(page->heading));
	free(take(page->empty));
	page->model = NULL;
	page->built = false;
}

static const struct grid_cell *cell_at(const struct page *page, size_t row, size_t column)
{
	return &page->grid.cells.items[row * page->grid.columns.count + column];
}

/* It looks at whole names, not at what the screen has room for. */
static bool passes_filter(const struct page *page, size_t row)
{
	if (!page_is_table(page) || !*page->pattern)
		return true;
	for (size_t column = 0; column < page->grid.columns.count; column++) {
		const struct grid_cell *cell = cell_at(page, row, column);

		if (strcasestr(cell->text, page->pattern) ||
		    strcasestr(cell->suffix ?: "", page->pattern))
			return true;
	}
	return false;
}

struct sorted_cell {
	uint32_t row;
	double figure;
	const char *name; /* NULL for a figure */
};

/* Of "3,974", "95.2%" or "<0.1%"; an empty cell is below all. */
static double figure_of(const char *text)
{
	char digits[32];
	size_t length = 0;

	for (const char *at = text; *at && length + 1 < sizeof(digits); at++)
		if (*at != ',')
			digits[length++] = *at;
	digits[length] = '\0';
	return length ? strtod(digits, NULL) : -INFINITY;
}

/* Figures fall and names rise. Figures that were rounded alike keep the model's order. */
static int by_cell(const void *left, const void *right)
{
	const struct sorted_cell *a = left, *b = right;
	int order = a->name ? strverscmp(a->name, b->name) : COMPARE(b->figure, a->figure);

	return order ?: COMPARE(a->row, b->row);
}

static void sort_shown(struct page *page)
{
	size_t column = page->sort_column - 1;
	bool figures = page->grid.columns.items[column].flags & GRID_RIGHT;
	autofree VEC(struct sorted_cell) cells = {};

	vec_for_each(row, &page->shown) {
		const char *text = cell_at(page, *row, column)->text;

		vec_push(&cells, (struct sorted_cell){ *row, figures ? figure_of(text) : 0,
						       figures ? NULL : text });
	}
	vec_sort(&cells, by_cell);
	for (size_t i = 0; i < cells.count; i++)
		page->shown.items[i] = cells.items[i].row;
}

/* Once the page is scrolled, the row stays in its place while the others move around it. */
static void find_selection(struct page *page)
{
	size_t height = page->cursor - MIN(page->cursor, page->top);

	for (size_t i = 0; page->has_selection && i < page->shown.count; i++) {
		if (page->rows.items[page->shown.items[i]].key == page->selection) {
			page->cursor = i;
			page->top = page->top ? i - MIN(i, height) : 0;
			return;
		}
	}
	page->cursor = MIN(page->cursor, MAX(page->shown.count, 1) - 1);
}

void page_arrange(struct page *page)
{
	page->shown.count = 0;
	for (size_t row = 0; row < page->rows.count; row++)
		if (passes_filter(page, row))
			vec_push(&page->shown, row);
	if (page->sort_column && page->sort_column <= page->grid.columns.count)
		sort_shown(page);

	uint32_t *shown = page->shown.items;

	for (size_t i = 0; page->reversed && i < page->shown.count / 2; i++)
		shown[i] = take_or(shown[page->shown.count - 1 - i], shown[i]);
	find_selection(page);
}

const struct row *page_selected(const struct page *page)
{
	return page->shown.count ? &page->rows.items[page->shown.items[page->cursor]] : NULL;
}

void page_move(struct page *page, ptrdiff_t position)
{
	if (!page->shown.count)
		return;
	page->cursor = MIN((size_t)MAX(position, 0), page->shown.count - 1);
	page->selection = page_selected(page)->key;
	page->has_selection = true;
}

char *page_row_text(const struct page *page, const struct row *row)
{
	struct capture capture;

	if (row->text)
		return xstrdup(row->text);
	page->type->print_row(capture_start(&capture), page, row);
	return capture_finish(&capture);
}

static char *remove_styles(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from == '\033')
			from += strcspn(from, "m");
		else
			*to++ = *from;
	}
	*to = '\0';
	return text;
}

bool page_search(struct page *page)
{
	for (size_t step = 1; *page->pattern && step <= page->shown.count; step++) {
		size_t at = (page->cursor + step) % page->shown.count;
		autofree char *text = page_row_text(page, &page->rows.items[page->shown.items[at]]);

		if (strcasestr(remove_styles(text), page->pattern)) {
			page_move(page, (ptrdiff_t)at);
			return true;
		}
	}
	return false;
}
