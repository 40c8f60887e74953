/* What the text and the JSON of `bpfc2c branches` share: its keys, and the rows to show. */
#pragma once

#include "analyze/branches/pairs.h"
#include "report/callers.h"
#include "report/grid.h"
#include "report/keys.h"

struct branch_view {
	const struct report *report;
	struct keys columns; /* indexes into branch_columns */
	struct pairs model;
	size_t count; /* of the pairs to show, from the top of the ranking */
};

struct branch_column {
	const char *name, *title;
	unsigned int flags; /* enum grid_flags */
	void (*fill)(struct grid *grid, const struct branch_view *view, const struct pair *pair,
		     const struct branch_column *column);
	/* What it groups by; nothing for a figure. */
	enum branch_end end;
	unsigned int end_key, pair_key;
};

extern const struct branch_column branch_columns[];

/* Shows `most` pairs unless --top is given. After a failure there is nothing to release. */
int branch_view_init(struct branch_view *view, const struct report *report, size_t most);

/* Adds a pair's cells to a grid; without a pair, the columns that they go in. */
void branch_view_cells(struct grid *grid, const struct branch_view *view, const struct pair *pair,
		       bool figures_only);

static inline const struct pair *branch_view_row(const struct branch_view *view, size_t rank)
{
	return &view->model.groups.rows[view->model.ranking[rank]];
}

/* --branch-history: a tree for each hot instruction, and a list of every path. */
void history_text(FILE *out, const struct report *report);
json_t *history_json(const struct report *report);
