/* What the HTML page needs beyond its view's JSON. Each function gives a new reference. */
#pragma once

#include "report/cachelines/listing.h"

/* The findings that the page lists come first in the listing's summary. */
static inline size_t listed_count(const struct listing *listing)
{
	return MIN(listing->summary.count, listing->report->options->top ?: SIZE_MAX);
}

/*
 * The periods of a run with --interval, oldest first: [{"start_ms", "duration_ms", "findings":
 * [[rank, samples]...]}]. Empty if the run had only one.
 */
json_t *timeline_json(const struct listing *listing);

/* An instruction that the reader may want to open. */
struct wanted_code {
	uint32_t code;
	uint64_t weight;
};

typedef VEC(struct wanted_code) wanted_codes;

/*
 * {"of", "samples", "weight", "nodes": [[depth, function, inlined, samples, weight, code]...]},
 * parents first. It shows the code samples if there are any, else the view's own rows. Each node's
 * code is added to `codes`. NULL after a failure.
 */
json_t *flame_json(const struct report *report, wanted_codes *codes);

/*
 * {"annotations", "places", "obstacles", "absent"}: the functions of the listed findings, the
 * hottest, and then those of `others`, while there is room. `listing` may be NULL.
 *
 * A place is [code, dso, location, ip, annotation, instruction], the last two being indexes. If its
 * function cannot be annotated, `annotation` is null and the last is an index in "obstacles".
 * "absent" says why any other code is not there.
 */
json_t *page_code_json(const struct report *report, const struct listing *listing,
		       wanted_codes *others);

/* The same for the functions that `annotate` was asked for. NULL after a failure. */
json_t *annotated_code_json(const struct report *report);
