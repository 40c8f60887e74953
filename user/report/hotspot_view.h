/* What the text and the JSON of `bpfc2c profile` share: its keys, and the rows to show. */
#pragma once

#include "analyze/hotspots.h"
#include "report/callers.h"
#include "report/grid.h"
#include "report/keys.h"

struct hotspot_view {
	const struct report *report;
	struct keys columns; /* indexes into hotspot_columns */
	struct hotspots model;
	size_t count;		  /* of the rows to show, from the top of the ranking */
	struct calltree *callers; /* one for each of them; NULL if none are shown */
	uint64_t least;		  /* the weight from which callers are followed */
};

struct hotspot_column {
	const char *name, *title;
	unsigned int flags; /* enum grid_flags */
	unsigned int key;   /* what it groups by; 0 for a figure */
	bool self;	    /* as a sort key, it ranks by Self */
	void (*fill)(struct grid *grid, const struct hotspot_view *view, const struct hotspot *row);
	const char *alias_of; /* perf's other name for a column, which sets nothing else */
};

extern const struct hotspot_column hotspot_columns[];

/* Shows `most` rows unless --top is given. After a failure there is nothing to release. */
int hotspot_view_init(struct hotspot_view *view, const struct report *report, size_t most);
void hotspot_view_deinit(struct hotspot_view *view);

static inline const struct hotspot *hotspot_view_row(const struct hotspot_view *view, size_t rank)
{
	return &view->model.spots.rows[view->model.ranking[rank]];
}

static inline double hotspot_percent(const struct hotspot_view *view, const struct weighed *sum)
{
	return view->model.total.weight ? 100.0 * sum->weight / view->model.total.weight : 0;
}
