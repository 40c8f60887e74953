/* The data behind the charts of the HTML page. Each function gives a new reference. */
#pragma once

#include "report/cachelines/listing.h"

/*
 * The periods of a run with --interval, oldest first: [{"start_ms", "duration_ms", "samples",
 * "lines": [[rank, samples]...]}]. Empty if the run had only one.
 */
json_t *timeline_json(const struct listing *listing);

/*
 * {"of", "weight", "nodes": [[depth, function, inlined, samples, weight]...]}, parents first.
 * It shows the code samples if there are any, else the view's own rows. NULL after a failure.
 */
json_t *flame_json(const struct report *report);
