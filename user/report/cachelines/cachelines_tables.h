/* The tables of the cacheline report, as text. */
#pragma once

#include "report/cachelines/listing.h"

/* Everything under a finding's heading is set in by this much. */
#define DETAIL_INDENT 4

/* Fills an empty grid with the first `count` findings of the summary, one to a row. */
void grid_add_lines(struct grid *grid, const struct listing *listing, const struct keys *columns,
		    size_t count);

/* Likewise with sites. */
void grid_add_sites(struct grid *grid, const struct listing *listing, size_t count);

/* The accesses of a line or group, with their inline chains and callers. */
void print_access_table(FILE *out, const struct listing *listing, const struct report_entry *line);
