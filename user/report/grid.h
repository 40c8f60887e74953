/*
 * A table of text, measured in terminal columns. Start from `{ .options = ... }`, add the columns,
 * then the cells row by row, then print it. Every text must be printable: see text_printable().
 */
#pragma once

#include "report/text_format.h"

struct code_place;

enum grid_flags {
	GRID_RIGHT = 1 << 0,
	GRID_SHRINK = 1 << 1,	/* names: shortened to fit the width, unless --full-symbols */
	GRID_OPTIONAL = 1 << 2, /* left out if all its cells are empty */
};

struct grid_column {
	const char *title;
	unsigned int flags;
	size_t width;
};

struct grid_cell {
	char *text;
	char *suffix; /* follows the text, and is never shortened */
	enum style style;
	size_t column;
	bool note, verbatim;
};

struct grid {
	const struct report_options *options;
	size_t indent;
	size_t width; /* to fit in, indent included; 0 for the report's */
	VEC(struct grid_column) columns;
	VEC(struct grid_cell) cells;
	size_t next_column;
};

void grid_deinit(struct grid *grid);

/* `title` must outlive the grid. */
void grid_column(struct grid *grid, const char *title, unsigned int flags);

/* Fills the next cell; after the last column, a new row starts. */
void grid_cell(struct grid *grid, enum style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Fills the next cell with "function  file.c:12", of which only the function may be shortened. */
void grid_place(struct grid *grid, enum style style, const struct code_place *place);

/*
 * Between rows: a line that starts under `column` and widens none. One that is too long moves
 * left, with its neighbours, and only then is shortened.
 */
void grid_note(struct grid *grid, size_t column, enum style style, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Between rows: a note for a frame of an inline chain, set in a little. */
void grid_place_note(struct grid *grid, size_t column, const struct code_place *place);

/* Between rows: whole lines, printed as they are. */
void grid_verbatim(struct grid *grid, const char *lines);

/* Whether the rows fit the width with no name shortened. */
bool grid_fits(struct grid *grid);

/* Prints the titles and the rows, with no space at the end of a line. */
void grid_print(FILE *out, struct grid *grid);
