/* What the text and the JSON of `bpfc2c profile` share: its keys, and the rows to show. */
#pragma once

#include "analyze/hotspots/hotspots.h"
#include "base/percent.h"
#include "report/callers.h"
#include "report/grid.h"
#include "report/keys.h"

struct hotspot_view {
	const struct report *report;
	struct keys columns; /* indexes into the table in hotspot_view.c */
	struct hotspots model;
	size_t count;		  /* of the rows to show, from the top of the ranking */
	struct calltree *callers; /* one for each of them; NULL if none are shown */
	uint64_t least;		  /* the weight from which callers are followed */
};

/* Shows `most` rows unless --top is given. After a failure there is nothing to release. */
int hotspot_view_init(struct hotspot_view *view, const struct report *report, size_t most);
void hotspot_view_deinit(struct hotspot_view *view);

/* Add the view's columns to a grid, and then a row at a time. */
void hotspot_view_titles(struct grid *grid, const struct hotspot_view *view);
void hotspot_view_cells(struct grid *grid, const struct hotspot_view *view,
			const struct hotspot *row);

static inline const struct hotspot *hotspot_view_row(const struct hotspot_view *view, size_t rank)
{
	return &view->model.spots.rows[view->model.ranking[rank]];
}

static inline double hotspot_percent(const struct hotspot_view *view, const struct weighed *sum)
{
	return percent_of(sum->weight, view->model.total.weight);
}
