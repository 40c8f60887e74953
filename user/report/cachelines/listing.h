/* The findings of a report, sorted and grouped as its options ask. Every format starts here. */
#pragma once

#include "report/cachelines/dimensions.h"
#include "report/callers.h"
#include "report/keys.h"

typedef VEC(struct report_entry) entry_list;

struct listing {
	const struct report *report;
	struct access_callers *callers;
	uint32_t metric;			  /* as in struct report_entry */
	struct keys sort, coalesce, fields;	  /* `sort` and `fields` are empty unless given */
	struct keys line_columns, access_columns; /* only those that were measured */
	entry_list rows[FINDING_KIND_COUNT];	  /* all findings, in order: --top is not applied */
	entry_list summary; /* for people: the lines less their repeats, ranked with the groups */
	size_t negligible;  /* how many at the summary's end text leaves out for their low cost */
	uint32_t *ranks;    /* for listing_rank() */
};

/* Fails, with a message, only on a wrong key. Call listing_deinit() either way. */
int listing_init(struct listing *listing, const struct report *report);
void listing_deinit(struct listing *listing);

#define NO_RANK UINT32_MAX

/* A finding's place in the summary; NO_RANK for a repeat or a redundant site. */
uint32_t listing_rank(const struct listing *listing, const struct finding *finding);

/* Whether the report has costs. If so, single findings may still lack one. */
static inline bool is_priced(const struct listing *listing)
{
	return !listing->report->findings->cost.reason;
}

/* Adds one of a table's columns to its grid. */
void grid_add_title(struct grid *grid, const struct listing *listing, const struct keys *columns,
		    size_t column);

/* The accesses of one line or group, coalesced and in order. */
struct access_list {
	entry_list rows;
	struct placed_access *members; /* which the rows point into */
};

/* `line` must outlive the list. */
struct access_list listing_accesses(const struct listing *listing, const struct report_entry *line);

/* Without --show-all, text shows at most this many accesses of a finding. */
#define MOST_ACCESSES 12

/* For people: if a group has more accesses than that, its nameless offsets are joined. */
struct access_list listing_fewer_accesses(const struct listing *listing,
					  const struct report_entry *line);

void access_list_free(struct access_list *list);
