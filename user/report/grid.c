#include "report/grid.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "report/location.h"
#include "report/shorten.h"

#define GUTTER 2
#define SHORTEST_NAME 12

void grid_deinit(struct grid *grid)
{
	vec_for_each(cell, &grid->cells) {
		free(cell->text);
		free(cell->suffix);
	}
	vec_free(&grid->cells);
	vec_free(&grid->columns);
}

void grid_column(struct grid *grid, const char *title, unsigned int flags)
{
	vec_push(&grid->columns, (struct grid_column){ .title = title, .flags = flags });
}

static char *format_text(const char *format, va_list arguments)
{
	struct sentence text = {};

	sentence_add_list(&text, format, arguments);
	return sentence_finish(&text);
}

static void add_cell(struct grid *grid, struct grid_cell cell)
{
	cell.column = grid->next_column;
	vec_push(&grid->cells, cell);
	grid->next_column = (cell.column + 1) % grid->columns.count;
}

void grid_cell(struct grid *grid, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_cell(grid,
		 (struct grid_cell){ .text = format_text(format, arguments), .style = style });
	va_end(arguments);
}

void grid_note(struct grid *grid, size_t column, enum style style, const char *format, ...)
{
	struct grid_cell cell = { .style = style, .column = column, .note = true };
	va_list arguments;

	va_start(arguments, format);
	cell.text = format_text(format, arguments);
	va_end(arguments);
	vec_push(&grid->cells, cell);
}

void grid_place(struct grid *grid, enum style style, const struct code_place *place)
{
	add_cell(grid, (struct grid_cell){ .text = xstrdup(place->function),
					   .suffix = place_suffix(place),
					   .style = style });
}

void grid_place_note(struct grid *grid, size_t column, const struct code_place *place)
{
	grid_note(grid, column, STYLE_DIM, "  %s", place->function);
	grid->cells.items[grid->cells.count - 1].suffix = place_suffix(place);
}

void grid_verbatim(struct grid *grid, const char *lines)
{
	vec_push(&grid->cells,
		 (struct grid_cell){ .text = xstrdup(lines), .note = true, .verbatim = true });
}

static size_t cell_width(const struct grid_cell *cell)
{
	return text_width(cell->text) + text_width(cell->suffix ?: "");
}

/* Where a column starts; for one past the last, the table's width plus a gutter. */
static size_t column_start(const struct grid *grid, size_t column)
{
	size_t start = grid->indent;

	for (size_t i = 0; i < column; i++)
		if (grid->columns.items[i].width)
			start += grid->columns.items[i].width + GUTTER;
	return start;
}

static bool is_too_wide(const struct grid *grid)
{
	return column_start(grid, grid->columns.count) > grid->width + GUTTER;
}

/* Takes a column at a time from whichever has most to spare. */
static void shrink(struct grid *grid, const size_t *least)
{
	struct grid_column *columns = grid->columns.items;

	for (size_t i = 0; i < grid->columns.count; i++)
		if (columns[i].flags & GRID_SHRINK)
			columns[i].width = MIN(columns[i].width, MAX(least[i], grid->width));

	while (is_too_wide(grid)) {
		size_t most = 0, chosen = 0;

		for (size_t i = 0; i < grid->columns.count; i++) {
			if (columns[i].flags & GRID_SHRINK && columns[i].width > least[i] + most) {
				most = columns[i].width - least[i];
				chosen = i;
			}
		}
		if (!most)
			return;
		columns[chosen].width--;
	}
}

/* The start of a cell that is never shortened: spaces, then a mark such as "[k] ". */
static size_t margin_of(const char *text)
{
	size_t spaces = strspn(text, " ");

	text += spaces;
	return spaces + (text[0] == '[' && text[1] && text[2] == ']' && text[3] == ' ' ? 4 : 0);
}

/* Gives each column the width of its widest cell, and notes in `least` how far it could shrink. */
static void measure(struct grid *grid, size_t *least)
{
	struct grid_column *columns = grid->columns.items;

	grid->width = grid->width ?: grid->options->width ?: REPORT_WIDTH;
	vec_for_each(cell, &grid->cells) {
		size_t i = cell->column, name = text_width(cell->text), width = cell_width(cell);

		if (cell->note)
			continue;
		columns[i].width = MAX(columns[i].width, width);
		least[i] = MAX(least[i],
			       width - name + MIN(name, margin_of(cell->text) + SHORTEST_NAME));
	}
	for (size_t i = 0; i < grid->columns.count; i++) {
		if (!columns[i].width && columns[i].flags & GRID_OPTIONAL)
			continue;
		least[i] = MAX(least[i], text_width(columns[i].title));
		columns[i].width = MAX(columns[i].width, least[i]);
	}
}

bool grid_fits(struct grid *grid)
{
	autofree size_t *least = xcalloc(grid->columns.count, sizeof(*least));

	measure(grid, least);
	return !is_too_wide(grid);
}

static char *fit_cell(const struct grid *grid, const struct grid_cell *cell, size_t columns)
{
	const char *suffix = cell->suffix ?: "";
	size_t margin = margin_of(cell->text), fixed = margin + text_width(suffix);
	size_t room = MAX(columns - MIN(columns, fixed), SHORTEST_NAME);
	autofree char *name =
		shorten_name(cell->text + margin, grid->options->full_symbols ? SIZE_MAX : room);

	return xasprintf("%.*s%s%s", (int)margin, cell->text, name, suffix);
}

/* Prints a cell at column `start` of a line that has reached `*at`. Padding is printed lazily. */
static void print_at(FILE *out, const struct grid *grid, size_t *at, size_t start, enum style style,
		     const char *text)
{
	if (!*text)
		return;
	fprintf(out, "%*s", (int)(start - MIN(start, *at)), "");
	print_styled(out, grid->options, style, text);
	*at = MAX(start, *at) + text_width(text);
}

static void print_cell(FILE *out, const struct grid *grid, size_t *at, const struct grid_cell *cell)
{
	const struct grid_column *column = &grid->columns.items[cell->column];
	autofree char *text = fit_cell(grid, cell, column->width);
	size_t start = column_start(grid, cell->column);

	if (column->flags & GRID_RIGHT)
		start += column->width - MIN(column->width, text_width(text));
	if (column->width)
		print_at(out, grid, at, start, cell->style, text);
	if (cell->column + 1 == grid->columns.count) {
		fputc('\n', out);
		*at = 0;
	}
}

/* Prints the notes that start at `first`, aligned with each other, and gives the last of them. */
static const struct grid_cell *print_notes(FILE *out, const struct grid *grid,
					   const struct grid_cell *first)
{
	const struct grid_cell *end = first;
	size_t widest = 0;

	for (; end < grid->cells.items + grid->cells.count; end++) {
		if (!end->note || end->verbatim || end->column != first->column)
			break;
		widest = MAX(widest, cell_width(end));
	}

	size_t leftmost = column_start(grid, MIN(first->column, 1));
	size_t start = MIN(column_start(grid, first->column),
			   MAX(leftmost, grid->width - MIN(grid->width, widest)));

	for (const struct grid_cell *note = first; note < end; note++) {
		autofree char *text = fit_cell(grid, note, grid->width - MIN(grid->width, start));
		size_t at = 0;

		print_at(out, grid, &at, start, note->style, text);
		fputc('\n', out);
	}
	return end - 1;
}

void grid_print(FILE *out, struct grid *grid)
{
	autofree size_t *least = xcalloc(grid->columns.count, sizeof(*least));
	size_t at = 0;

	measure(grid, least);
	if (!grid->options->full_symbols)
		shrink(grid, least);
	for (size_t i = 0; i < grid->columns.count; i++) {
		autofree char *title = xstrdup(grid->columns.items[i].title);

		print_cell(out, grid, &at,
			   &(struct grid_cell){ .text = title, .style = STYLE_BOLD, .column = i });
	}
	for (size_t i = 0; i < grid->cells.count; i++) {
		const struct grid_cell *cell = &grid->cells.items[i];

		if (cell->verbatim)
			fputs(cell->text, out);
		else if (cell->note)
			i = print_notes(out, grid, cell) - grid->cells.items;
		else
			print_cell(out, grid, &at, cell);
	}
}
