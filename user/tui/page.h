/*
 * One screenful to scroll through: a table, or a document. What the user chose outlives the rows,
 * which are built anew for each profile and each width. Nothing here touches the terminal.
 */
#pragma once

#include "base/capture.h"
#include "report/grid.h"
#include "tui/scene.h"

#define MAX_PATTERN 80

struct page;

struct row {
	uint64_t key;  /* the same for the same thing in any profile */
	uint32_t item; /* the page's own number for it */
	uint32_t code; /* to annotate; or 0 */
	char *text;    /* styled; NULL if the type's `print_row` gives it */
};

/* A page to open. With a `type` of NULL, none. */
struct link_to {
	const struct page_type *type;
	uint64_t subject;
	unsigned int settings;
};

/* All but `name`, `hints` and `build` may be NULL. */
struct page_type {
	const char *name;
	const char *hints;
	unsigned int contents;	/* of a list: what a profile must hold for it */
	enum finding_kind kind; /* of the findings that it shows, if it shows any */
	void (*build)(struct page *page);
	void (*release)(struct page *page); /* frees `model` */
	void (*print_row)(FILE *out, const struct page *page, const struct row *row);
	void (*preview)(FILE *out, const struct page *page, const struct row *row);
	size_t preview_lines;
	/* What Enter opens; without it, the annotation. It may move the cursor instead. */
	struct link_to (*enter)(struct page *page, const struct row *row);
	bool (*key)(struct page *page, int key); /* whether it took the key */
};

struct page {
	const struct page_type *type;
	struct scene *scene;
	uint64_t subject;	   /* the key of what it is about */
	unsigned int settings;	   /* the type's own */
	char pattern[MAX_PATTERN]; /* filters a table; is searched for in a document */
	size_t sort_column;	   /* counted from 1; 0 for the order of the rows */
	bool reversed;
	bool has_selection;
	uint64_t selection; /* the key of the row that the user is on */
	size_t cursor, top; /* indexes into `shown` */
	size_t shift;	    /* the columns that are scrolled out to the left */

	/* The rest is built. */
	bool built;
	char *title;
	char *introduction; /* lines above the heading, if the screen has room */
	char *heading;	    /* lines that stay above the rows */
	char *empty;	    /* lines to show if there are no rows */
	struct grid grid;   /* of a table: one cell for each row and column */
	VEC(struct row) rows;
	VEC(uint32_t) shown; /* the rows that pass the filter, in order */
	void *model;
};

/* Builds the page if it is not built, and finds the selection again. */
void page_build(struct page *page);

/* Frees all that was built. */
void page_release(struct page *page);

/* Applies the filter and the sort order, and stays on the selected row if it is still there. */
void page_arrange(struct page *page);

static inline bool page_is_table(const struct page *page)
{
	return page->grid.columns.count;
}

/* NULL if no row is shown. */
const struct row *page_selected(const struct page *page);

/* Puts the cursor on a shown row, or on the nearest. */
void page_move(struct page *page, ptrdiff_t position);

/* Moves to the next row that holds the pattern, going round the end. False if there is none. */
bool page_search(struct page *page);

/* The styled text of a row, which the caller frees. */
char *page_row_text(const struct page *page, const struct row *row);

/* For `build`: makes a row of each line that was captured, and starts the capture again. */
void page_add_lines(struct page *page, struct capture *capture, uint32_t code);

/* For `build`: gives the rows from `first` on their text from a grid. Returns its titles. */
char *page_lay_out(struct page *page, struct grid *grid, size_t first);

/* For `build`: a paragraph in place of the rows. */
void page_say_empty(struct page *page, const char *text);
